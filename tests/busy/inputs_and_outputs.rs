//! Streams in and out, `try_all_bounded` and `single`.

use crate::lab::*;
use futures_settle::single;

#[tokio::test(start_paused = true)]
async fn a_task_that_arrives_during_a_delay_is_held_too() {
    let lab = Lab::new(|a| if a.at == 100 { busy_for(5000) } else { OK });
    let input = stream::iter(0..20).then(|task| sleep(ms(100)).map(move |()| task));
    let batch = input.map_task(|task| lab.call(task)).settle_bounded(8).retries(0);
    let batch = batch.retry_after(Error::delay).wait_out(Error::is_busy, PATIENCE);
    assert_eq!(run(batch.timer(sleep)).await, all_ok(20));
    assert_eq!(lab.attempts()[1].at, 100 + LATENCY + 5000);
}

#[tokio::test(start_paused = true)]
async fn a_refused_task_does_not_wait_for_a_silent_input() {
    let lab = Lab::new(|a| busy_if(a.number <= 3));
    let input = stream::iter(0..1).chain(stream::pending());
    let batch = input.map_task(|task| lab.call(task)).settle_bounded(8).retries(0);
    let results = batch.wait_out(Error::is_busy, PATIENCE).timer(sleep).into_stream();
    let first: Vec<_> = run(results.take(1).map(|settled| settled.result).collect()).await;
    assert!(first == all_ok(1) && lab.now() < 1000, "{first:?} at {}", lab.now());
}

#[tokio::test(start_paused = true)]
async fn a_pause_in_the_input_uses_up_no_patience() {
    let lab = Lab::new(|a| busy_if(a.number <= 3));
    let input = stream::iter(0..3).then(|task| sleep(3 * PATIENCE).map(move |()| task));
    let batch = input.map_task(|task| lab.call(task)).settle_bounded(8).retries(0);
    assert_eq!(run(batch.wait_out(Error::is_busy, PATIENCE).timer(sleep)).await, all_ok(3));
}

#[tokio::test(start_paused = true)]
async fn a_hold_takes_one_task_more_than_it_can_start() {
    let (lab, taken) = (Lab::new(|_| busy_for(YEAR)), Cell::new(0));
    let input = (0..).inspect(|_| taken.set(taken.get() + 1));
    let batch = input.map_task(|task| lab.call(task)).settle_bounded(100).retries(0);
    let batch = batch.retry_after(Error::delay).wait_out(Error::is_busy, PATIENCE).timer(sleep);
    assert!(run(batch.cancel_on(sleep(ms(5000)))).await.stopped);
    assert!(taken.get() <= lab.attempts().len() + 1, "{taken:?}");
}

#[tokio::test(start_paused = true)]
async fn a_stream_yields_answers_during_a_hold() {
    let lab = Lab::new(|a| if a.task == 0 { busy_for(YEAR) } else { OK.after(100) });
    let results = batch!(lab, 20, 8).into_stream().map(|settled| (settled.index, lab.now()));
    let mut first: Vec<_> = run(results.take(3).collect()).await;
    first.sort();
    assert_eq!(first, [(1, 100), (2, 100), (3, 100)]);
}

#[tokio::test(start_paused = true)]
async fn a_consumer_that_is_away_for_longer_than_the_patience_loses_nothing() {
    let lab = Lab::with_capacity(2);
    let results = batch!(lab, 60, 8, ms(1000)).into_stream();
    let results = results.then(|settled| sleep(ms(5000)).map(|()| settled.result));
    let results: Vec<_> = run(results.collect()).await;
    assert_eq!(results.iter().filter(|result| result.is_ok()).count(), 60);
    assert!(lab.attempts().len() > 60);
}

#[tokio::test(start_paused = true)]
async fn a_refused_task_counts_against_the_window_and_goes_on_when_that_is_full() {
    let lab = Lab::new(|a| busy_if(a.task == 0 && a.at < 5000));
    let results = batch!(lab, 50, 4).into_ordered_stream(6).map(|settled| settled.result);
    assert_eq!(run(results.collect::<Vec<_>>()).await, all_ok(50));
    assert_eq!(lab.attempts_in(..5000).iter().map(|attempt| attempt.task).max(), Some(5));
}

