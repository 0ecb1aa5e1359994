//! The rules that hold for every kind of wait.

use crate::prelude::*;
use futures::future::LocalBoxFuture;
use futures_settle::Settled;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Wait {
    Rate,
    WeightedRate,
    RatePerKey,
    Permit,
}

const WAITS: [Wait; 4] = [Wait::Rate, Wait::WeightedRate, Wait::RatePerKey, Wait::Permit];
const NEVER: u64 = 1_000_000;

/// A chain with every option, in which only `wait` acts: it puts 100 ms between starts.
struct Trial {
    wait: Wait,
    stop_at: u64,
    cancel_at: u64,
    hint: (usize, Option<usize>),
}

impl Trial {
    fn of(wait: Wait) -> Self {
        Self { wait, stop_at: NEVER, cancel_at: NEVER, hint: (0, None) }
    }

    async fn run(self, service: &Service, jobs: &[Job]) -> Vec<Settled<usize, Error>> {
        let rate = |wait| (wait == self.wait).then_some(every(100));
        let permit = || -> LocalBoxFuture<()> {
            let last = service.times().pop().filter(|_| self.wait == Wait::Permit);
            sleep(ms(last.map_or(0, |last| (last + 100).saturating_sub(service.now()))))
                .boxed_local()
        };
        let results = Claims(Some(plan(jobs.to_vec())), self.hint)
            .map_task(service.work())
            .settle_bounded(4)
            .stop_on(sleep(ms(self.stop_at)))
            .rate_limit(rate(Wait::Rate))
            .rate_limit_by(rate(Wait::WeightedRate), cost_of)
            .limit_per_key(4, key_of)
            .rate_limit_per_key(rate(Wait::RatePerKey))
            .with_permit(permit)
            .backlog(0)
            .retries(2)
            .attempt_timeout(ms(50))
            .cancel_on(sleep(ms(self.cancel_at)))
            .timer(EXACT);
        results.into_ordered_stream(99).collect().await
    }
}

fn summary(results: Vec<Settled<usize, Error>>) -> Vec<(Outcome, u32, bool)> {
    results.into_iter().map(|it| (it.result, it.attempts, it.cut_short)).collect()
}

