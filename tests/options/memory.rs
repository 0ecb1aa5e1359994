//! Memory follows what is in use. It is counted for each thread, so these tests can run side by side.

use crate::prelude::*;
use allocation_counter::measure;
use futures::executor::block_on;

/// Pending once. Not smol's, which would raise the versions that `.ci/lowest` can pin.
fn yield_now() -> impl Future<Output = ()> {
    let mut yielded = false;
    poll_fn(move |cx| {
        if std::mem::replace(&mut yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
}

async fn waits_once(n: usize) -> Outcome {
    yield_now().await;
    Ok(n)
}

#[track_caller]
fn assert_flat(many: usize, run: impl Fn(usize) -> usize) {
    let peak = |count| measure(|| assert_eq!(run(count), count)).bytes_max;
    let (of_few, of_many) = (peak(2000), peak(many));
    assert!(of_many <= 2 * of_few, "{of_few} bytes for 2000 tasks, and {of_many} for {many}");
}

#[test]
fn a_million_distinct_keys_take_flat_memory() {
    assert_flat(1_000_000, |count| {
        let batch = (0..count).map_task(waits_once).settle_bounded(16).limit_per_key(1, |n| *n);
        block_on(batch.into_stream().count())
    });
}

#[test]
fn a_key_is_forgotten_once_its_rate_has_recovered() {
    assert_flat(100_000, |count| {
        let batch = (0..count).map_task(waits_once).settle_bounded(16).limit_per_key(1, |n| *n);
        let batch = batch.rate_limit_per_key(Rate::per_second(3).burst(2));
        block_on(batch.timer(|_| yield_now()).into_stream().count())
    });
}

#[test]
fn keys_are_forgotten_even_if_no_task_ever_waits() {
    assert_flat(100_000, |count| {
        let tasks = (0..count).map_task(|_| ready(failed(1)));
        block_on(tasks.settle_bounded(16).limit_per_key(1, |n| *n).into_stream().count())
    });
}

#[test]
fn tasks_that_pass_a_stuck_key_leave_nothing_behind() {
    assert_flat(100_000, |count| {
        let tasks = (0..).map_task(|n| async move {
            if n == 0 { pending().await } else { waits_once(n).await }
        });
        let batch = tasks.settle_bounded(16).limit_per_key(1, |n| n.saturating_sub(5));
        let batch = batch.task_timeout(ms(1)).timer(|_| pending::<()>());
        block_on(batch.into_stream().take(count).count())
    });
}

#[test]
fn huge_limits_reserve_nothing() {
    let rate = Rate::per_second(u32::MAX).burst(u32::MAX);
    let batch = (0..3).map_task(waits_once).settle_bounded(usize::MAX).backlog(usize::MAX);
    let batch = batch.limit_per_key(usize::MAX, |n| *n).rate_limit_per_key(rate).rate_limit(rate);
    let results = batch.timer(|_| pending::<()>()).into_stream();
    let peak = measure(|| assert_eq!(block_on(results.count()), 3)).bytes_max;
    assert!(peak < 16 * 1024, "{peak} bytes");
}

#[test]
fn a_quota_for_a_day_does_not_keep_a_sleep_for_each_start() {
    assert_flat(100_000, |count| {
        let quota = Rate::new(u32::MAX, Duration::from_secs(86_400)).burst(u32::MAX);
        let batch = (0..count).map_task(waits_once).settle_bounded(1).rate_limit_by(quota, |_| 3);
        block_on(batch.timer(|_| pending::<()>()).into_stream().count())
    });
}

/// Each trim allocates for every 64 sleeps that are pending, so allocations show how many there are.
#[test]
fn bursts_do_not_go_over_all_the_keys_that_linger() {
    const BURST: usize = 100;
    let allocations = |keys: usize| {
        let (input, items) = futures::channel::mpsc::unbounded();
        let batch = items.map_task(waits_once).settle_bounded(1000).limit_per_key(1, |n| *n);
        let batch = batch.rate_limit_per_key(every(1000)).timer(|_| pending::<()>());
        let (mut results, hand) = (pin!(batch.into_stream().count()), Hand::default());
        let counts = measure(|| {
            for first in (0..keys).step_by(BURST) {
                (first..first + BURST).for_each(|n| input.unbounded_send(n).unwrap());
                assert!(hand.run(&mut results).is_pending());
            }
        });
        drop(input);
        assert_eq!(hand.run(results), Poll::Ready(keys));
        counts.count_total
    };
    let (few, many) = (allocations(4000), allocations(40_000));
    assert!(many <= 11 * few, "{few} allocations, and {many} for ten times the keys");
}
