//! `stop_after_consecutive_failures`.

use crate::prelude::*;

/// How many of the jobs are taken, and whether the batch stopped. An `x` always fails.
async fn taken(jobs: &str, in_a_row: usize, in_all: usize) -> (usize, bool) {
    let service = Service::new();
    let jobs = jobs.chars().map(|kind| job(1).failing(if kind == 'x' { FOREVER } else { 1 }));
    let batch = plan(jobs).map_task(service.work()).settle_bounded(1).retries(2);
    let partial = batch.stop_after_consecutive_failures(in_a_row).stop_after_failures(in_all).await;
    (partial.results.len(), partial.stopped)
}

#[tokio::test(start_paused = true)]
async fn a_success_resets_the_count_and_a_retry_does_not_add_to_it() {
    assert_eq!(taken("xx.xx.xx.", 3, 99).await, (9, false));
    assert_eq!(taken("xx.xxx...", 3, 99).await, (6, true));
    assert_eq!(taken("..x..", 0, 99).await, (3, true));
}

#[tokio::test(start_paused = true)]
async fn the_count_of_all_failures_acts_beside_it() {
    assert_eq!(taken("x.x.x.x.", 2, 3).await, (5, true));
}

#[tokio::test(start_paused = true)]
async fn tasks_count_as_they_settle_and_a_later_success_does_not_undo_the_stop() {
    let service = Service::new();
    let jobs = [job(10).failing(1), job(30), job(10).failing(1), job(50), job(1)];
    let batch = plan(jobs).map_task(service.work()).settle_bounded(3);
    let partial = batch.stop_after_consecutive_failures(2).await;
    assert_eq!(partial.results, [failed(1), Ok(1), failed(1), Ok(3)]);
    assert!(partial.stopped);
}
