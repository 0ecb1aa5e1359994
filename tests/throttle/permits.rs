//! `acquire` and its permit, `with_max_wait`, `resume`, `set_target_latency` and `status`.

use crate::lab::*;
use futures::FutureExt;
use futures::future::join_all;
use futures_settle::{Interrupted, Throttle, ThrottlePermit, single};
use tokio::join;
use tokio::time::sleep;

const UNAVAILABLE_TURN: Result<(), Interrupted> = Err(Interrupted::Unavailable);

fn permit(api: &Throttle) -> ThrottlePermit {
    api.acquire(ms(HOUR)).now_or_never().expect("it has to wait").unwrap()
}

/// How the wait for a permit ends, and when.
async fn turn(lab: &Lab, handle: &Throttle) -> (Result<(), Interrupted>, u64) {
    (handle.acquire(ms(HOUR)).await.map(drop), lab.now())
}

#[tokio::test(start_paused = true)]
async fn an_answered_permit_keeps_its_place_until_it_is_dropped() {
    let lab = Lab::new(1);
    let mut first = permit(&lab.api);
    first.answered();
    first.answered();
    let (next, ()) = join!(turn(&lab, &lab.api), lab.at(700, async { drop(first) }));
    assert_eq!((next, lab.running_and_queued()), ((Ok(()), 700), (0, 0)));
}

#[tokio::test(start_paused = true)]
async fn a_refusal_is_reported_and_frees_the_place_though_its_future_is_never_polled() {
    let lab = Lab::new(1);
    let _next = permit(&lab.api).refused(Some(ms(3000)));
    let status = lab.api.status();
    assert_eq!((status.running, status.queued, status.held_for), (0, 0, Some(ms(3000))));
    assert_eq!(turn(&lab, &lab.api).await, (Ok(()), 3000));
}

#[tokio::test(start_paused = true)]
async fn a_permit_may_be_refused_after_it_was_answered() {
    let lab = Lab::new(1);
    let mut first = permit(&lab.api);
    first.answered();
    let next = first.refused(Some(ms(3000))).await.unwrap();
    assert_eq!((lab.now(), lab.running_and_queued()), (3000, (1, 0)));
    drop(next);
    assert_eq!(lab.running_and_queued(), (0, 0));
}

#[tokio::test(start_paused = true)]
async fn permits_come_when_the_attempts_of_a_call_would() {
    let through = Lab::new(4);
    assert_eq!(through.call(&through.api, 0, 5000, |_| BUSY).await, BUSY);

    let lab = Lab::new(4);
    let mut next = lab.api.acquire(ms(5000)).await;
    while let Ok(permit) = next {
        lab.attempt(0, 10, Ok(())).await.unwrap();
        next = permit.refused(None).await;
    }
    assert_eq!((next.map(drop), lab.starts()), (UNAVAILABLE_TURN, through.starts()));
}

#[tokio::test(start_paused = true)]
async fn only_an_answered_permit_ends_an_outage() {
    let lab = Lab::new(4);
    drop(permit(&lab.api).refused(Some(ms(1000))).await);
    assert_eq!(lab.api.status().refused_for, Some(ms(1000)));
    lab.api.acquire(ms(HOUR)).await.unwrap().answered();
    assert_eq!(lab.api.status().refused_for, None);
}

