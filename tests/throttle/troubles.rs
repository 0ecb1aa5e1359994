//! Handlers that keep coming while a server is in trouble, and what the throttle makes of it later.

use crate::lab::*;
use crate::support::live::*;
use futures::future::join_all;
use futures_settle::{IteratorExt, Throttle, single};
use tokio::join;
use tokio::time::{sleep, timeout};

const DAY: u64 = 24 * HOUR;

async fn call(server: &LiveServer, api: &Throttle, task: usize, patience: u64) -> bool {
    let attempt = || async { server.request(task).await.or(BUSY) };
    let call = single(attempt).retries(0).wait_out(Error::is_busy, ms(patience));
    call.through(api).timer(sleep).await.is_ok()
}

/// Calls with a patience of 2 s, which are dropped after 3 s.
async fn handlers(server: &LiveServer, api: &Throttle, times: &[u64]) -> Calls {
    let handler = async |task| timeout(ms(3000), call(server, api, task, 2000)).await == Ok(true);
    server.receive(times, handler).await
}

/// How long so many patient calls take, if they all come now. None may fail.
async fn crowd(server: &LiveServer, api: &Throttle, calls: usize) -> u64 {
    let began = server.now();
    let successes = join_all((0..calls).map(|task| call(server, api, task, 30_000))).await;
    assert_eq!(successes, vec![true; calls]);
    server.now() - began
}

#[tokio::test(start_paused = true)]
async fn handlers_get_what_a_limit_allows_and_are_well_soon_after_it_is_lifted() {
    for seed in 0..3 {
        let server = LiveServer::new([(0..60_000, Trouble::PerSecond(5))], seed);
        let times = random_times(20.0, 0..150_000, seed);
        let calls = handlers(&server, &seeded_throttle(64, seed), &times).await;
        let served = calls.successes_a_second(&(0..60_000));
        assert!(served >= 4.0 && calls.last_hurt() <= 90_000, "{served}, {}", calls.last_hurt());
    }
}

#[tokio::test(start_paused = true)]
async fn handlers_are_well_within_a_tenth_of_an_outage_after_it() {
    for seed in 0..3 {
        let server = LiveServer::new([(5000..70_000, Trouble::Down)], seed);
        let times = random_times(20.0, 0..100_000, seed);
        let calls = handlers(&server, &seeded_throttle(64, seed), &times).await;
        assert!((69_000..77_000).contains(&calls.last_hurt()), "{}", calls.last_hurt());
        let requests = server.requests_in(&(5000..70_000));
        assert!(requests <= 65, "{requests} requests");
    }
}

#[tokio::test(start_paused = true)]
async fn bad_requests_cost_no_healthy_handler() {
    for seed in 0..3 {
        let server = LiveServer::new([(0..HOUR, Trouble::BadTasks(20))], seed);
        let times = &random_times(10.0, 0..HOUR, seed)[..1000];
        assert_eq!(handlers(&server, &seeded_throttle(64, seed), times).await.failed(), 50);
    }
}

#[tokio::test(start_paused = true)]
async fn a_patient_bad_request_does_not_make_the_server_look_down() {
    let (server, api) = (LiveServer::new([], 0), seeded_throttle(64, 0));
    let lab = Lab::on(api.clone());
    let times = Vec::from_iter((1..200).map(|n| n * 2500));
    let (bad, calls) = join!(lab.call(&api, 0, 600_000, |_| BUSY), handlers(&server, &api, &times));
    assert_eq!((bad, calls.last_hurt()), (BUSY, 0));
}

#[tokio::test(start_paused = true)]
async fn a_bad_request_that_names_a_delay_holds_the_others_up_only_twice() {
    for apart in [100, 3000] {
        let (server, api) = (LiveServer::new([], 0), seeded_throttle(64, 0));
        let lab = Lab::on(api.clone());
        let bad = lab.call(&api, 0, 600_000, |_| Err(Error::Busy(Some(10_000))));
        let times = Vec::from_iter((apart..120_000).step_by(apart as usize));
        let last_hurt = join!(bad, handlers(&server, &api, &times)).1.last_hurt();
        assert!(last_hurt <= 25_000, "{last_hurt} ms, with calls {apart} ms apart");
    }
}

