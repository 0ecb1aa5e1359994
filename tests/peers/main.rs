//! Checks what the manual says about other crates, and that this one differs as claimed.
//!
//! A failure after a dependency update may mean that the peer has changed: correct the page.

mod compile_errors;
#[path = "../support/user_crate.rs"]
mod user_crate;

use backon::{BackoffBuilder, ConstantBuilder, ExponentialBuilder, Retryable};
use futures::channel::oneshot;
use futures::{FutureExt, StreamExt, TryStreamExt, future, stream};
use futures_buffered::BufferedStreamExt;
use futures_settle::{Backoff, IteratorExt, Rate};
use governor::{Quota, RateLimiter, clock::FakeRelativeClock};
use std::cell::Cell;
use std::future::{poll_fn, ready};
use std::num::NonZeroU32;
use std::pin::pin;
use std::time::Duration;
use tokio::time::{Instant, sleep, timeout};

const SECOND: Duration = Duration::from_secs(1);

async fn nap(seconds: u32) {
    sleep(seconds * SECOND).await;
}

/// On the paused clock.
async fn seconds_taken(future: impl Future) -> u64 {
    let start = Instant::now();
    future.await;
    start.elapsed().as_secs()
}

/// The paused clock skips ahead only when nothing can run.
async fn hangs(future: impl Future) -> bool {
    timeout(3600 * SECOND, future).await.is_err()
}

#[tokio::test(start_paused = true)]
async fn a_limit_of_zero_hangs_the_peers() {
    let tasks = || (0..3).map(ready);

    assert!(hangs(stream::iter(tasks()).buffer_unordered(0).count()).await);
    assert!(hangs(stream::iter(tasks()).buffered(0).count()).await);
    assert!(hangs(stream::iter(tasks()).buffered_unordered(0).count()).await);
    assert_eq!(tasks().join_bounded(0).await, [0, 1, 2]);
}

#[tokio::test(start_paused = true)]
async fn for_each_concurrent_takes_zero_as_no_limit() {
    let all = StreamExt::for_each_concurrent(stream::iter([1; 5]), 0, nap);
    assert_eq!(seconds_taken(all).await, 1);
}

#[tokio::test(start_paused = true)]
async fn ordered_buffers_idle_slots_behind_a_slow_task() {
    let tasks = || [10, 1, 1, 1, 10, 1, 1, 1].into_iter().map(nap);

    assert_eq!(seconds_taken(stream::iter(tasks()).buffered(4).count()).await, 20);
    assert_eq!(seconds_taken(stream::iter(tasks()).buffered_ordered(4).count()).await, 20);
    assert_eq!(seconds_taken(stream::iter(tasks()).buffer_unordered(4).count()).await, 11);
    assert_eq!(seconds_taken(tasks().join_bounded(4)).await, 11);

    let windowed = |window| {
        let tasks = tasks().map(|task| task.map(Ok::<_, ()>));
        tasks.settle_bounded(4).into_ordered_stream(window).count()
    };
    assert_eq!(seconds_taken(windowed(4)).await, 20);
    assert_eq!(seconds_taken(windowed(8)).await, 11);
}

#[tokio::test(start_paused = true)]
async fn buffered_ordered_runs_ahead_of_a_slow_task_without_a_bound() {
    const SLOW: u32 = 100_000;
    let (started, started_behind_slow) = (&Cell::new(0), &Cell::new(0));
    let task = |index: u32| async move {
        if index == 0 {
            nap(SLOW).await;
            started_behind_slow.set(started.take());
        } else {
            started.set(started.get() + 1);
            // If all ended at one moment, none would be left to wake `buffered_ordered`.
            sleep(Duration::from_millis(1000 + 7 * u64::from(index))).await;
        }
        Ok::<_, ()>(())
    };
    let tasks = || {
        started.set(0);
        (0..=1000).map(task)
    };

    stream::iter(tasks()).buffered(4).count().await;
    assert_eq!(started_behind_slow.get(), 3);
    stream::iter(tasks()).buffered_ordered(4).count().await;
    assert_eq!(started_behind_slow.get(), 1000);
    tasks().settle_bounded(4).await;
    assert_eq!(started_behind_slow.get(), 1000);
    tasks().settle_bounded(4).into_ordered_stream(64).count().await;
    assert_eq!(started_behind_slow.get(), 63);
}