#[tokio::test(start_paused = true)]
async fn a_future_that_is_dropped_at_any_point_passes_its_place_on() {
    for (is_polled, is_woken) in [(false, false), (true, false), (true, true)] {
        let lab = Lab::new(1);
        let (holder, mut leaves) = (permit(&lab.api), Box::pin(lab.api.acquire(ms(HOUR))));
        assert!(!is_polled || leaves.as_mut().now_or_never().is_none());
        let drops =
            async { if is_woken { drop((holder, leaves)) } else { drop((leaves, holder)) } };
        assert_eq!(join!(turn(&lab, &lab.api), lab.at(50, drops)).0, (Ok(()), 50));
        assert_eq!(lab.running_and_queued(), (0, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_permit_and_its_future_outlive_every_handle() {
    let future = Lab::new(1).api.acquire(ms(HOUR));
    let began = tokio::time::Instant::now();
    let next = tokio::spawn(async { future.await?.refused(Some(ms(500))).await });
    assert!(next.await.unwrap().is_ok() && began.elapsed() == ms(500));
}

#[tokio::test(start_paused = true)]
async fn a_bounded_wait_ends_on_time_wherever_it_is_in_the_queue() {
    let lab = Lab::new(1);
    let holder = permit(&lab.api);
    let waiter = async |wait| turn(&lab, &lab.api.with_max_wait(ms(wait))).await;
    let waiters = join_all([900, 300, 0, 100].map(waiter));
    let (ends, ()) = join!(waiters, lab.at(500, async { drop(holder) }));
    assert_eq!(ends[0], (Ok(()), 500));
    assert_eq!(ends[1..], [300, 0, 100].map(|time| (UNAVAILABLE_TURN, time)));
    assert_eq!(waiter(0).await, (Ok(()), 500));
}

#[tokio::test(start_paused = true)]
async fn a_longer_hold_or_delay_ends_a_bounded_wait_at_once() {
    for is_hold in [true, false] {
        let lab = Lab::new(1);
        let holder = permit(&lab.api);
        let shut = async {
            lab.api.hold_for(ms(if is_hold { 1000 } else { 0 }));
            drop(holder.refused((!is_hold).then(|| ms(1000))));
        };
        let waiter = async |wait| turn(&lab, &lab.api.with_max_wait(ms(wait))).await;
        let (ends, ()) = join!(join_all([1100, 1099].map(waiter)), lab.at(100, shut));
        assert_eq!(ends, [(Ok(()), 1100), (UNAVAILABLE_TURN, 100)]);
    }
}

#[tokio::test(start_paused = true)]
async fn each_attempt_has_its_own_bounded_wait_and_the_task_keeps_its_last_error() {
    let lab = Lab::new(1);
    let hurried = lab.api.with_max_wait(ms(300));
    let reply = |now| Err(Error::Busy(Some(if now < 500 { 250 } else { 301 })));
    assert_eq!(lab.call(&hurried, 0, HOUR, reply).await, reply(500));
    assert_eq!((lab.start_times(), lab.now()), (vec![0, 260, 520], 530));
    lab.api.hold_for(ms(301));
    let plain = single(|| lab.attempt(1, 0, Ok(()))).through(&hurried).timer(sleep);
    assert_eq!((plain.await, lab.now()), (UNAVAILABLE, 530));
}

#[tokio::test(start_paused = true)]
async fn resume_ends_a_hold_a_delay_and_an_outage() {
    let lab = Lab::new(4);
    drop(permit(&lab.api).refused(Some(ms(60_000))));
    lab.api.hold_for(std::time::Duration::MAX);
    let callers = join_all((0..4).map(|task| lab.work(&lab.api, task, 100)));
    join!(callers, lab.at(500, async { lab.api.resume() }));
    assert_eq!(lab.start_times(), [500; 4]);
    assert_eq!((lab.api.status().held_for, lab.api.status().refused_for), (None, None));
}

#[tokio::test(start_paused = true)]
async fn held_for_counts_down_the_longer_of_a_hold_and_a_delay() {
    let lab = Lab::new(4);
    drop(permit(&lab.api).refused(Some(ms(2000))));
    lab.api.hold_for(ms(1000));
    assert_eq!(lab.at(500, async { lab.api.status().held_for }).await, Some(ms(1500)));
    lab.api.hold_for(ms(2500));
    assert_eq!(lab.at(2999, async { lab.api.status().held_for }).await, Some(ms(1)));
    assert_eq!(lab.at(3000, async { lab.api.status().held_for }).await, None);
}

#[tokio::test(start_paused = true)]
async fn a_target_latency_starts_low_and_rises_no_further_than_the_limit() {
    let lab = Lab::new(20);
    lab.api.set_target_latency(ms(200));
    join_all((0..200).map(|task| lab.work(&lab.api, task, 100 + task as u64 % 7))).await;
    let starts = Vec::from_iter(lab.start_times().into_iter().map(|time| (time, 1)));
    assert_eq!((busiest(&starts[..4], 1), starts[4].0), (4, 100));
    assert_eq!((busiest(&starts, 100), lab.api.status().limit), (20, 20));
}

#[tokio::test(start_paused = true)]
async fn a_slow_permit_that_is_dropped_lowers_the_limit_and_a_slow_body_does_not() {
    for (is_answered, limit) in [(false, 2), (true, 4)] {
        let lab = Lab::new(20);
        lab.api.set_target_latency(ms(200));
        let mut slow = permit(&lab.api);
        if is_answered {
            slow.answered();
        }
        lab.at(1000, async { drop(slow) }).await;
        // A new target keeps the limit that was found.
        lab.api.set_target_latency(ms(300));
        assert_eq!(lab.api.status().limit, limit);
    }
}

#[tokio::test(start_paused = true)]
async fn turning_the_target_latency_off_reaches_those_that_wait() {
    let lab = Lab::new(6);
    lab.api.set_target_latency(ms(200));
    let callers = join_all((0..7).map(|task| lab.work(&lab.api, task, 100)));
    join!(callers, lab.at(50, async { lab.api.set_target_latency(None) }));
    assert_eq!(lab.start_times(), [0, 0, 0, 0, 50, 50, 100]);
}
