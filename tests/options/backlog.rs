//! How many tasks are taken, with and without `backlog`.

use crate::prelude::*;

fn endless(taken: &Cell<usize>) -> impl Iterator<Item = usize> {
    (0..).inspect(|_| bump(taken))
}

#[track_caller]
fn stall(future: impl Future) {
    assert!(Hand::default().run(pin!(future)).is_pending());
}

#[tokio::test(start_paused = true)]
async fn a_task_in_backoff_gives_its_slot_away_only_with_a_backlog() {
    let kept = [(0, 0), (0, 110), (1, 120), (2, 180)];
    let given_away = [(0, 0), (1, 10), (2, 70), (0, 130)];
    for (backlog, expected) in [(0, kept), (1, given_away), (usize::MAX, given_away)] {
        let service = Service::new();
        let batch = plan([job(10).failing(1), job(60), job(60)]).map_task(service.work());
        let batch = batch.settle_bounded(1).backlog(5).backlog(backlog).retries(1);
        batch.backoff(constant(100)).timer(EXACT).await;
        assert_eq!(service.starts(), expected);
    }
}

#[test]
fn at_most_the_limit_and_the_backlog_are_unsettled() {
    let taken = Cell::new(0);
    let batch = endless(&taken).map_task(|_| ready(failed(1))).settle_bounded(3).backlog(40);
    stall(batch.retries(1).backoff(constant(1)).timer(|_| pending::<()>()));
    assert_eq!(taken.get(), 43);
}

#[tokio::test(start_paused = true)]
async fn retries_that_fall_due_together_keep_to_the_limit() {
    let service = Service::new();
    let batch = plan([job(10).failing(1); 30]).map_task(service.work()).settle_bounded(3);
    let until_200 = |_: &_| Some(ms(200 - service.now()));
    batch.backlog(99).retries(1).retry_after(until_200).timer(EXACT).await;
    assert_eq!((service.most_running.get(), service.now()), (3, 300));
    assert!(service.order().into_iter().eq((0..30).chain(0..30)));
}

#[test]
fn an_endless_input_of_one_key_stops_at_the_backlog() {
    let taken = Cell::new(0);
    let batch = || endless(&taken).map_task(|_| pending::<Outcome>()).settle_bounded(4);

    stall(batch().limit_per_key(1, |_| 0));
    assert_eq!(taken.take(), 10_004);
    stall(batch().backlog(7).limit_per_key(1, |_| 0));
    assert_eq!(taken.take(), 11);
    stall(batch().limit_per_key(1, |_| 0).backlog(0).into_stream().next());
    assert_eq!(taken.take(), 4);
    stall(batch().limit_per_key(1, |_| 0).into_ordered_stream(20).next());
    assert_eq!(taken.take(), 20);
}

#[test]
fn looking_past_a_busy_key_without_end_still_yields() {
    let (taken, hand) = (Cell::new(0), Hand::default());
    let tasks = endless(&taken).take(100_000).map_task(|_| pending::<()>());
    let batch = tasks.join_bounded(2).limit_per_key(1, |_| 0).backlog(usize::MAX);
    assert!(hand.poll(pin!(batch)).is_pending() && hand.was_woken());
    assert!(taken.get() <= A_FEW_HUNDRED);
}

#[test]
fn it_looks_past_a_busy_key_only_while_an_attempt_could_start() {
    let taken = Cell::new(0);
    let batch = |limit| endless(&taken).map_task(|_| pending::<()>()).join_bounded(limit);

    stall(batch(2).limit_per_key(1, |n| *n == 5));
    assert!((6..=7).contains(&taken.take()), "no slot is free");
    stall(batch(9).limit_per_key(1, |_| 0).rate_limit(every(1)).timer(|_| pending::<()>()));
    assert!((1..=2).contains(&taken.take()), "the rate allows nothing");
}

#[test]
fn a_backlog_is_not_filled_while_a_rate_or_a_permit_is_awaited() {
    let taken = Cell::new(0);
    let batch = || endless(&taken).map_task(|_| pending::<()>()).join_bounded(9).backlog(99);

    stall(batch().rate_limit(every(1)).timer(|_| pending::<()>()));
    assert_eq!(taken.take(), 2);
    stall(batch().limit_per_key(1, |n| *n).with_permit(pending::<()>));
    assert_eq!(taken.take(), 1);
}

#[tokio::test(start_paused = true)]
async fn in_a_stream_attempts_and_unyielded_results_are_at_most_the_limit() {
    let service = Service::new();
    let batch = plan([job(1); 50]).map_task(service.work()).settle_bounded(3).backlog(99);
    let mut results = batch.into_stream();
    for yielded in 1..10 {
        results.next().await;
        results.alongside(sleep(ms(100))).await;
        assert_eq!(service.starts().len(), yielded + 3);
    }
}

#[tokio::test(start_paused = true)]
async fn in_an_ordered_stream_a_waiting_task_counts_against_the_window() {
    let service = Service::new();
    let jobs = plan([job(0).failing(1)].into_iter().chain([job(0); 20]));
    let batch = jobs.map_task(service.work()).settle_bounded(2).backlog(99).retries(1);
    let mut results = batch.backoff(constant(100)).timer(EXACT).into_ordered_stream(5);
    assert_eq!(results.next().await.unwrap().result, Ok(0));
    assert_eq!(service.order()[..6], [0, 1, 2, 3, 4, 0]);
    assert_eq!(results.count().await, 20);
}
