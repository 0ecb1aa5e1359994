//! Batches and streams beside the combinators that people use today. Prints Markdown tables.

mod support {
    pub mod race;
    pub mod reactor;
    pub mod table;
}

use backon::{ConstantBuilder, Retryable};
use futures::stream::{self, FuturesUnordered, Stream, StreamExt};
use futures::{FutureExt, future};
use futures_buffered::BufferedStreamExt;
use futures_settle::{IteratorExt, TaskError};
use std::cell::{Cell, RefCell};
use std::hint::black_box;
use std::pin::pin;
use std::time::Duration;
use support::race::*;
use support::reactor::*;
use support::table::print_heading;

const TASKS: usize = 100_000;
const LIMITS: [usize; 3] = [16, 256, 4096];
const PEERS: &str =
    "futures ordered | futures unordered | futures-buffered ordered | futures-buffered unordered";

fn main() {
    let reactor = &Reactor::default();
    let woken = |id| woken(reactor, id, false);

    print_heading("Batches", &format!("Tasks | Limit | ours | {PEERS} | worker pool | Lead"));
    for limit in LIMITS {
        plain_row(reactor, "ready at once", TASKS, limit, ready);
    }
    for limit in LIMITS {
        plain_row(reactor, "wake themselves once", TASKS, limit, wakes_itself);
    }
    for limit in LIMITS {
        plain_row(reactor, "woken from outside", TASKS, limit, woken);
    }
    for limit in LIMITS {
        retry_row(reactor, limit);
    }
    timeout_row(reactor, 256);
    plain_row(reactor, "1 KiB futures, ready", TASKS, 256, |id| large(move || ready(id)));
    plain_row(reactor, "1 KiB futures, woken", TASKS, 256, |id| large(move || woken(id)));
    plain_row(reactor, "batches of 3, ready", 3, 16, ready);
    plain_row(reactor, "batches of 3, woken", 3, 16, woken);

    print_heading(
        "Streams",
        &format!(
            "Tasks | Limit | ours ordered | ours unordered | {PEERS} | Lead ordered | Lead unordered"
        ),
    );
    for limit in LIMITS {
        stream_row(reactor, "stream, ready at once", limit, ready);
    }
    for limit in LIMITS {
        stream_row(reactor, "stream, wake themselves once", limit, wakes_itself);
    }
    for limit in LIMITS {
        stream_row(reactor, "stream, woken from outside", limit, woken);
    }
}

async fn large<F: Future<Output = Outcome>>(task: impl FnOnce() -> F) -> Outcome {
    let buffer = [0_u8; 1024];
    let outcome = task().await;
    black_box(&buffer);
    outcome
}

fn plain_row<F>(
    reactor: &Reactor,
    name: &str,
    count: usize,
    limit: usize,
    task: impl Fn(usize) -> F + Copy,
) where
    F: Future<Output = Outcome>,
{
    batch_row(reactor, name, count, limit, || (0..count).map(task).settle_bounded(limit), task);
}

fn retry_row(reactor: &Reactor, limit: usize) {
    let factory = |id: usize| {
        let mut fails = id % 5 == 0;
        move || woken(reactor, id, std::mem::take(&mut fails))
    };
    let ours = || (0..TASKS).map(factory).settle_bounded(limit).retries(1);
    // A sleep that is ready at once spares backon the timer, as a zero delay spares us.
    let policy = ConstantBuilder::new().with_delay(Duration::ZERO).with_max_times(1);
    let peer = |id| factory(id).retry(policy).sleep(|_| future::ready(()));
    batch_row(reactor, "woken, one in five retried", TASKS, limit, ours, peer);
}

fn timeout_row(reactor: &Reactor, limit: usize) {
    const TIMEOUT: Duration = Duration::from_secs(60);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let _timers = runtime.enter();
    let done = &Cell::new(0);
    let task = |id| woken(reactor, id, false);
    let ours = || {
        let tasks = (0..TASKS).map(|id| task(id).map(|outcome| outcome.map_err(TaskError::Failed)));
        let batch = tasks.settle_bounded(limit).attempt_timeout(TIMEOUT).timer(tokio::time::sleep);
        batch.on_progress(|progress| done.set(progress.done))
    };
    let peer = |id| {
        tokio::time::timeout(TIMEOUT, task(id)).map(|outcome| {
            done.set(done.get() + 1);
            outcome.unwrap_or(Err(408))
        })
    };
    batch_row(reactor, "woken, with timeout and progress", TASKS, limit, ours, peer);
}