#[tokio::test(start_paused = true)]
async fn retries_wait_too_and_go_first_outside_the_attempt_timeout() {
    for wait in WAITS {
        let service = Service::new();
        let results = Trial::of(wait).run(&service, &[job(40).failing(2), job(40)]).await;
        assert_eq!(summary(results), [(Ok(0), 3, false), (Ok(1), 1, false)], "{wait:?}");
        assert_eq!(service.starts(), [(0, 0), (0, 100), (0, 200), (1, 300)], "{wait:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn no_wait_follows_the_last_task_whatever_the_size_hint() {
    for (wait, hint) in WAITS.into_iter().flat_map(|wait| FALSE_HINTS.map(|hint| (wait, hint))) {
        for (count, end) in [(0, 0), (1, 10), (6, 510)] {
            let service = Service::new();
            let jobs = vec![job(10); count];
            let results = Trial { hint, ..Trial::of(wait) }.run(&service, &jobs);
            assert_eq!((results.await.len(), service.now()), (count, end), "{wait:?} {hint:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn no_wait_follows_the_last_task_at_a_limit_of_one() {
    let service = Service::new();
    let tasks = arriving([(0, job(10)); 2]).map_task(service.work());
    tasks.join_bounded(1).rate_limit(every(100)).timer(EXACT).await;
    assert_eq!(service.now(), 110);
}

#[tokio::test(start_paused = true)]
async fn a_stop_or_a_cancel_ends_the_wait_of_a_new_task_and_of_a_retry() {
    for wait in WAITS {
        let stop = Trial { stop_at: 30, ..Trial::of(wait) };
        let cancel = Trial { cancel_at: 30, ..Trial::of(wait) };
        for (trial, of_the_retry) in [(stop, failed(1)), (cancel, CANCELLED)] {
            let service = Service::new();
            let results = summary(trial.run(&service, &[job(10).failing(9), job(10)]).await);
            assert_eq!(results, [(of_the_retry, 1, true), (CANCELLED, 0, true)], "{wait:?}");
            assert_eq!((service.now(), service.times()), (30, vec![0]), "{wait:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn nothing_starts_when_a_wait_ends_at_the_moment_of_a_stop() {
    for wait in WAITS {
        let service = Service::new();
        Trial { stop_at: 100, ..Trial::of(wait) }.run(&service, &[job(10); 2]).await;
        assert_eq!(service.times(), [0], "{wait:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_failure_that_stops_the_batch_lets_no_task_of_its_key_start() {
    let service = Service::new();
    let batch = plan([job(10).failing(1), job(10), job(30).on('b')]).map_task(service.work());
    let partial = batch.settle_bounded(9).limit_per_key(1, key_of).stop_after_failures(1).await;
    assert_eq!((partial.results, partial.cut_short), (vec![failed(1), CANCELLED, Ok(2)], vec![1]));
    assert_eq!(service.order(), [0, 2]);
}

#[tokio::test(start_paused = true)]
async fn an_error_ends_try_all_without_a_wait() {
    let service = Service::new();
    let batch = plan([job(10).failing(1), job(10)]).map_task(service.work()).try_all_bounded(9);
    assert_eq!(batch.rate_limit(every(100)).timer(EXACT).await, Err(TaskError::Failed(1)));
    assert_eq!((service.now(), service.order()), (10, vec![0]));
}

#[tokio::test(start_paused = true)]
async fn retries_go_in_the_order_taken_and_not_the_order_failed() {
    let service = Service::new();
    let jobs = [job(30).failing(1), job(20).failing(1), job(10).failing(1), job(0)];
    let batch = plan(jobs).map_task(service.work()).settle_bounded(9).retries(1);
    batch.rate_limit(Rate::per_second(3).burst(3)).timer(EXACT).await;
    assert_eq!(service.order(), [0, 1, 2, 0, 1, 2, 3]);
}

#[tokio::test(start_paused = true)]
async fn under_priorities_retries_and_then_new_tasks_go_in_order_of_priority() {
    let service = Service::new();
    let jobs = [job(0), job(0), job(10).failing(1), job(20).failing(1)];
    let batch = plan(jobs).map_task(service.work()).settle_bounded(9).priority_by(|index| index);
    batch.retries(1).rate_limit(Rate::per_second(2).burst(2)).timer(EXACT).await;
    assert_eq!(service.order(), [3, 2, 3, 2, 1, 0]);
}

#[tokio::test(start_paused = true)]
async fn a_task_in_backoff_holds_up_nobody() {
    let service = Service::new();
    let batch = plan([job(0).failing(1), job(0), job(0), job(0)]).map_task(service.work());
    let batch = batch.settle_bounded(9).retries(1).backoff(constant(250));
    batch.rate_limit(every(100)).timer(EXACT).await;
    assert_eq!(service.starts(), [(0, 0), (1, 100), (2, 200), (0, 300), (3, 400)]);
}

#[tokio::test(start_paused = true)]
async fn a_batch_that_waits_is_not_woken_and_drops_its_items_with_itself() {
    let (item, hand) = (std::rc::Rc::new(()), Hand::default());
    let tasks = std::iter::repeat_n(&item, 9).cloned().map_task(|_| ready(failed(1)));
    let batch = tasks.settle_bounded(2).retries(1).limit_per_key(1, Clone::clone);
    let mut batch = Box::pin(batch.rate_limit_per_key(every(100)).timer(EXACT));
    assert!(hand.run(&mut batch).is_pending());
    sleep(ms(99)).await;
    assert!(!hand.was_woken());
    drop(batch);
    assert_eq!(std::rc::Rc::strong_count(&item), 1);
}
