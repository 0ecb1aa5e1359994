//! Which tasks are worth resuming.

use crate::prelude::*;

#[tokio::test(start_paused = true)]
async fn a_stop_cuts_short_only_the_tasks_that_it_denied_a_retry() {
    let service = Service::new();
    let fails_after_the_stop = job(60).failing(9);
    let in_backoff = job(30).failing(9);
    let out_of_retries = job(1).failing(9);
    let fails_its_last_after_the_stop = job(15).failing(9);
    let jobs =
        [fails_after_the_stop, in_backoff, out_of_retries, fails_its_last_after_the_stop, job(60)];
    let batch = plan(jobs).map_task(service.work()).settle_bounded(5).retries(1);
    let partial = batch.backoff(constant(25)).stop_on(sleep(ms(50))).timer(EXACT).await;
    assert_eq!(partial.results, [failed(1), failed(1), failed(2), failed(2), Ok(4)]);
    assert_eq!(partial.cut_short, [0, 1]);
}

#[tokio::test(start_paused = true)]
async fn an_error_that_is_not_worth_a_retry_is_final_even_after_a_stop_or_with_no_budget() {
    let service = Service::new();
    let batch = plan([job(1).failing(1), job(60).failing(1)]).map_task(service.work());
    let batch = batch.settle_bounded(2).retries(1).retry_if(|_| false).retry_budget(0, 0.0);
    let partial = batch.stop_on(sleep(ms(50))).await;
    assert_eq!((partial.results, partial.cut_short), (vec![failed(1); 2], vec![]));
}

#[tokio::test(start_paused = true)]
async fn an_empty_budget_cuts_short_though_nothing_stopped() {
    let service = Service::new();
    let jobs = [job(30).failing(9), job(20).failing(9), job(1).failing(9), job(1)];
    let batch = plan(jobs).map_task(service.work()).settle_bounded(4).retries(1);
    let partial = batch.retry_budget(1, 0.0).stop_after_failures(99).await;
    assert_eq!(partial.results, [failed(1), failed(1), failed(2), Ok(3)]);
    assert_eq!((partial.stopped, partial.cut_short), (false, vec![0, 1]));
}

#[tokio::test(start_paused = true)]
async fn a_cancel_cuts_short_what_runs_or_waits_but_a_timeout_does_not() {
    let service = Service::new();
    let (times_out_running, times_out_waiting) = (job(99), job(1).failing(9));
    let jobs = [times_out_running, times_out_waiting, job(99), job(1).failing(9), job(1)];
    let batch = plan(jobs).map_task(service.work()).settle_bounded(9).retries(9);
    let batch = batch.backoff(constant(99)).task_timeout(ms(50)).rate_limit(every(30));
    let results = batch.cancel_on(sleep(ms(100))).timer(EXACT).into_ordered_stream(9);
    let seen: Vec<_> = results.map(|it| (it.result, it.attempts, it.cut_short)).collect().await;
    assert_eq!(
        seen,
        [
            (TIMED_OUT, 1, false),
            (failed(1), 1, false),
            (CANCELLED, 1, true),
            (CANCELLED, 1, true),
            (CANCELLED, 0, true)
        ]
    );
}

#[test]
fn a_task_that_itself_says_cancelled_was_not_cut_short() {
    let batch = [ready(CANCELLED)].into_iter().settle_bounded(1).cancel_on(pending::<()>());
    assert_eq!(batch.now_or_never().unwrap().cut_short, [0; 0]);
}