#[tokio::test(start_paused = true)]
async fn ordered_buffers_hold_an_error_back() {
    let tasks = || {
        let outcomes = [(60, Ok(())), (1, Err("broken"))].into_iter();
        outcomes.map(|(seconds, result)| nap(seconds).map(move |()| result))
    };

    let buffered = stream::iter(tasks()).buffered(4).try_collect::<Vec<_>>();
    assert_eq!(seconds_taken(buffered).await, 60);
    let buffered_ordered = stream::iter(tasks()).buffered_ordered(4).try_collect::<Vec<_>>();
    assert_eq!(seconds_taken(buffered_ordered).await, 60);
    let unordered = stream::iter(tasks()).buffer_unordered(4).try_collect::<Vec<_>>();
    assert_eq!(seconds_taken(unordered).await, 1);
    assert_eq!(seconds_taken(tasks().try_all_bounded(4)).await, 1);
}

#[tokio::test(start_paused = true)]
async fn buffer_unordered_polls_many_tokio_timers_over_and_over() {
    const TIMERS: usize = 40_000;
    let polls = Cell::new(0);
    let timer = || async {
        let mut timer = pin!(sleep(SECOND));
        poll_fn(|cx| {
            polls.set(polls.get() + 1);
            timer.as_mut().poll(cx)
        })
        .await;
    };
    let tasks = || (0..TIMERS).map(|_| timer());

    stream::iter(tasks()).buffer_unordered(TIMERS).count().await;
    let buffer_unordered = polls.take();
    stream::iter(tasks()).buffered_unordered(TIMERS).count().await;
    let futures_buffered = polls.take();
    tasks().join_bounded(TIMERS).await;
    let ours = polls.take();

    assert!(buffer_unordered > 100 * TIMERS, "{buffer_unordered} polls");
    assert!(futures_buffered <= 3 * TIMERS, "{futures_buffered} polls");
    assert!(ours <= 3 * TIMERS, "{ours} polls");
}

#[test]
fn futures_buffered_reserves_the_whole_limit() {
    const LIMIT: usize = 100_000;
    let bytes = |run: &dyn Fn()| allocation_counter::measure(run).bytes_max;
    let one_task = || [ready(1)].into_iter();

    let theirs = bytes(&|| {
        let count = stream::iter(one_task()).buffered_unordered(LIMIT).count();
        assert_eq!(count.now_or_never(), Some(1));
    });
    let ours = bytes(&|| assert_eq!(one_task().join_bounded(LIMIT).now_or_never(), Some(vec![1])));

    assert!(theirs > 1_000_000, "{theirs} bytes");
    assert!(ours < 10_000, "{ours} bytes");
}

#[test]
fn backon_defaults_to_three_retries_and_a_cap_of_a_minute() {
    let seconds = |backoff: ExponentialBuilder| -> Vec<_> {
        backoff.build().map(|wait| wait.as_secs()).collect()
    };
    let default = ExponentialBuilder::default();

    assert_eq!(seconds(default), [1, 2, 4]);
    assert_eq!(seconds(default.with_max_times(8)), [1, 2, 4, 8, 16, 32, 60, 60]);
}

#[tokio::test(start_paused = true)]
async fn backon_jitter_lengthens_a_wait_and_ours_shortens_it() {
    let builder = ExponentialBuilder::default().with_max_delay(SECOND).with_max_times(100);
    let theirs: Vec<_> = builder.with_jitter().with_jitter_seed(1).build().collect();
    assert!(theirs.iter().all(|wait| (SECOND..=2 * SECOND).contains(wait)));
    assert!(theirs.iter().any(|wait| *wait > SECOND));

    let mut ours = Vec::new();
    [|| ready(Err::<(), ()>(()))]
        .into_iter()
        .settle_bounded(1)
        .retries(100)
        .backoff(Backoff::exponential(SECOND).max_delay(SECOND).jitter_with_seed(1))
        .on_retry(|retry| ours.push(retry.delay))
        .timer(sleep)
        .await;
    assert!(ours.iter().all(|wait| (SECOND / 2..=SECOND).contains(wait)));
    assert!(ours.iter().any(|wait| *wait < SECOND));
}

