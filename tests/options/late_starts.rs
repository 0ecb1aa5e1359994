//! Nothing starts once a task's time is up, even while an older task is still being timed out.

use crate::prelude::*;

/// Task 0 is woken once and then hangs, so it needs a poll of its own before it times out. Any other
/// fails at once.
async fn work(task: u32, starts: &Cell<usize>) -> Outcome {
    if task == 0 {
        sleep(ms(10)).await;
        pending::<()>().await;
    }
    bump(starts);
    failed(1)
}

/// Polls `batch` for 20 ms, leaves it alone for 200, and then awaits it.
async fn neglect<F: Future>(batch: F) -> F::Output {
    let mut batch = pin!(batch);
    assert!(tokio::time::timeout(ms(20), &mut batch).await.is_err());
    sleep(ms(200)).await;
    batch.await
}

#[tokio::test(start_paused = true)]
async fn a_retry_whose_backoff_has_ended_does_not_start() {
    let starts = &Cell::new(0);
    let batch = (0..2).map_task(|task| work(task, starts)).settle_bounded(2);
    let batch = batch.retries(1).backoff(constant(50)).task_timeout(ms(100)).timer(sleep);
    assert_eq!((neglect(batch).await, starts.get()), (vec![TIMED_OUT, failed(1)], 1));
}

#[cfg(feature = "std")]
#[tokio::test(start_paused = true)]
async fn a_task_whose_turn_has_come_does_not_start() {
    let throttle = || futures_settle::Throttle::with_clock(1, tokio::time::Instant::now, sleep);
    let (starts, hosts) = (&Cell::new(0), [throttle(), throttle()]);
    hosts[1].hold_for(ms(150));
    let batch = (0..2).map_task(|task| work(task, starts)).settle_bounded(2);
    let batch = batch.through_by(|&task| hosts[task as usize].clone());
    let results = neglect(batch.task_timeout(ms(100)).timer(sleep)).await;
    assert_eq!((results, starts.get()), (vec![TIMED_OUT; 2], 0));
}
