use crate::support::*;

#[tokio::test(start_paused = true)]
async fn each_attempt_gets_the_whole_timeout_and_waits_do_not_count() {
    let (lab, mut errors) = (Lab::new(), Vec::new());
    let batch = lab.tasks([(500, 0), (40, 1)]).settle_bounded(1).retries(1).attempt_timeout(ms(50));
    let batch = batch.backoff(Backoff::constant(ms(100))).timer(sleep).retry_if(|error| {
        errors.push(Err(error.clone()));
        true
    });
    assert_eq!(batch.await, [TIMED_OUT, Ok(1)]);
    assert_eq!(errors, [TIMED_OUT, failed(1)]);
    assert_eq!(lab.starts(), [(0, 0), (0, 150), (1, 200), (1, 340)]);
    assert_eq!(lab.most_running.get(), 1);
    lab.assert_all_dropped();
}

#[tokio::test(start_paused = true)]
async fn a_result_that_is_ready_at_the_deadline_wins() {
    let lab = Lab::new();
    let batch =
        lab.tasks([(50, 0); 1000]).try_all_bounded(1000).attempt_timeout(ms(50)).timer(sleep);
    assert_eq!(batch.await.map(|all| all.len()), Ok(1000));
}

#[tokio::test(start_paused = true)]
async fn a_timeout_of_zero_allows_one_poll_and_needs_no_sleep() {
    let lab = Lab::new();
    let batch = lab.tasks([(0, 0), (1, 0)]).settle_bounded(2).attempt_timeout(Duration::ZERO);
    let results =
        batch.timer(|_| -> std::future::Pending<()> { panic!("it slept") }).now_or_never();
    assert_eq!((results.unwrap(), lab.polls.get()), (vec![Ok(0), TIMED_OUT], 2));
}

#[tokio::test(start_paused = true)]
async fn the_later_timeout_counts_even_if_it_is_none_or_endless() {
    for (later, outcome) in [(None, Ok(0)), (Some(Duration::MAX), Ok(0)), (Some(ms(60)), TIMED_OUT)]
    {
        let lab = Lab::new();
        let batch =
            lab.tasks([(90, 0)]).settle_bounded(1).attempt_timeout(ms(5)).attempt_timeout(later);
        assert_eq!(batch.retries(0).backoff(None).timer(sleep).await, [outcome]);
        assert!(lab.now() >= 60);
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_consumer_costs_no_task_and_saves_none_that_hangs() {
    let two_more_steps = |id| async move {
        for _ in 0..if id == 0 { 1 } else { 3 } {
            sleep(ms(if id == 8 { 100_000 } else { 10 })).await;
        }
        Outcome::Ok(id)
    };
    let batch = (0..9).map(two_more_steps).settle_bounded(9).attempt_timeout(ms(50)).timer(sleep);
    let slowly = batch.into_ordered_stream(9).then(|task| sleep(ms(100)).map(|()| task.result));
    let results: Vec<_> = slowly.collect().await;
    assert_eq!(results, Vec::from_iter((0..8).map(Ok).chain([TIMED_OUT])));
}
