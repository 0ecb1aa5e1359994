//! Allocations and memory. They are counted for each thread, so these tests can run side by side.

use allocation_counter::{AllocationInfo, measure};
use futures::{FutureExt, StreamExt, TryFutureExt, executor::block_on, stream};
use futures_settle::{Backoff, IteratorExt, TaskError, TaskStreamExt, single};
use smol::future::yield_now;
use std::time::Duration;

async fn waits_once(id: usize) -> Result<usize, ()> {
    yield_now().await;
    Ok(id)
}

/// Ends out of order, after a failure for one in five.
fn flaky(id: usize) -> impl FnMut() -> Uneven {
    let mut fails = id % 5 == 0;
    move || Uneven { waits: id % 3, fails: std::mem::take(&mut fails) }
}

struct Uneven {
    waits: usize,
    fails: bool,
}

impl Future for Uneven {
    type Output = Result<u8, ()>;

    fn poll(
        mut self: std::pin::Pin<&mut Self>,
        cx: &mut std::task::Context<'_>,
    ) -> std::task::Poll<Self::Output> {
        let Some(waits) = self.waits.checked_sub(1) else {
            return if self.fails { Err(()) } else { Ok(7) }.into();
        };
        self.waits = waits;
        yield_now().poll_unpin(cx).map(|()| unreachable!())
    }
}

#[test]
fn a_chain_allocates_nothing_before_its_first_poll() {
    let chain = || (0..9).map(flaky).settle_bounded(usize::MAX).retries(3).on_progress(drop);
    assert_eq!(measure(|| drop(chain())).count_total, 0);
}

#[test]
fn a_huge_limit_window_or_size_hint_is_not_reserved() {
    let three = || (0..3).map(waits_once).settle_bounded(usize::MAX);
    assert!(measure(|| drop(block_on(three()))).bytes_total < 8 * 1024);
    let ordered = three().into_ordered_stream(usize::MAX);
    assert!(measure(|| assert_eq!(block_on(ordered.count()), 3)).bytes_total < 8 * 1024);

    // At most 16 KiB may be reserved from a hint.
    let huge = (0..usize::MAX).map(|_| async { Err::<u64, _>(()) }).try_all_bounded(usize::MAX);
    assert!(measure(|| assert!(block_on(huge).is_err())).bytes_total < (16 + 8) * 1024);
}

#[test]
fn results_of_a_known_number_have_no_spare_room() {
    let tasks = || (0..1000).map(|id| async move { Ok::<u64, ()>(id) });
    assert_eq!(block_on(tasks().settle_bounded(8)).capacity(), 1000);
    assert_eq!(block_on(tasks().try_all_bounded(8)).unwrap().capacity(), 1000);
    assert_eq!(block_on(tasks().join_bounded(8)).capacity(), 1000);
}

#[test]
fn a_small_batch_allocates_for_its_tasks_and_not_for_its_limit() {
    // The executor allocates its own waker on first use.
    block_on(async {});
    for count in [1, 3, 10] {
        let most = 2 * count as u64 + 16;
        let sized = (0..count).map(waits_once).settle_bounded(64);
        let made = measure(|| drop(block_on(sized))).count_total;
        assert!(made <= most, "{made} allocations for {count} tasks");

        let unsized_input = (0..count).filter(|_| true).map(waits_once).settle_bounded(64);
        let made = measure(|| drop(block_on(unsized_input))).count_total;
        assert!(made <= most, "{made} allocations for {count} tasks with no size to go by");
    }
}

#[test]
fn an_input_that_trickles_needs_no_more_memory_than_a_short_one() {
    let trickled = |tasks| {
        let input = stream::iter(0..tasks)
            .then(|id| yield_now().map(move |()| async move { Ok::<_, ()>(id) }));
        let results = input.settle_bounded(4).into_stream();
        block_on(async {});
        measure(|| assert_eq!(block_on(results.count()), tasks)).bytes_max
    };
    assert!(trickled(10_000) <= 2 * trickled(100));
}

fn streamed(tasks: usize, window: Option<usize>) -> AllocationInfo {
    let batch = stream::iter(0..tasks).map(flaky).settle_bounded(64).retries(1);
    let results = match window {
        Some(window) => batch.into_ordered_stream(window),
        None => batch.into_stream(),
    };
    // The executor allocates its own waker on first use.
    block_on(async {});
    measure(|| assert_eq!(block_on(results.count()), tasks))
}

/// A hundred times the tasks may meet a worse moment, but nothing may grow with them.
fn assert_flat(window: Option<usize>) {
    let (short, long) = (streamed(100_000, window), streamed(10_000_000, window));
    assert!(long.bytes_max <= 2 * short.bytes_max, "{long:?} against {short:?}");
}