#[tokio::test(start_paused = true)]
async fn backon_adjust_can_shorten_a_wait_and_retry_after_cannot() {
    let fail = || ready(Err::<(), _>(SECOND));

    let theirs = fail
        .retry(ConstantBuilder::default().with_delay(10 * SECOND).with_max_times(1))
        .sleep(sleep)
        .adjust(|asked, planned| planned.map(|_| *asked));
    assert_eq!(seconds_taken(theirs).await, 1);

    let ours = [fail].into_iter().settle_bounded(1).retries(1).timer(sleep);
    let ours = ours.backoff(Backoff::constant(10 * SECOND)).retry_after(|asked| Some(*asked));
    assert_eq!(seconds_taken(ours).await, 10);
}

#[tokio::test(start_paused = true)]
async fn a_task_keeps_its_slot_during_a_backoff_with_either() {
    let fail = || ready(Err::<(), ()>(()));

    let once = ConstantBuilder::default().with_delay(SECOND).with_max_times(1);
    let theirs = stream::iter(0..6).map(|_| fail.retry(once).sleep(sleep)).buffer_unordered(2);
    assert_eq!(seconds_taken(theirs.count()).await, 3);

    let ours = (0..6).map(|_| fail).settle_bounded(2).retries(1);
    assert_eq!(seconds_taken(ours.backoff(Backoff::constant(SECOND)).timer(sleep)).await, 3);
}

#[tokio::test(start_paused = true)]
async fn a_quota_of_governor_is_a_bucket() {
    let clock = FakeRelativeClock::default();
    let quota = Quota::per_second(NonZeroU32::new(10).unwrap());
    let limiter = RateLimiter::direct_with_clock(quota, clock.clone());
    let mut theirs = 0;
    for _ in 0..1000 {
        while limiter.check().is_ok() {
            theirs += 1;
        }
        clock.advance(Duration::from_millis(1));
    }
    assert_eq!(theirs, 19);

    let in_first_second = async |rate: Rate| {
        let start = Instant::now();
        let tasks = (0..30).map(|_| async { start.elapsed() });
        let starts = tasks.join_bounded(30).rate_limit(rate).timer(sleep).await;
        starts.into_iter().filter(|at| *at < SECOND).count()
    };
    assert_eq!(in_first_second(Rate::per_second(10).bucket(10)).await, 19);
    assert_eq!(in_first_second(Rate::per_second(10)).await, 10);
}

/// Drops the handle of a task that waits for a message, and says whether it still answers.
async fn survives_its_handle<H>(spawn: impl FnOnce(future::BoxFuture<'static, ()>) -> H) -> bool {
    let (ask, asked) = oneshot::channel();
    let (answer, answered) = oneshot::channel();
    let task = async move {
        asked.await.unwrap();
        answer.send(()).unwrap();
    };
    drop(spawn(task.boxed()));
    ask.send(()).is_ok() && answered.await.is_ok()
}

#[tokio::test]
async fn tokio_and_async_std_detach_a_task_whose_handle_is_dropped() {
    assert!(survives_its_handle(tokio::spawn).await);
    assert!(survives_its_handle(async_std::task::spawn).await);
}

#[test]
fn smol_and_remote_handles_cancel_a_task_when_dropped() {
    // A task that never ends by itself, and a receiver that fails once the task is dropped.
    let endless = || {
        let (alive, dropped) = oneshot::channel::<()>();
        (future::pending::<()>().map(move |()| drop(alive)), dropped)
    };

    let (task, dropped) = endless();
    drop(smol::spawn(task));
    assert!(smol::block_on(dropped).is_err());

    let (task, dropped) = endless();
    let (task, handle) = task.remote_handle();
    async_std::task::spawn(task);
    drop(handle);
    assert!(smol::block_on(dropped).is_err());
}

#[tokio::test]
async fn a_remote_handle_passes_a_panic_on_to_the_batch() {
    async fn crash() -> anyhow::Result<()> {
        panic!("boom")
    }
    let (task, handle) = crash().remote_handle();
    tokio::spawn(task);

    let error = [handle].into_iter().try_all_bounded(1).catch_panics().await.unwrap_err();
    assert_eq!(error.to_string(), "panicked: boom");
}
