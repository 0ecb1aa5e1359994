//! `try_map_task`.

use crate::prelude::*;

/// An error of the input. It isn't `Clone`.
struct Unreadable(u32);

impl From<Unreadable> for Error {
    fn from(Unreadable(line): Unreadable) -> Self {
        TaskError::Failed(line)
    }
}

/// Jobs of 10 ms. Those at `bad` are errors, which hold 100 more than their index.
fn rows(count: usize, bad: &[usize]) -> std::vec::IntoIter<Result<Job, Unreadable>> {
    let read = |job: Job| match bad.contains(&job.id) {
        true => Err(Unreadable(100 + job.id as u32)),
        false => Ok(job),
    };
    plan(vec![job(10); count]).map(read).collect::<Vec<_>>().into_iter()
}

#[tokio::test(start_paused = true)]
async fn an_error_keeps_its_place_with_no_attempt_and_no_retry() {
    let (service, mut seen) = (Service::new(), Vec::new());
    let batch = rows(4, &[0, 3]).try_map_task(service.work()).settle_bounded(1).retries(5);
    let batch = batch.on_retry(|_| panic!("nothing is retried"));
    let results = batch.on_progress(|it| seen.push((it.attempts, it.failed))).await;
    assert_eq!(results, [failed(100), Ok(1), Ok(2), failed(103)]);
    assert_eq!(seen, [(0, 1), (1, 1), (1, 1), (0, 2)]);
    assert_eq!(service.starts(), [(1, 0), (2, 10)]);
}

#[tokio::test(start_paused = true)]
async fn an_error_has_no_key_no_cost_and_no_permit() {
    let (service, asked) = (Service::new(), &Cell::new(0));
    let tasks = stream::iter(rows(5, &[1, 2])).try_map_task(service.work());
    let batch = tasks.settle_bounded(9).limit_per_key(9, key_of).rate_limit_by(every(50), cost_of);
    let results = batch.with_permit(|| async { bump(asked) }).timer(EXACT).await;
    assert_eq!(results, [Ok(0), failed(101), failed(102), Ok(3), Ok(4)]);
    assert_eq!((service.times(), asked.get()), (vec![0, 50, 100], 3));
}

#[tokio::test(start_paused = true)]
async fn an_error_is_no_refusal_whatever_is_busy_says() {
    let service = Service::new();
    let batch = rows(3, &[1]).try_map_task(service.work()).settle_bounded(9).retries(0);
    let results = batch.wait_out(|_| true, ms(60_000)).timer(EXACT).await;
    assert_eq!((results, service.now()), (vec![Ok(0), failed(101), Ok(2)], 10));
}

#[tokio::test(start_paused = true)]
async fn an_error_ends_try_all_and_counts_towards_a_stop() {
    let service = Service::new();
    let all = rows(9, &[2]).try_map_task(service.work()).try_all_bounded(9).await;
    assert_eq!((all.map(|values| values.len()), service.now()), (failed(102), 0));

    let mut input = rows(9, &[1, 2]);
    let batch = input.by_ref().try_map_task(service.work()).settle_bounded(9);
    let partial = batch.stop_after_failures(2).await;
    assert_eq!(partial.results, [Ok(0), failed(101), failed(102)]);
    assert_eq!((partial.stopped, partial.cut_short, input.len()), (true, vec![], 6));
}

#[tokio::test(start_paused = true)]
async fn with_items_an_error_has_an_item_only_if_there_was_one() {
    let service = Service::new();
    let input = rows(3, &[1]).map(|row| row.map(|job| job.failing(job.id as u32)));
    let results = input.try_map_task(service.work()).settle_bounded(2).with_items().await;
    let ids = results.into_iter().map(|result| match result {
        Ok((job, id)) => (Some(job.id), Ok(id)),
        Err((job, error)) => (job.map(|job| job.id), Err(error)),
    });
    assert_eq!(Vec::from_iter(ids), [(Some(0), Ok(0)), (None, failed(101)), (Some(2), failed(1))]);
}

#[tokio::test(start_paused = true)]
async fn a_cancel_leaves_the_errors_of_a_sorted_input_as_they_are() {
    let service = Service::new();
    let batch = rows(4, &[1]).try_map_task(service.work()).settle_bounded(1).priority_by(|i| i);
    let partial = batch.cancel_on(sleep(ms(5))).await;
    assert_eq!(partial.results, [CANCELLED, failed(101), CANCELLED, CANCELLED]);
    assert_eq!(partial.cut_short, [0, 2, 3]);
}

#[test]
fn endless_errors_yield() {
    let taken = &Cell::new(0);
    let errors = std::iter::repeat_with(|| Err::<usize, _>(Unreadable(1))).inspect(|_| bump(taken));
    let (batch, hand) = (errors.try_map_task(|id| ready(Outcome::Ok(id))), Hand::default());
    assert!(hand.poll(pin!(batch.settle_bounded(4))).is_pending() && hand.was_woken());
    assert!((1..=A_FEW_HUNDRED).contains(&taken.get()));
}
