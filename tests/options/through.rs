//! `through` and `through_by` beside the batch's other options.

use crate::prelude::*;
use futures_settle::Throttle;
use tokio::time::Instant;

const UNAVAILABLE: Outcome = Err(TaskError::Interrupted(Interrupted::Unavailable));

fn throttle(limit: usize) -> Throttle {
    Throttle::with_clock(limit, Instant::now, sleep)
}

fn is_busy(error: &Error) -> bool {
    matches!(error, TaskError::Failed(_))
}

#[track_caller]
fn assert_idle(throttle: &Throttle) {
    assert_eq!((throttle.status().running, throttle.status().queued), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_backoff_frees_the_place_and_the_retry_waits_for_a_turn() {
    let (service, api) = (Service::new(), &throttle(1));
    let batch = plan([job(10).failing(1), job(50)]).map_task(service.work()).settle_bounded(2);
    let results = batch.retries(1).backoff(constant(20)).through(api).timer(EXACT).await;
    assert_eq!((results, service.starts()), (vec![Ok(0), Ok(1)], vec![(0, 0), (1, 10), (0, 60)]));
}

#[tokio::test(start_paused = true)]
async fn a_handle_is_worked_out_once_for_each_task() {
    let (service, api, asked) = (Service::new(), &throttle(1), &Cell::new(0));
    let batch = plan([job(1).failing(2); 2]).map_task(service.work()).settle_bounded(2).retries(2);
    let results = batch.through_by(|_| (bump(asked), api.clone()).1).await;
    assert_eq!((results, asked.get()), (vec![Ok(0), Ok(1)], 2));
}

#[tokio::test(start_paused = true)]
async fn keys_keep_a_held_host_from_filling_the_batch() {
    let (service, held, free) = (Service::new(), &throttle(9), &throttle(9));
    held.hold_for(ms(1000));
    let jobs = plan([job(10), job(10), job(10), job(10).on('b')]);
    let batch = jobs.map_task(service.work()).settle_bounded(2).limit_per_key(1, key_of);
    batch.through_by(|job| if job.key == 'a' { held } else { free }.clone()).await;
    assert_eq!(service.starts(), [(3, 0), (0, 1000), (1, 1010), (2, 1020)]);
}

#[tokio::test(start_paused = true)]
async fn a_task_timeout_ends_the_wait_with_the_last_error_if_there_is_one() {
    for timeout in [0, 100] {
        let (service, api) = (Service::new(), &throttle(9));
        api.set_rates([every(1000)]);
        let batch = plan([job(0).failing(1), job(0)]).map_task(service.work()).settle_bounded(2);
        let batch = batch.retries(1).task_timeout(ms(timeout)).through(api).timer(EXACT);
        let settled = batch.into_ordered_stream(2).map(|it| (it.result, it.attempts, it.cut_short));
        assert_eq!(
            settled.collect::<Vec<_>>().await,
            [(failed(1), 1, false), (TIMED_OUT, 0, false)]
        );
        assert_eq!(service.now(), timeout);
        assert_idle(api);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stop_or_a_cancel_ends_the_wait() {
    for (stop_at, cancel_at, first) in [(50, 9999, failed(1)), (9999, 50, CANCELLED)] {
        let (service, api) = (Service::new(), &throttle(9));
        api.set_rates([every(1000)]);
        let batch = plan([job(0).failing(1); 3]).map_task(service.work()).settle_bounded(2);
        let batch = batch.retries(1).through(api).stop_on(sleep(ms(stop_at)));
        let partial = batch.cancel_on(sleep(ms(cancel_at))).await;
        assert_eq!((partial.results, partial.cut_short), (vec![first, CANCELLED], vec![0, 1]));
        assert_eq!(service.now(), 50);
        assert_idle(api);
    }
}

#[tokio::test(start_paused = true)]
async fn tasks_that_give_up_are_cut_short() {
    let (service, api) = (Service::new(), &throttle(1));
    let batch = plan([job(1).failing(FOREVER); 9]).map_task(service.work()).settle_bounded(4);
    let batch = batch.wait_out(is_busy, ms(1000)).through(api).timer(EXACT);
    let settled: Vec<_> = batch.into_stream().collect().await;
    assert!(settled.iter().all(|task| task.cut_short));
    assert_eq!(settled[0].result, failed(settled[0].attempts));
    assert!(settled[4..].iter().all(|task| task.result == UNAVAILABLE && task.attempts == 0));
}

#[tokio::test(start_paused = true)]
async fn only_what_the_server_said_ends_an_outage() {
    let answers = async |waits_out: bool, outcome: Option<Outcome>| {
        let api = &throttle(1);
        let refused = single(|| ready(failed(1))).retries(0).wait_out(is_busy, Duration::ZERO);
        assert!(refused.through(api).timer(EXACT).await.is_err());
        assert!(api.status().refused_for.is_some());

        let call =
            || outcome.clone().map_or(pending().left_future(), |it| ready(it).right_future());
        let call = single(call).retries(0).attempt_timeout(ms(10));
        let call = call.wait_out(is_busy, waits_out.then_some(ms(60_000)));
        call.through(api).timer(EXACT).await.ok();
        assert_idle(api);
        api.status().refused_for.is_none()
    };
    for waits_out in [false, true] {
        assert!(answers(waits_out, Some(Ok(0))).await);
        assert_eq!(answers(waits_out, Some(CANCELLED)).await, waits_out);
        assert!(!answers(waits_out, None).await);
    }
}

#[tokio::test(start_paused = true)]
async fn on_retry_can_tell_a_refusal_from_a_failure() {
    for is_shared in [false, true] {
        let (service, seen) = (Service::new(), &RefCell::new(Vec::new()));
        let call = single(|| service.call(job(1).failing(2))).retries(1).backoff(constant(5));
        let call = call.wait_out(|error| *error == TaskError::Failed(1), ms(1000));
        let call = call.retry_after(|error| (*error == TaskError::Failed(1)).then_some(ms(70)));
        let call = call.on_retry(|it| seen.borrow_mut().push((it.refused, it.delay))).timer(EXACT);
        let result = if is_shared { call.through(&throttle(1)).await } else { call.await };
        assert_eq!((result, seen.take()), (Ok(0), vec![(true, ms(70)), (false, ms(5))]));
    }
}

#[tokio::test(start_paused = true)]
async fn it_is_send_over_a_borrowing_iterator_and_outlives_the_borrow() {
    let spawned = tokio::spawn(async {
        let words = [String::from("a"), String::from("bc")];
        let lengths = || words.iter().map_task(|word| async { Outcome::Ok(word.len()) });
        let shared = lengths().try_all_bounded(2).retries(1).through(&throttle(1));
        let own = lengths().try_all_bounded(2).through_by(|word| throttle(word.len()));
        tokio::join!(shared, own)
    });
    assert_eq!(spawned.await.unwrap(), (Ok(vec![1, 2]), Ok(vec![1, 2])));
}
