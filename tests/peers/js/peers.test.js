// Checks what docs/coming-from-javascript.md says. No outcome here depends on real time.

import assert from 'node:assert/strict';
import {test} from 'node:test';
import pMap, {pMapIterable, pMapSettled} from 'p-map';
import PQueue from 'p-queue';
import pRetry from 'p-retry';

// Lets every promise callback that is due run.
const flush = () => new Promise(resolve => setImmediate(resolve));

// Tasks that run until the test ends them, with a record of which have started and finished.
function manualTasks() {
  const ends = new Map();
  const started = [];
  const finished = [];
  return {
    started,
    finished,
    async work(id) {
      started.push(id);
      const error = await new Promise(resolve => ends.set(id, resolve));
      finished.push(id);
      if (error) throw error;
      return id;
    },
    async end(id, error) {
      await flush();
      ends.get(id)(error);
      await flush();
    },
  };
}

const broken = new Error('broken');
const isBroken = error => error === broken;

test('calls, pMap and queue.add start work without being awaited', async () => {
  const {work, started} = manualTasks();
  work('call');
  pMap(['map'], work);
  new PQueue().add(() => work('queue'));
  await flush();
  assert.deepEqual(started.sort(), ['call', 'map', 'queue']);
});

test('a concurrency of 0 is a TypeError', async () => {
  await assert.rejects(pMap([1], item => item, {concurrency: 0}), TypeError);
  assert.throws(() => new PQueue({concurrency: 0}), TypeError);
});

test('pMap keeps the limit and input order, for an async iterable too', async () => {
  const {work, end, started} = manualTasks();
  const items = (async function* () {
    yield* [0, 1, 2];
  })();
  const results = pMap(items, work, {concurrency: 2});
  await flush();
  assert.deepEqual(started, [0, 1]);
  for (const id of [1, 2, 0]) await end(id);
  assert.deepEqual(await results, [0, 1, 2]);
});

for (const [name, all] of [
  ['Promise.all', (items, work) => Promise.all(items.map(item => work(item)))],
  ['pMap', (items, work) => pMap(items, work, {concurrency: 2})],
]) {
  test(`${name} rejects with the first error in time, and running calls go on`, async () => {
    const {work, end, finished} = manualTasks();
    await Promise.all([assert.rejects(all([0, 1], work), isBroken), end(1, broken)]);
    await end(0);
    assert.deepEqual(finished, [1, 0]);
  });
}

test('an aborted pMap starts no more calls, and running ones go on', async () => {
  const {work, end, started, finished} = manualTasks();
  const controller = new AbortController();
  const results = pMap([0, 1], work, {concurrency: 1, signal: controller.signal});
  await flush();
  controller.abort();
  await assert.rejects(results, {name: 'AbortError'});
  await end(0);
  assert.deepEqual({started, finished}, {started: [0], finished: [0]});
});

test('stopOnError: false gathers the errors in an AggregateError', async () => {
  const rejectOdd = async n => (n % 2 ? Promise.reject(n) : n);
  await assert.rejects(pMap([1, 2, 3], rejectOdd, {concurrency: 1, stopOnError: false}), {
    name: 'AggregateError',
    errors: [1, 3],
  });
});

test('allSettled and pMapSettled record a bug as one more rejection', async () => {
  const items = ['a', undefined];
  const length = async text => text.length;
  for (const results of [Promise.allSettled(items.map(length)), pMapSettled(items, length)]) {
    const [good, bad] = await results;
    assert.equal(good.value, 1);
    assert.ok(bad.reason instanceof TypeError);
  }
});

test('pMapIterable works ahead of a waiting consumer, as far as its backpressure', async () => {
  const {work, end, started} = manualTasks();
  const items = [0, 1, 2, 3, 4, 5, 6];
  const results = pMapIterable(items, work, {concurrency: 1, backpressure: 3});
  const [first] = await Promise.all([results[Symbol.asyncIterator]().next(), end(0)]);
  assert.equal(first.value, 0);
  for (const id of [1, 2, 3]) await end(id);
  assert.deepEqual(started, [0, 1, 2, 3]);
});

for (const [preserveOrder, expected] of [[true, 0], [false, 1]]) {
  test(`pMapIterable with preserveOrder: ${preserveOrder} yields ${expected} first`, async () => {
    const {work, end} = manualTasks();
    const results = pMapIterable([0, 1], work, {concurrency: 2, preserveOrder});
    const first = results[Symbol.asyncIterator]().next();
    for (const id of [1, 0]) await end(id);
    assert.equal((await first).value, expected);
  });
}

