//! Callers that wait, and are no longer polled.

use crate::lab::*;
use futures::StreamExt;
use futures::future::join_all;
use futures::stream::FuturesUnordered;
use futures_settle::{IteratorExt, Rate};
use tokio::join;
use tokio::time::{sleep, timeout};

/// A caller behind those that have stalled, which fails the test if it never starts.
async fn live(lab: &Lab) {
    // This polls it only when it is woken, whatever else the test's task does.
    let mut caller = FuturesUnordered::from_iter([lab.work(&lab.api, 99, 0)]);
    timeout(ms(60_000), caller.next()).await.expect("it is stalled too");
}

#[tokio::test(start_paused = true)]
async fn one_keeps_a_place_and_no_more() {
    let lab = Lab::new(2);
    let running = [0, 1].map(|task| polled_once(lab.work(&lab.api, task, 100)));
    let _stalled = polled_once(lab.work(&lab.api, 2, 0));
    join!(join_all(running), live(&lab), live(&lab));
    assert_eq!((lab.start_times(), lab.running_and_queued()), (vec![0, 0, 100, 100], (0, 1)));
}

#[tokio::test(start_paused = true)]
async fn the_others_start_at_the_end_of_a_hold() {
    let lab = Lab::new(4);
    lab.api.hold_for(ms(1000));
    let _stalled = [0, 1, 2].map(|task| polled_once(lab.work(&lab.api, task, 0)));
    live(&lab).await;
    assert_eq!(lab.starts(), [(99, 1000)]);
}

#[tokio::test(start_paused = true)]
async fn any_number_are_passed_at_once_under_a_rate_and_keep_to_it_when_they_return() {
    let lab = Lab::new(100);
    lab.api.set_rates([Rate::per_second(1)]);
    lab.work(&lab.api, 0, 0).await;
    let stall = |task| polled_once(lab.work(&lab.api, task, 0));
    let ahead = Vec::from_iter((1..50).map(stall));
    let (_, behind) = join!(live(&lab), lab.at(1, async { [stall(50)] }));
    assert_eq!(lab.starts(), [(0, 0), (99, 1040)]);

    lab.at(100_000, join_all(ahead.into_iter().chain(behind))).await;
    assert_eq!(lab.start_times()[2..], Vec::from_iter((100..150).map(|second| second * 1000)));
}

#[tokio::test(start_paused = true)]
async fn faster_rates_reach_those_behind() {
    let lab = Lab::new(4);
    lab.api.set_rates([Rate::per_minute(1)]);
    lab.work(&lab.api, 0, 0).await;
    let _stalled = polled_once(lab.work(&lab.api, 1, 0));
    join!(live(&lab), lab.at(500, async { lab.api.set_rates([Rate::per_second(1)]) }));
    assert_eq!(lab.starts(), [(0, 0), (99, 1040)]);
}

#[tokio::test(start_paused = true)]
async fn places_that_are_freed_outside_any_poll_reach_those_behind() {
    let lab = Lab::new(2);
    lab.api.set_rates([Rate::per_second(2).burst(2)]);
    let running = [0, 1].map(|task| polled_once(lab.work(&lab.api, task, 5000)));
    let _stalled = polled_once(lab.work(&lab.api, 2, 0));
    let leaves = polled_once(lab.work(&lab.api, 3, 0));
    join!(live(&lab), lab.at(100, async { drop((running, leaves)) }));
    assert_eq!(lab.starts()[2], (99, 1040));
}

#[tokio::test(start_paused = true)]
async fn impatient_callers_make_the_probe_that_one_leaves_unmade() {
    let lab = Lab::new(4);
    begin_outage(&lab.api);
    let call = || lab.call(&lab.api, 0, 500, down_until(1000));
    assert_eq!([call().await, call().await], [BUSY, UNAVAILABLE]);
    let _stalled = polled_once(lab.work(&lab.api, 1, 0));
    let outcomes = join_all((10..20).map(|n| lab.at(n * 100, call()))).await;
    assert_eq!(outcomes.last(), Some(&Ok(())));
}

#[tokio::test(start_paused = true)]
async fn one_that_should_make_a_probe_delays_it_by_forty_milliseconds() {
    let lab = Lab::new(4);
    drop(lab.api.acquire(ms(0)).await.unwrap().refused(Some(ms(1000))));
    let _stalled = polled_once(lab.work(&lab.api, 1, 0));
    live(&lab).await;
    assert_eq!(lab.starts(), [(99, 1040)]);
}

#[tokio::test(start_paused = true)]
async fn a_probe_that_has_started_costs_the_others_one_interval_between_probes() {
    for (outage, patience, interval) in
        [(1000, 60_000, 500), (10_000, 60_000, 2500), (100_000, HOUR, 30_000)]
    {
        let lab = Lab::new(4);
        drop(lab.api.acquire(ms(0)).await.unwrap().refused(Some(ms(outage))));
        let _probe = lab.api.acquire(ms(patience)).await;
        assert_eq!(lab.call(&lab.api, 0, patience, |_| Ok(())).await, Ok(()));
        assert_eq!(lab.start_times(), [outage + interval]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_refund_or_a_costly_head_that_leaves_reaches_those_behind() {
    for is_refund in [true, false] {
        let lab = Lab::new(8);
        lab.api.set_cost_rates([Rate::per_minute(10).burst(10)]);
        let _running = lab.api.with_cost(5).acquire(ms(0)).await;
        let mut costly = Some(polled_once(lab.api.with_cost(6).acquire(ms(0))));
        let _stalled = polled_once(lab.work(&lab.api, 1, 0));
        let opens = async { if is_refund { lab.api.refund(5) } else { costly = None } };
        join!(live(&lab), lab.at(500, opens));
        assert!(matches!(lab.starts()[..], [(99, 500..=540)]), "{:?}", lab.starts());
    }
}

#[tokio::test(start_paused = true)]
async fn those_behind_start_at_the_end_of_a_hold_that_was_made_longer() {
    let lab = Lab::new(32);
    lab.api.hold_for(ms(1000));
    let stall = |task| polled_once(lab.work(&lab.api, task, 0));
    let _ahead = Vec::from_iter((0..10).map(stall));
    let behind = lab.at(500, async {
        let behind = Vec::from_iter((10..20).map(stall));
        lab.api.hold_for(ms(2000));
        behind
    });
    let _behind = join!(live(&lab), behind);
    assert_eq!(lab.starts(), [(99, 2500)]);
}

#[tokio::test(start_paused = true)]
async fn the_time_in_which_only_one_waited_is_no_outage() {
    let lab = Lab::new(8);
    begin_outage(&lab.api);
    let _stalled = polled_once(lab.work(&lab.api, 1, 0));
    let call = lab.call(&lab.api, 0, 30_000, down_until(41_000));
    assert_eq!(lab.at(40_000, call).await, Ok(()));
}

#[tokio::test(start_paused = true)]
async fn a_stream_whose_consumer_is_busy_leaves_the_rate_to_others() {
    let lab = Lab::new(16);
    lab.api.set_rates([Rate::per_second(10)]);
    let batch = (0..100).map_task(|task| lab.attempt(task, 0, Ok(()))).settle_bounded(8);
    let mut stream = Box::pin(batch.through(&lab.api).timer(sleep).into_stream());
    stream.next().await;
    join_all((0..3).map(|_| live(&lab))).await;
    assert_eq!(lab.start_times(), [0, 140, 240, 340]);
    assert_eq!(stream.count().await, 99);
}