#[tokio::test(start_paused = true)]
async fn a_bad_request_does_not_keep_an_outage_going() {
    let (server, api) = (LiveServer::new([(0..5000, Trouble::Down)], 0), seeded_throttle(64, 0));
    let lab = Lab::on(api.clone());
    let times = random_times(20.0, 0..60_000, 0);
    let bad = lab.call(&api, 0, 600_000, |_| BUSY);
    let last_hurt = join!(bad, handlers(&server, &api, &times)).1.last_hurt();
    assert!(last_hurt <= 7000, "{last_hurt} ms");
}

#[tokio::test(start_paused = true)]
async fn a_bad_request_costs_a_loop_one_result() {
    let server = LiveServer::new([(0..DAY, Trouble::BadTasks(200))], 0);
    let api = seeded_throttle(64, 0);
    for task in 0..300 {
        assert_eq!(call(&server, &api, task, 60_000).await, task != 100, "task {task}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_bad_row_does_not_hold_up_an_import_while_urgent_calls_trickle_in() {
    let lab = Lab::on(seeded_throttle(64, 0));
    let row = |row| lab.attempt(row, 100, if row == 50 { BUSY } else { Ok(()) });
    let import = (0..1000).map_task(row).settle_bounded(32).retries(0);
    let import = import.wait_out(Error::is_busy, ms(60_000)).through(&lab.api).timer(sleep);
    let (server, times) = (LiveServer::new([], 0), random_times(2.0, 0..90_000, 0));
    let urgent = lab.api.with_priority(1);
    let (rows, calls) = join!(import.into_future(), handlers(&server, &urgent, &times));
    assert_eq!((rows.iter().filter(|row| row.is_err()).count(), calls.last_hurt()), (1, 0));
    let last_row = lab.starts().into_iter().rfind(|&(row, _)| row != 50).unwrap();
    assert!(last_row.1 <= 4000, "{last_row:?}");
}

#[tokio::test(start_paused = true)]
async fn four_throttles_on_one_small_server_lose_nothing() {
    let server = LiveServer::new([(0..DAY, Trouble::PerSecond(5))], 0);
    let client = async |seed| {
        let attempt = |task| futures::FutureExt::map(server.request(task), |reply| reply.or(BUSY));
        let batch = (0..400).map_task(attempt).settle_bounded(32).retries(0);
        let batch = batch.wait_out(Error::is_busy, ms(60_000)).through(&seeded_throttle(32, seed));
        batch.timer(sleep).await.iter().filter(|result| result.is_err()).count()
    };
    assert_eq!(join_all((0..4).map(client)).await, [0; 4]);
}

#[tokio::test(start_paused = true)]
async fn the_idle_time_after_an_outage_uses_up_no_patience() {
    // The outage is still remembered after the first of these.
    for idle in [8000, 40_000] {
        let second = 2000 + idle..2500 + idle;
        let server = LiveServer::new([(0..3000, Trouble::Down), (second, Trouble::Down)], 0);
        let api = seeded_throttle(32, 0);
        assert_eq!(handlers(&server, &api, &[0; 8]).await.failed(), 8);
        server.until(2000 + idle).await;
        let successes = join_all((0..100).map(|task| call(&server, &api, task, 6000))).await;
        assert_eq!(successes, [true; 100], "after {idle} ms");
    }
}

#[tokio::test(start_paused = true)]
async fn a_limit_that_was_lifted_long_ago_slows_nothing() {
    let server = LiveServer::new([(0..100_000, Trouble::PerSecond(2))], 0);
    let api = seeded_throttle(32, 0);
    crowd(&server, &api, 150).await;
    assert_eq!(api.status().limit, 1);
    server.until(DAY).await;
    let took = crowd(&server, &api, 640).await;
    assert!(took <= 2200, "{took} ms");
}

#[tokio::test(start_paused = true)]
async fn a_short_outage_that_one_call_met_teaches_no_limit() {
    let server = LiveServer::new([(1000..2000, Trouble::Down)], 0);
    let api = seeded_throttle(32, 0);
    while server.now() < 3000 {
        assert!(call(&server, &api, 0, 60_000).await);
    }
    let took = crowd(&server, &api, 640).await;
    assert!(took <= 3000, "{took} ms");
}

#[tokio::test(start_paused = true)]
async fn a_spike_beyond_the_limit_is_served_at_capacity() {
    let (server, api) = (LiveServer::new([], 0), seeded_throttle(8, 0));
    let times = [random_times(120.0, 0..30_000, 0), random_times(20.0, 30_000..40_000, 1)];
    let calls = handlers(&server, &api, &times.concat()).await;
    let served = calls.successes_a_second(&(15_000..30_000));
    assert!(served >= 72.0 && calls.last_hurt() <= 32_000, "{served}, {}", calls.last_hurt());
}

#[tokio::test(start_paused = true)]
async fn a_target_latency_keeps_an_import_from_starving_handlers_on_a_server_that_queues() {
    for target in [None, Some(ms(300))] {
        let server = LiveServer::new([(0..DAY, Trouble::Workers(4))], 0);
        let api = seeded_throttle(256, 0);
        api.set_target_latency(target);
        let (urgent, times) = (api.with_priority(1), random_times(5.0, 1000..20_000, 0));
        let (took, calls) = join!(crowd(&server, &api, 1000), handlers(&server, &urgent, &times));
        assert_eq!(calls.failed() == 0, target.is_some());
        assert!(took <= 30_000, "{took} ms");
    }
}

/// Answers to older attempts come between its first refusals, as they would under a limit.
#[tokio::test(start_paused = true)]
async fn a_short_outage_under_live_traffic_teaches_no_limit() {
    for seed in 0..10 {
        let server = LiveServer::new([(5000..6500, Trouble::Down)], seed);
        let api = seeded_throttle(32, seed);
        handlers(&server, &api, &random_times(20.0, 0..10_000, seed)).await;
        let took = crowd(&server, &api, 320).await;
        assert!(took <= 1500, "seed {seed}: {took} ms");
    }
}

/// Only probes are rare enough for it to open, so the few tasks that were refused first must not keep
/// the others from showing the outage.
/// Twenty requests in ten seconds, refused ones included.
fn quota_has_room(lab: &Lab) -> bool {
    lab.start_times().iter().filter(|&time| lab.now() - time < 10_000).count() < 20
}

#[tokio::test(start_paused = true)]
async fn no_task_is_lost_to_a_quota_that_counts_refused_requests() {
    for (seed, (tasks, limit)) in (0..30).zip([(60, 16), (100, 4), (200, 64)].into_iter().cycle()) {
        let lab = Lab::on(seeded_throttle(16, seed));
        let attempt = |task| {
            if quota_has_room(&lab) {
                lab.attempt(task, 50, Ok(()))
            } else {
                lab.attempt(task, 5, BUSY)
            }
        };
        let batch = (0..tasks).map_task(attempt).try_all_bounded(limit);
        let batch = batch.wait_out(Error::is_busy, ms(20_000)).through(&lab.api).timer(sleep);
        assert!(batch.await.is_ok(), "seed {seed}");
    }
}

/// A pause before the last attempt of each would leave no time for the healthy ones.
#[tokio::test(start_paused = true)]
async fn bad_requests_soon_stop_pausing_patient_callers_on_a_server_without_a_limit() {
    let server = LiveServer::new([(0..HOUR, Trouble::BadTasks(20))], 0);
    let (api, times) = (seeded_throttle(64, 0), random_times(10.0, 0..100_000, 0));
    let calls = server.receive(&times, async |task| call(&server, &api, task, 30_000).await).await;
    let late = calls.0.iter().filter(|call| call.succeeded && call.span.start > 60_000);
    let longest = late.map(|call| call.span.end - call.span.start).max().unwrap();
    assert!(longest <= 500, "{longest} ms");
}

#[tokio::test(start_paused = true)]
async fn outages_that_are_a_day_apart_are_no_quota() {
    let lab = Lab::on(seeded_throttle(16, 0));
    for day in [0, DAY] {
        let call = |task| lab.call(&lab.api, task, 60_000, down_until(day + 20_000));
        assert!(lab.at(day, join_all((0..8).map(call))).await.iter().all(Result::is_ok));
    }
    let began = lab.now();
    join_all((0..200).map(|task| lab.work(&lab.api, task, 10))).await;
    assert!(lab.now() - began < 1000, "{} ms", lab.now() - began);
}

#[tokio::test(start_paused = true)]
async fn callers_that_pause_at_different_times_do_not_spin() {
    let (server, api) =
        (&LiveServer::new([(0..HOUR, Trouble::AtOnce(1))], 0), &seeded_throttle(8, 0));
    let caller = |task: usize| {
        let mut call = Box::pin(call(server, api, task, [20_000, 34_000][task % 2]));
        let mut polls = 0;
        std::future::poll_fn(move |cx| {
            polls += 1;
            assert!(polls < 1000, "task {task} spins");
            call.as_mut().poll(cx)
        })
    };
    assert_eq!((0..600).map(caller).join_bounded(20).await, [true; 600]);
}

#[tokio::test(start_paused = true)]
async fn a_batch_does_not_give_up_while_its_own_answers_are_on_their_way() {
    let lab = Lab::on(seeded_throttle(16, 0));
    let attempt = |task| {
        let is_full = lab.running_and_queued().0 > 4;
        if is_full { lab.attempt(task, 5, BUSY) } else { lab.attempt(task, 25_000, Ok(())) }
    };
    let batch = (0..40).map_task(attempt).try_all_bounded(16);
    assert!(
        batch.wait_out(Error::is_busy, ms(10_000)).through(&lab.api).timer(sleep).await.is_ok()
    );
}

#[tokio::test(start_paused = true)]
async fn a_run_of_bad_rows_costs_no_other_row_and_teaches_no_limit() {
    for (limit, bad, done_by) in [(4, 50..54, 70_000), (64, 50..70, 5000)] {
        let (lab, bad) = (&Lab::on(seeded_throttle(64, 0)), &bad);
        let attempt = |row| async move {
            let outcome = if bad.contains(&row) { BUSY } else { Ok(()) };
            lab.attempt(row, 30, outcome).await.map(|()| lab.now())
        };
        let batch = (0..200).map_task(attempt).settle_bounded(limit);
        let batch = batch.wait_out(Error::is_busy, ms(60_000)).through(&lab.api).timer(sleep);
        let done = Vec::from_iter(batch.await.into_iter().flatten());
        assert_eq!(done.len(), 200 - bad.len());
        assert!(done.iter().all(|&time| time < done_by), "{done:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn bad_requests_that_keep_coming_cost_no_healthy_handler() {
    for (one_in, delay, patience) in [(100, Some(1000), 2000), (10, None, 2000), (20, None, 30_000)]
    {
        let lab = &Lab::on(seeded_throttle(64, 0));
        let handler = async |task: usize| {
            let is_bad = task % one_in == 3;
            let server = |_| if is_bad { Err(Error::Busy(delay)) } else { Ok(()) };
            let call = async {
                timeout(ms(patience + 1000), lab.call(&lab.api, task, patience, server)).await
            };
            lab.at(50 * task as u64, call).await == Ok(Ok(())) || is_bad
        };
        let lost = join_all((0..3000).map(handler)).await.into_iter().filter(|ok| !ok).count();
        assert_eq!(lost, 0, "one in {one_in}");
    }
}

#[tokio::test(start_paused = true)]
async fn tasks_that_were_refused_often_still_make_an_outage_together() {
    for seed in 0..20 {
        fastrand::seed(seed);
        let latencies = &std::cell::RefCell::new(fastrand::Rng::with_seed(seed));
        let lab = Lab::new(16);
        let attempt = |task| {
            if quota_has_room(&lab) {
                lab.attempt(task, latencies.borrow_mut().u64(40..=60), Ok(()))
            } else {
                lab.attempt(task, 5, BUSY)
            }
        };
        let batch = (0..60).map_task(attempt).try_all_bounded(16);
        assert!(
            batch.wait_out(Error::is_busy, ms(20_000)).timer(sleep).await.is_ok(),
            "seed {seed}"
        );
    }
}
