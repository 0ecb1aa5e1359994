//! Probes, patience and giving up.

use crate::lab::*;
use futures::FutureExt;
use futures::future::join_all;
use futures_settle::{IteratorExt, Rate, single};
use std::cell::Cell;
use tokio::join;
use tokio::time::{sleep, timeout};

#[tokio::test(start_paused = true)]
async fn each_caller_gives_up_one_probe_after_its_own_patience() {
    let lab = Lab::new(8);
    begin_outage(&lab.api);
    let caller = async |patience| (lab.call(&lab.api, 0, patience, |_| BUSY).await, lab.now());
    let ends = join_all([90_000, 2000, 20_000].map(caller)).await;
    // The last probe takes 10 ms.
    assert_eq!(ends, [(BUSY, 90_010), (BUSY, 2010), (BUSY, 20_010)]);
}

#[tokio::test(start_paused = true)]
async fn it_takes_four_different_tasks_to_make_an_outage() {
    for tasks in [1, 3, 4] {
        let lab = Lab::new(8);
        let refused = join_all((0..tasks).map(|task| lab.call(&lab.api, task, 60_000, |_| BUSY)));
        let hurried = lab.api.with_max_wait(ms(0));
        let newcomer = |task| lab.at(20_000, lab.call(&hurried, task, 2000, |_| Ok(())));
        let (_, first, second) = join!(refused, newcomer(8), newcomer(9));
        // In an outage only one of them starts, as a probe.
        let started = [first, second].iter().filter(|outcome| outcome.is_ok()).count();
        assert_eq!(started, if tasks < 4 { 2 } else { 1 });
    }
}

#[tokio::test(start_paused = true)]
async fn a_lone_task_is_resent_at_once_and_then_backs_off_until_its_patience_is_spent() {
    let lab = Lab::new(8);
    assert_eq!(lab.call(&lab.api, 0, 5000, |_| BUSY).await, BUSY);
    let times = lab.start_times();
    let waits = Vec::from_iter(times.windows(2).map(|pair| pair[1] - pair[0] - 10));
    assert!(waits[0] == 0 && (37..=50).contains(&waits[1]), "{waits:?}");
    assert!((375..=500).contains(waits.iter().max().unwrap()), "{waits:?}");
    assert_eq!(times.last(), Some(&5010));
}

#[tokio::test(start_paused = true)]
async fn the_last_probe_of_a_patience_can_end_the_outage_for_all() {
    let lab = Lab::new(8);
    begin_outage(&lab.api);
    let caller = |patience| lab.call(&lab.api, 0, patience, down_until(200_000));
    assert_eq!(join_all([HOUR, 200_000].map(caller)).await, [Ok(()), Ok(())]);
    assert!(lab.now() <= 200_050, "{} ms", lab.now());
    assert!(!lab.start_times().iter().any(|time| (150_001..200_000).contains(time)));
}

#[tokio::test(start_paused = true)]
async fn probes_go_one_at_a_time_and_at_most_thirty_seconds_apart() {
    let lab = Lab::new(4);
    let callers = (0..50).map(|task| lab.call(&lab.api, task, 24 * HOUR, down_until(HOUR)));
    assert!(join_all(callers).await.iter().all(Result::is_ok));
    let probes =
        Vec::from_iter(lab.start_times().into_iter().filter(|at| (100..HOUR).contains(at)));
    assert!(probes.windows(2).all(|pair| (10..=30_010).contains(&(pair[1] - pair[0]))));
    assert!((120..200).contains(&probes.len()), "{} probes", probes.len());
}

#[tokio::test(start_paused = true)]
async fn once_a_patience_has_run_out_its_callers_fail_at_once_or_make_a_probe() {
    let lab = Lab::new(8);
    begin_outage(&lab.api);
    let call = || lab.call(&lab.api, 0, 2000, down_until(8000));
    assert_eq!(call().await, BUSY);
    assert_eq!((call().await, lab.now()), (UNAVAILABLE, 2010));
    assert_eq!((lab.at(5000, call()).await, lab.now()), (BUSY, 5010));
    assert_eq!((call().await, lab.api.status().refused_for), (UNAVAILABLE, Some(ms(5010))));
    assert_eq!((lab.at(8000, call()).await, lab.api.status().refused_for), (Ok(()), None));
}