#[tokio::test(start_paused = true)]
async fn both_streams_yield_each_task_of_a_dead_server_once() {
    for ordered in [false, true] {
        let lab = Lab::new(|_| BUSY);
        let batch = batch!(lab, 40, 8).backlog(8);
        let results = if ordered { batch.into_ordered_stream(12) } else { batch.into_stream() };
        let mut results: Vec<_> = run(results.map(|s| (s.index, s.result)).collect()).await;
        if !ordered {
            results.sort_by_key(|(index, _)| *index);
        }
        assert_eq!(results, Vec::from_iter((0..40).map(|index| (index, REFUSED))));
        assert!(ms(lab.now()) < 2 * PATIENCE);
    }
}

#[tokio::test(start_paused = true)]
async fn try_all_fails_with_a_refusal_only_when_patience_has_run_out() {
    for (up_from, expected) in [(40_000, Ok(Vec::from_iter(0..99))), (YEAR, Err(Error::Busy(None)))]
    {
        let lab = Lab::new(|a| busy_if(a.at < up_from));
        let batch = (0..99).map_task(|task| lab.call(task)).try_all_bounded(8).retries(0);
        assert_eq!(run(batch.wait_out(Error::is_busy, PATIENCE).timer(sleep)).await, expected);
        assert!(ms(lab.now()) <= PATIENCE + ms(2 * LATENCY));
    }
}

#[tokio::test(start_paused = true)]
async fn try_all_fails_at_once_during_a_hold() {
    let lab = Lab::new(|a| if a.task == 2 { BROKEN.after(500) } else { BUSY });
    let batch = (0..99).map_task(|task| lab.call(task)).try_all_bounded(8).retries(0);
    let result = run(batch.wait_out(Error::is_busy, PATIENCE).timer(sleep)).await;
    assert_eq!((result, lab.now()), (Err(Error::Broken), 500));
}

#[tokio::test(start_paused = true)]
async fn a_single_call_is_waited_for_until_patience_runs_out() {
    for (up_from, expected) in [(50_000, Ok(7)), (YEAR, REFUSED)] {
        let lab = Lab::new(|a| busy_if(a.at < up_from));
        let call = single(|| lab.call(7)).retries(0).wait_out(Error::is_busy, PATIENCE);
        assert_eq!(run(call.timer(sleep)).await, expected);
        assert!(ms(lab.now()) <= PATIENCE + ms(2 * LATENCY) && lab.attempts().len() < 100);
    }
}

#[tokio::test(start_paused = true)]
async fn it_needs_no_retries_after_single_or_map_task() {
    let script = |a: Attempt| if a.number <= 3 { BUSY } else { [OK, BROKEN][a.task % 2].clone() };
    let lab = Lab::new(script);
    let call = single(|| lab.call(0)).wait_out(Error::is_busy, PATIENCE);
    assert_eq!((run(call.timer(sleep)).await, lab.attempts().len()), (Ok(0), 4));

    let expected = (vec![Ok(0), Err(Error::Broken)], 8);
    let lab = Lab::new(script);
    let batch = (0..2).map_task(|task| lab.call(task)).settle_bounded(8);
    let results = run(batch.wait_out(Error::is_busy, PATIENCE).timer(sleep)).await;
    assert_eq!((results, lab.attempts().len()), expected);

    let lab = Lab::new(script);
    let batch = stream::iter(0..2).map_task(|task| lab.call(task)).settle_bounded(8);
    let results = run(batch.wait_out(Error::is_busy, PATIENCE).timer(sleep)).await;
    assert_eq!((results, lab.attempts().len()), expected);
}

#[tokio::test(start_paused = true)]
async fn a_slow_consumer_costs_no_task() {
    // Like a request, it needs a poll for each of its steps.
    let call = async |task| {
        for _ in 0..4 {
            sleep(ms(10)).await;
        }
        Outcome::Ok(task)
    };
    for (limit, is_ordered) in [1, 8, 100].into_iter().flat_map(|n| [(n, false), (n, true)]) {
        // Staggered, so that most attempts are halfway when a result comes.
        let tasks = || arriving((0..300).map(|task| task * 3)).map_task(call);
        macro_rules! check {
            ($batch:expr) => {
                let batch = $batch.attempt_timeout(ms(1000)).timer(sleep);
                let results =
                    if is_ordered { batch.into_ordered_stream(limit) } else { batch.into_stream() };
                let results = results.then(|settled| sleep(ms(2000)).map(|()| settled.result));
                let results: Vec<_> = run(results.collect()).await;
                let served = results.iter().filter(|result| result.is_ok()).count();
                assert_eq!(served, 300, "at limit {limit}, ordered: {is_ordered}");
            };
        }
        check!(tasks().settle_bounded(limit));
        check!(tasks().settle_bounded(limit).wait_out(Error::is_busy, PATIENCE));
    }
}