fn batch_row<E, B, F>(
    reactor: &Reactor,
    name: &str,
    count: usize,
    limit: usize,
    ours: impl Fn() -> B,
    task: impl Fn(usize) -> F + Copy,
) where
    B: Future<Output = Vec<Result<u64, E>>>,
    F: Future<Output = Outcome>,
{
    if !is_wanted(name) {
        return;
    }
    let tasks = || stream::iter((0..count).map(task));
    let tagged = || stream::iter((0..count).map(|id| task(id).map(move |outcome| (id, outcome))));
    let times = race(
        TASKS / count * count,
        &mut [
            batches(reactor, count, ours),
            batches(reactor, count, || tasks().buffered(limit).collect()),
            batches(reactor, count, || put_in_order(count, tagged().buffer_unordered(limit))),
            batches(reactor, count, || tasks().buffered_ordered(limit).collect()),
            batches(reactor, count, || put_in_order(count, tagged().buffered_unordered(limit))),
            batches(reactor, count, || worker_pool(count, limit, task)),
        ],
    );
    println!("| {name} | {limit} | {} | {:.2}x |", cells(&times), lead(times[0], &times[1..5]));
}

/// Runs batches of `count` tasks until `TASKS` are done, after checking one for the right results.
fn batches<'a, E, B>(
    reactor: &'a Reactor,
    count: usize,
    batch: impl Fn() -> B + 'a,
) -> Contender<'a>
where
    B: Future<Output = Vec<Result<u64, E>>>,
{
    assert!(reactor.run(batch()).into_iter().map(Result::ok).eq((0..count as u64).map(Some)));
    Box::new(move || {
        reactor.run(async {
            for _ in 0..TASKS / count {
                black_box(batch().await);
            }
        });
    })
}

/// Placing by index is faster than the usual sort.
async fn put_in_order(count: usize, tagged: impl Stream<Item = (usize, Outcome)>) -> Vec<Outcome> {
    let mut places = vec![None; count];
    let mut tagged = pin!(tagged);
    while let Some((index, outcome)) = tagged.next().await {
        places[index] = Some(outcome);
    }
    places.into_iter().map(Option::unwrap).collect()
}

/// What one would write by hand for just this job: `!Send`, and it never yields.
async fn worker_pool<F>(count: usize, limit: usize, task: impl Fn(usize) -> F) -> Vec<Outcome>
where
    F: Future<Output = Outcome>,
{
    let next = Cell::new(0);
    let outcomes = RefCell::new(vec![Err(0); count]);
    let worker = || async {
        while next.get() < count {
            let index = next.replace(next.get() + 1);
            let outcome = task(index).await;
            outcomes.borrow_mut()[index] = outcome;
        }
    };
    let workers: FuturesUnordered<_> = (0..limit.min(count)).map(|_| worker()).collect();
    workers.collect::<()>().await;
    outcomes.into_inner()
}

fn stream_row<F>(reactor: &Reactor, name: &str, limit: usize, task: impl Fn(usize) -> F + Copy)
where
    F: Future<Output = Outcome>,
{
    if !is_wanted(name) {
        return;
    }
    let ours = || (0..TASKS).map(task).settle_bounded(limit);
    let tasks = || stream::iter((0..TASKS).map(task));
    let times = race(
        TASKS,
        &mut [
            drained(reactor, || ours().into_ordered_stream(limit).map(|settled| settled.result)),
            drained(reactor, || ours().into_stream().map(|settled| settled.result)),
            drained(reactor, || tasks().buffered(limit)),
            drained(reactor, || tasks().buffer_unordered(limit)),
            drained(reactor, || tasks().buffered_ordered(limit)),
            drained(reactor, || tasks().buffered_unordered(limit)),
        ],
    );
    let (ordered, unordered) =
        (lead(times[0], &[times[2], times[4]]), lead(times[1], &[times[3], times[5]]));
    println!("| {name} | {limit} | {} | {ordered:.2}x | {unordered:.2}x |", cells(&times));
}

fn drained<'a, S: Stream<Item = Outcome>>(
    reactor: &'a Reactor,
    stream: impl Fn() -> S + 'a,
) -> Contender<'a> {
    Box::new(move || {
        let sum =
            reactor.run(stream().fold(0, |sum, outcome| future::ready(sum + outcome.unwrap())));
        assert_eq!(sum, (0..TASKS as u64).sum());
    })
}

/// How many times faster `ours` is than the fastest of `peers`.
fn lead(ours: f64, peers: &[f64]) -> f64 {
    peers.iter().copied().fold(f64::INFINITY, f64::min) / ours
}