#[test]
fn an_unordered_stream_of_ten_million_tasks_needs_no_more_memory_than_a_short_one() {
    assert_flat(None);
}

#[test]
fn an_ordered_stream_of_ten_million_tasks_needs_no_more_memory_than_a_short_one() {
    assert_flat(Some(256));
}

#[cfg(feature = "std")]
mod scheduler {
    use super::*;
    use futures_settle::Scheduler;

    #[test]
    fn a_job_that_need_not_wait_allocates_nothing() {
        let scheduler = Scheduler::new(2);
        let run = || scheduler.run(async { 7 }).priority(3).weight(2).now_or_never();
        // On some systems a mutex allocates when it is first locked.
        scheduler.running();
        assert_eq!(measure(|| assert_eq!(run(), Some(7))).count_total, 0);
    }

    #[test]
    fn cancelled_jobs_leave_the_queue_before_they_are_dropped() {
        let scheduler = Scheduler::new(1);
        scheduler.pause();
        let make = |_| {
            let (job, handle) = scheduler.run(async {}).cancellable();
            (Box::pin(job), handle)
        };
        // The jobs outlive the measuring, since dropping them would empty the queue too.
        let mut jobs: Vec<_> = (0..100_000).map(make).collect();
        let queued = measure(|| {
            assert!(jobs.iter_mut().all(|(job, _)| job.as_mut().now_or_never().is_none()));
        });
        let cancelled = measure(|| assert!(jobs.iter().all(|(_, handle)| handle.cancel())));
        let held = queued.bytes_current + cancelled.bytes_current;
        assert!(queued.bytes_current > 100_000, "{queued:?}");
        assert!(held < 1024, "{held} bytes are still held");
    }
}

#[test]
fn bursts_behind_a_slow_task_do_not_allocate_its_places_again() {
    let (sender, input) = futures::channel::mpsc::unbounded::<Option<_>>();
    let tasks = input.map(|signal| async {
        match signal {
            Some(signal) => drop(signal.await),
            None => std::future::pending().await,
        }
        [0_u64; 32]
    });
    let mut batch = std::pin::pin!(tasks.join_bounded(200));
    let mut rest = || (0..5).for_each(|_| assert!(batch.as_mut().now_or_never().is_none()));
    sender.unbounded_send(None).unwrap();
    let bytes = measure(|| {
        for _ in 0..200 {
            let (ends, signals): (Vec<_>, Vec<_>) =
                (0..100).map(|_| futures::channel::oneshot::channel::<()>()).unzip();
            signals.into_iter().for_each(|signal| sender.unbounded_send(Some(signal)).unwrap());
            rest();
            drop(ends);
            rest();
        }
    });
    let results = 200 * 100 * size_of::<[u64; 32]>() as u64;
    assert!(bytes.bytes_total <= 20 * results, "{} bytes for {results}", bytes.bytes_total);
}

/// A sleep of under a second yields once, and a longer one never ends.
async fn nap(length: Duration) {
    if length < Duration::from_secs(1) { yield_now().await } else { std::future::pending().await }
}

fn allocations<F: Future<Output: PartialEq>>(make: impl Fn() -> F, output: F::Output) -> u64 {
    // The executor allocates on first use.
    block_on(async {});
    measure(|| assert!(block_on(make()) == output)).count_total
}

#[test]
fn a_single_call_allocates_at_most_twice_unless_it_sleeps() {
    let backoff = || Backoff::exponential(Duration::from_millis(1));
    let ready = || single(|| flaky(3)()).retries(3).backoff(backoff()).timer(nap);
    let timed = || {
        let call = single(|| flaky(3)().map_err(TaskError::Failed)).retries(3);
        call.attempt_timeout(Duration::from_secs(9)).timer(nap)
    };
    let counts = [
        allocations(|| single(waits_once(7)), Ok(7)),
        allocations(ready, Ok(7)),
        allocations(timed, Ok(7)),
        allocations(|| single(flaky(5)).retries(3), Ok(7)),
    ];
    assert!(counts.iter().all(|count| *count <= 2), "{counts:?}");
}

#[test]
fn a_single_call_that_sleeps_allocates_no_more_for_more_attempts() {
    let call = |retries| {
        let attempt = || Uneven { waits: 1, fails: true }.map_err(TaskError::Failed);
        let call = single(attempt).retries(retries).attempt_timeout(Duration::from_secs(9));
        call.backoff(Backoff::constant(Duration::from_millis(1))).timer(nap)
    };
    let [once, often] = [1, 50].map(|n| allocations(|| call(n), Err(TaskError::Failed(()))));
    assert_eq!(once, often);
}