#[tokio::test(start_paused = true)]
async fn a_delay_ends_the_wait_of_just_those_whose_patience_it_outlasts() {
    let lab = Lab::new(1);
    let server = |now| if now == 0 { Err(Error::Busy(Some(5000))) } else { Ok(()) };
    let caller = async |patience| (lab.call(&lab.api, 0, patience, server).await, lab.now());
    let ends = join_all([6000, 4999, 5000].map(caller)).await;
    assert_eq!((&ends[1], lab.start_times()[1]), (&(UNAVAILABLE, 10), 5010));
    assert!(ends[0].0.is_ok() && ends[2].0.is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_delay_binds_though_an_earlier_attempt_is_answered_after_it() {
    let lab = Lab::new(8);
    let refused = lab.call(&lab.api, 1, 1000, |_| Err(Error::Busy(Some(5000))));
    assert!(join!(lab.work(&lab.api, 0, 100), refused).1.is_err());
    assert_eq!(lab.api.status().refused_for, None);
    assert_eq!(lab.call(&lab.api, 2, 1000, |_| Ok(())).await, UNAVAILABLE);
    lab.work(&lab.api, 3, 0).await;
    assert_eq!(lab.starts().last(), Some(&(3, 5010)));
}

#[tokio::test(start_paused = true)]
async fn a_hold_uses_up_no_patience() {
    for begins in [5, 1000] {
        let lab = Lab::new(8);
        begin_outage(&lab.api);
        let hold = lab.at(begins, async { lab.api.hold_for(ms(100_000)) });
        assert_eq!(join!(lab.call(&lab.api, 0, 2000, |_| BUSY), hold).0, BUSY);
        assert_eq!(lab.now(), 102_010);
    }
}

#[tokio::test(start_paused = true)]
async fn an_outage_is_forgotten_ten_seconds_after_a_probe_was_due() {
    let lab = Lab::new(8);
    assert!(lab.call(&lab.api, 0, 2000, |_| Err(Error::Busy(Some(100_000)))).await.is_err());
    assert!(lab.at(110_009, async { lab.api.status().refused_for }).await.is_some());
    assert!(lab.at(110_010, async { lab.api.status().refused_for }).await.is_none());
    assert_eq!(lab.call(&lab.api, 0, 2000, down_until(111_000)).await, Ok(()));
}

#[tokio::test(start_paused = true)]
async fn an_outage_is_not_forgotten_while_a_probe_waits_for_a_rate() {
    let lab = Lab::new(8);
    begin_outage(&lab.api);
    lab.api.set_rates([Rate::new(1, ms(300_000))]);
    assert_eq!(lab.call(&lab.api, 0, 500_000, down_until(HOUR)).await, BUSY);
    assert_eq!(lab.start_times(), [50, 300_050, 600_050]);
}

#[tokio::test(start_paused = true)]
async fn without_wait_out_an_error_tells_nothing_and_a_success_is_an_answer() {
    let lab = Lab::new(8);
    let plain = |outcome: Outcome| {
        let lab = &lab;
        single(move || lab.attempt(1, 10, outcome.clone())).through(&lab.api).timer(sleep)
    };
    assert_eq!((plain(BUSY).await, lab.api.status().refused_for), (BUSY, None));
    assert_eq!(lab.call(&lab.api, 0, 2000, |_| BUSY).await, BUSY);
    assert!(plain(Err(Error::NotFound)).await.is_err() && lab.api.status().refused_for.is_some());
    assert_eq!((plain(Ok(())).await, lab.api.status().refused_for), (Ok(()), None));
}

#[tokio::test(start_paused = true)]
async fn a_probe_that_is_dropped_is_followed_by_another() {
    let lab = Lab::new(8);
    assert!(lab.call(&lab.api, 0, 10, |_| Err(Error::Busy(Some(1000)))).await.is_err());
    let dropped = lab.at(1010, async { timeout(ms(500), lab.work(&lab.api, 1, HOUR)).await });
    assert!(join!(dropped, lab.at(1100, lab.work(&lab.api, 2, 0))).0.is_err());
    assert_eq!(lab.starts(), [(0, 0), (1, 1010), (2, 1510)]);
}

#[tokio::test(start_paused = true)]
async fn a_probe_that_hangs_is_followed_by_another() {
    let lab = Lab::new(8);
    assert!(lab.call(&lab.api, 0, 10, |_| Err(Error::Busy(Some(1000)))).await.is_err());
    let next = async { (lab.call(&lab.api, 2, HOUR, |_| Ok(())).await, lab.now() < 30_000) };
    assert_eq!(join!(lab.work(&lab.api, 1, HOUR), next).1, (Ok(()), true));
}

#[tokio::test(start_paused = true)]
async fn an_urgent_task_that_is_always_refused_settles_and_costs_no_other() {
    for others_at_once in [1, 3, 16] {
        let lab = Lab::new(8);
        let has_settled = Cell::new(false);
        let others = (1..).take_while(|_| !has_settled.get());
        let others = others.map_task(|task| lab.call(&lab.api, task, 2000, |_| Ok(())));
        let urgent = lab.api.with_priority(1);
        let bad = lab.call(&urgent, 0, HOUR, |_| BUSY).inspect(|_| has_settled.set(true));
        let (others, bad) = join!(others.try_all_bounded(others_at_once).into_future(), bad);
        assert!(others.is_ok() && bad == BUSY && lab.now() < 60_000, "{} ms", lab.now());
        let attempts = lab.starts().iter().filter(|(task, _)| *task == 0).count();
        assert!((8..=16).contains(&attempts), "{attempts} attempts");
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_refuses_every_nth_request_picks_on_no_task() {
    for (nth, at_once) in (2..7).flat_map(|nth| [2, 3, 16].map(|at_once| (nth, at_once))) {
        let lab = Lab::new(at_once);
        let server = |_| if lab.starts().len() % nth == 0 { BUSY } else { Ok(()) };
        let callers = (0..300).map_task(|task| lab.call(&lab.api, task, 60_000, server));
        assert!(callers.try_all_bounded(16).await.is_ok(), "every {nth}th, {at_once} at once");
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_that_is_always_refused_does_not_make_all_the_probes() {
    let lab = Lab::new(8);
    let urgent = lab.api.with_priority(1);
    let good = async { (lab.call(&lab.api, 1, 60_000, down_until(1000)).await, lab.now() < 5000) };
    assert_eq!(join!(lab.call(&urgent, 0, 60_000, |_| BUSY), good), (BUSY, (Ok(()), true)));
}
