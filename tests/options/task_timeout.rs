use crate::prelude::*;

/// Runs the jobs with endless retries, 30 ms apart.
async fn run<const N: usize>(
    service: &Service,
    jobs: [Job; N],
    timeout: impl Into<Option<Duration>>,
    timer: Timer,
) -> Vec<Outcome> {
    let batch = plan(jobs).map_task(service.work()).settle_bounded(1).retries(FOREVER);
    batch.backoff(constant(30)).task_timeout(ms(1)).task_timeout(timeout.into()).timer(timer).await
}

#[tokio::test(start_paused = true)]
async fn a_running_attempt_is_dropped_and_not_retried() {
    for timer in [EXACT, LAZY] {
        let service = Service::new();
        assert_eq!(run(&service, [job(40).failing(9)], ms(100), timer).await, [TIMED_OUT]);
        assert_eq!((service.times(), service.now(), service.running()), (vec![0, 70], 100, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_in_backoff_settles_with_its_last_error_and_frees_its_slot() {
    let service = Service::new();
    let results = run(&service, [job(10).failing(9), job(10)], ms(65), EXACT).await;
    assert_eq!(results, [failed(2), Ok(1)]);
    assert_eq!(service.starts(), [(0, 0), (0, 40), (1, 65)]);
}

#[tokio::test(start_paused = true)]
async fn each_task_has_the_whole_time_and_a_result_at_the_deadline_wins() {
    let results = run(&Service::new(), [job(50), job(51), job(50)], ms(50), EXACT).await;
    assert_eq!(results, [Ok(0), TIMED_OUT, Ok(2)]);
}

#[tokio::test(start_paused = true)]
async fn no_retry_starts_at_the_deadline_itself() {
    let service = Service::new();
    assert_eq!(run(&service, [job(10).failing(9)], ms(40), EXACT).await, [failed(1)]);
    assert_eq!(service.times(), [0]);
}

#[tokio::test(start_paused = true)]
async fn the_later_timeout_counts_even_if_it_is_none_or_endless() {
    for timeout in [None, Some(Duration::MAX)] {
        assert_eq!(run(&Service::new(), [job(500).failing(2)], timeout, EXACT).await, [Ok(0)]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_timeout_of_zero_allows_one_poll_and_no_retry() {
    let jobs = [job(0), job(1), job(0).failing(1)];
    assert_eq!(run(&Service::new(), jobs, ms(0), UNUSED).await, [Ok(0), TIMED_OUT, failed(1)]);
}

#[tokio::test(start_paused = true)]
async fn the_wait_for_a_first_attempt_does_not_count_but_that_for_a_retry_does() {
    let service = Service::new();
    let batch = plan([job(10), job(10).failing(1), job(10)]).map_task(service.work());
    let batch = batch.settle_bounded(3).retries(1).rate_limit(every(100)).task_timeout(ms(50));
    assert_eq!(batch.timer(EXACT).await, [Ok(0), failed(1), Ok(2)]);
    assert_eq!(service.starts(), [(0, 0), (1, 100), (2, 200)]);
}

#[tokio::test(start_paused = true)]
async fn it_ends_a_retry_that_waits_for_a_permit() {
    let (service, mut permits) = (Service::new(), [0, 1000].into_iter());
    let call = single(|| service.call(job(10).failing(1))).retries(1).task_timeout(ms(50));
    let call = call.with_permit(|| sleep(ms(permits.next().unwrap())));
    assert_eq!((call.timer(EXACT).await, service.now()), (failed(1), 50));
}

#[tokio::test(start_paused = true)]
async fn attempts_time_out_and_are_retried_until_the_task_does() {
    let (service, mut retries) = (Service::new(), 0);
    let call = single(|| service.call(job(99))).retries(9).on_retry(|_| retries += 1);
    assert_eq!(call.attempt_timeout(ms(20)).task_timeout(ms(60)).timer(EXACT).await, TIMED_OUT);
    assert_eq!((service.times(), service.now(), retries), (vec![0, 20, 40], 60, 2));
}

#[test]
fn it_ends_endless_retries_that_never_wait() {
    let (hand, due) = (Hand::default(), futures::channel::oneshot::channel::<()>());
    let (ring, rung) = (due.0, due.1.shared());
    let call = single(|| ready(failed(1))).retries(FOREVER).task_timeout(ms(5));
    let mut call = pin!(call.timer(|_| rung.clone()));
    assert!(hand.poll(&mut call).is_pending());
    ring.send(()).unwrap();
    assert_eq!(hand.run(&mut call), Poll::Ready(failed(1)));
}

#[tokio::test(start_paused = true)]
async fn no_retry_starts_in_a_stream_that_was_left_alone_past_the_deadline() {
    let attempts = &Cell::new(0);
    let tasks = (0..1000).map_task(|_| async move {
        attempts.set(attempts.get() + 1);
        CANCELLED
    });
    let batch = tasks.settle_bounded(1000).retries(5).backoff(constant(1000));
    let mut results = batch.task_timeout(ms(2000)).timer(sleep).into_stream();
    assert!(tokio::time::timeout(ms(10), results.next()).await.is_err());
    sleep(ms(60_000)).await;
    assert_eq!((results.count().await, attempts.get()), (1000, 1000));
}

#[tokio::test(start_paused = true)]
async fn it_counts_for_every_queued_task_with_a_timer_that_begins_at_its_first_poll() {
    let service = Service::new();
    let tasks = (0..3).map_task(|_| ready(failed(1))).settle_bounded(3).retries(1);
    let batch = tasks.limit_per_key(1, |id| *id).rate_limit_per_key(every(1000));
    assert_eq!(batch.task_timeout(ms(10)).timer(LAZY).await, vec![failed(1); 3]);
    assert_eq!(service.now(), 10);
}