for (const preserveOrder of [true, false]) {
  test(`pMapIterable with preserveOrder: ${preserveOrder} ends at the first error`, async () => {
    const failOnOne = async n => (n === 1 ? Promise.reject(broken) : n);
    const results = pMapIterable([0, 1, 2], failOnOne, {concurrency: 1, preserveOrder});
    const iterator = results[Symbol.asyncIterator]();
    assert.equal((await iterator.next()).value, 0);
    await assert.rejects(iterator.next(), isBroken);
    assert.equal((await iterator.next()).done, true);
  });
}

test('p-map and p-queue run a failing task once', async () => {
  let calls = 0;
  const fail = async () => {
    calls++;
    throw broken;
  };
  await assert.rejects(pMap([0], fail), isBroken);
  await assert.rejects(new PQueue().add(fail), isBroken);
  assert.equal(calls, 2);
});

test('p-retry makes 10 retries by default, with waits that double from a second', async t => {
  const waits = [];
  t.mock.method(globalThis, 'setTimeout', (callback, milliseconds) => {
    waits.push(milliseconds / 1000);
    queueMicrotask(callback);
  });
  const fail = () => Promise.reject(broken);

  await assert.rejects(pRetry(fail), isBroken);
  assert.deepEqual(waits.splice(0), [1, 2, 4, 8, 16, 32, 64, 128, 256, 512]);
  await assert.rejects(pRetry(fail, {retries: 3}), isBroken);
  assert.deepEqual(waits.splice(0), [1, 2, 4]);
  await assert.rejects(pRetry(fail, {shouldRetry: () => false}), isBroken);
  assert.deepEqual(waits, []);
});

test('p-retry retries a TypeError only if it is a network error', async () => {
  const attemptsWith = async error => {
    let attempts = 0;
    const fail = () => {
      attempts++;
      throw error;
    };
    await assert.rejects(pRetry(fail, {retries: 2, minTimeout: 0, shouldRetry: () => true}), error);
    return attempts;
  };
  assert.equal(await attemptsWith(new TypeError('x is not a function')), 1);
  assert.equal(await attemptsWith(new TypeError('fetch failed')), 3);
});

test('onIdle waits for queued and running tasks', async () => {
  const {work, end} = manualTasks();
  const queue = new PQueue({concurrency: 1});
  let idle = false;
  for (const id of [0, 1]) queue.add(() => work(id));
  queue.onIdle().then(() => (idle = true));
  await end(0);
  assert.equal(idle, false);
  await end(1);
  assert.equal(idle, true);
});

test('p-queue pauses, counts, changes its limit and starts higher priorities first', async () => {
  const {work, end, started} = manualTasks();
  const queue = new PQueue({concurrency: 1});
  queue.pause();
  queue.add(() => work('first'));
  queue.add(() => work('second'));
  queue.add(() => work('urgent'), {priority: 1});
  assert.deepEqual([queue.pending, queue.size], [0, 3]);
  assert.deepEqual([queue.concurrency, queue.isPaused], [1, true]);
  queue.start();
  assert.deepEqual([queue.pending, queue.size], [1, 2]);
  queue.concurrency = 3;
  assert.deepEqual(started, ['urgent', 'first', 'second']);
  await Promise.all([queue.onIdle(), ...started.map(id => end(id))]);
});

test('p-queue never runs a task that is aborted while it waits', async () => {
  const {work, end, started} = manualTasks();
  const queue = new PQueue({concurrency: 1});
  const controller = new AbortController();
  queue.add(() => work(0));
  const waiting = queue.add(() => work(1), {signal: controller.signal});
  controller.abort();
  await assert.rejects(waiting, {name: 'AbortError'});
  await end(0);
  assert.deepEqual(started, [0]);
});

for (const name of ['TimeoutError', 'AbortError']) {
  test(`after ${name}, p-queue gives away the slot of a task that still runs`, async () => {
    const {work, end, started, finished} = manualTasks();
    const queue = new PQueue({concurrency: 1});
    const controller = new AbortController();
    const options = name === 'TimeoutError' ? {timeout: 1} : {signal: controller.signal};
    const first = queue.add(() => work(0), options);
    queue.add(() => work(1));
    controller.abort();
    await assert.rejects(first, {name});
    await flush();
    assert.deepEqual({started, finished}, {started: [0, 1], finished: []});
    await end(0);
    assert.deepEqual(finished, [0]);
  });
}
