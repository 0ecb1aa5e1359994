use crate::server::{Overloaded, Profile, Score, Server};
use crate::support::*;
use futures::TryFutureExt;

async fn score(profile: Profile, tasks: usize, seed: u64) -> Score {
    let server = Server::new(profile, seed);
    // Retries without a delay are the harder case, so half of the seeds have none.
    let backoff = (seed % 2 == 0).then(|| Backoff::exponential(ms(100)).jitter_with_seed(seed));
    let batch =
        (0..tasks).map(|_| || server.call()).settle_bounded(200).retries(3).backoff(backoff);
    server.score(&batch.adaptive(|_| true).timer(sleep).await)
}

#[track_caller]
fn assert_within(score: Score, time_over_ideal: f64) {
    assert!(
        score.lost == 0 && score.requests_a_task <= 1.1 && score.time_over_ideal <= time_over_ideal,
        "{score:?}"
    );
}

/// How many attempts started in each `step` milliseconds.
fn waves(lab: &Lab, step: u64) -> Vec<usize> {
    lab.starts().chunk_by(|a, b| a.1 / step == b.1 / step).map(<[_]>::len).collect()
}

#[tokio::test(start_paused = true)]
async fn any_fixed_capacity_is_found_without_loss() {
    for (seed, capacity) in (0..).zip([1, 2, 3, 5, 10, 33, 65, 129, 170, 199, 200]) {
        assert_within(score(Profile::fixed(capacity), 5000, seed).await, 1.35);
    }
}

#[tokio::test(start_paused = true)]
async fn uneven_latencies_lose_nothing() {
    for seed in 0..4 {
        assert_within(
            score(Profile { service: 10..=400, ..Profile::fixed(20) }, 1000, seed).await,
            1.35,
        );
        assert_within(
            score(Profile { refusal: 50..=150, ..Profile::fixed(20) }, 1000, seed).await,
            1.35,
        );
        assert_within(
            score(Profile { network: 0..=30, ..Profile::fixed(6) }, 1000, seed).await,
            1.35,
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_capacity_that_falls_and_comes_back_is_followed() {
    for seed in 0..4 {
        let capacity = vec![(0, 100), (1500, 25), (5000, 100)];
        assert_within(score(Profile { capacity, ..Profile::fixed(0) }, 5000, seed).await, 1.35);
    }
}

#[tokio::test(start_paused = true)]
async fn a_short_outage_loses_nothing_and_a_dead_server_ends_the_batch() {
    let outage = Profile { capacity: vec![(0, 60), (2000, 0), (2300, 60)], ..Profile::fixed(0) };
    assert_within(score(outage, 5000, 0).await, 1.15);

    let lab = Lab::new();
    let results =
        lab.tasks([(5, FOREVER); 50]).settle_bounded(20).retries(3).adaptive(|_| true).await;
    assert_eq!(results, vec![failed(4); 50]);
    assert_eq!(waves(&lab, 5)[10..].iter().max(), Some(&1));
}

#[tokio::test(start_paused = true)]
async fn one_task_that_always_reports_overload_slows_nobody_down() {
    let server = &Server::new(Profile::fixed(60), 0);
    let call = |id| async move { if id == 1000 { Err(Overloaded) } else { server.call().await } };
    let results = (0..5000)
        .map(|id| move || call(id))
        .settle_bounded(200)
        .retries(20)
        .adaptive(|_| true)
        .await;
    let score = server.score(&results);
    assert!(
        results[1000].is_err() && score.lost == 1 && score.time_over_ideal <= 1.35,
        "{score:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn it_starts_low_and_doubles_up_to_the_ceiling() {
    let lab = Lab::new();
    lab.tasks([(10, 0); 140]).try_all_bounded(40).adaptive(|_| true).await.unwrap();
    assert_eq!(waves(&lab, 10), [4, 8, 16, 32, 40, 40]);
}

#[tokio::test(start_paused = true)]
async fn other_errors_do_not_lower_the_window() {
    let lab = Lab::new();
    let tasks = lab.tasks((0..2000).map(|id| (10, u32::from(id % 5 == 0))));
    tasks.try_all_bounded(40).retries(1).adaptive(|_| false).await.unwrap();
    assert_eq!(waves(&lab, 10)[10..50], [40; 40]);
}

#[tokio::test(start_paused = true)]
async fn one_round_of_refusals_halves_the_window_once_and_it_grows_back_ever_faster() {
    let lab = Lab::new();
    let tasks = (0..1000).map(|id| lab.task(id, 10, u32::from(lab.now() == 60))());
    tasks.settle_bounded(64).adaptive(|_| false).adaptive(|_| true).adaptive(|_| false).await;
    let waves = waves(&lab, 10);
    assert_eq!(waves[6..8], [64, 32]);
    assert!(waves[7..15].is_sorted() && waves[8] <= 36 && waves[14] == 64, "{waves:?}");
}

#[tokio::test(start_paused = true)]
async fn a_window_that_is_not_used_does_not_grow() {
    let lab = Lab::new();
    let trickle = stream::iter(lab.tasks([(1, 0); 50])).then(|task| sleep(ms(10)).map(|()| task));
    let flood = stream::once(async { sleep(ms(10)).await })
        .flat_map(|()| stream::iter(lab.tasks([(10, 0); 50])));
    let tasks = trickle.map(|mut task| task()).chain(flood.map(|mut task| task()));
    tasks.try_all_bounded(100).adaptive(|_| true).await.unwrap();
    assert_eq!(waves(&lab, 10)[50], 4);
}

#[tokio::test(start_paused = true)]
async fn a_retry_waits_for_a_later_success_outside_its_timeout() {
    let lab = Lab::new();
    let batch = lab
        .tasks([(5, 1), (40, 0), (40, 0), (40, 0), (40, 0), (40, 0), (40, 0)])
        .try_all_bounded(9);
    assert!(batch.retries(1).adaptive(|_| true).attempt_timeout(ms(45)).timer(sleep).await.is_ok());
    assert_eq!(lab.starts()[4..], [(4, 40), (5, 40), (6, 40), (0, 80)]);
}

#[tokio::test(start_paused = true)]
async fn a_stop_settles_a_retry_that_waits_at_the_gate() {
    let lab = Lab::new();
    let batch = lab.tasks([(5, 1), (40, 0)]).settle_bounded(9).retries(1).adaptive(|_| true);
    assert_eq!(batch.stop_on(sleep(ms(20))).await.results, [failed(1), Ok(1)]);
    lab.assert_all_dropped();
}

#[tokio::test(start_paused = true)]
async fn given_twice_either_predicate_can_report_overload() {
    for (first, second) in [(true, false), (false, true), (true, true)] {
        let server = Server::new(Profile::fixed(5), 0);
        let batch = (0..500).map(|_| || server.call()).settle_bounded(200).retries(3);
        assert_within(server.score(&batch.adaptive(|_| first).adaptive(|_| second).await), 1.35);
    }
}

#[tokio::test(start_paused = true)]
async fn a_retry_after_another_error_waits_for_nobody() {
    for (slow_tasks, delay) in [(1, 0), (3, 0), (1, 7), (3, 7)] {
        let lab = Lab::new();
        let plan = std::iter::repeat_n((60_000, 0), slow_tasks).chain([(10, 2)]);
        let batch = lab.tasks(plan).try_all_bounded(100).retries(2).adaptive(|_| false);
        batch.backoff(Backoff::constant(ms(delay))).timer(sleep).await.unwrap();
        let expected = [0, 1, 2].map(|retry| (slow_tasks, retry * (10 + delay)));
        assert_eq!(lab.starts()[slow_tasks..], expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_may_wait_for_the_retry_of_another() {
    for as_stream in [false, true] {
        let (lab, retried) = (Lab::new(), &tokio::sync::Notify::new());
        let tasks = lab.tasks([(0, 0), (10, 1)]).enumerate().map(|(id, mut task)| {
            move || match id {
                0 => retried.notified().map(|()| Ok(0)).left_future(),
                _ => task().inspect_ok(|_| retried.notify_one()).right_future(),
            }
        });
        let batch = tasks.settle_bounded(100).retries(1).adaptive(|_| false);
        let settled = match as_stream {
            true => batch.into_stream().count().boxed_local(),
            false => batch.map(|results| results.len()).boxed_local(),
        };
        assert_eq!((tokio::time::timeout(ms(1000), settled).await, lab.now()), (Ok(2), 20));
    }
}

#[tokio::test(start_paused = true)]
async fn tasks_that_all_give_other_errors_run_as_fast_as_tasks_that_succeed() {
    let took = async |failures, retries, tasks| {
        let lab = Lab::new();
        let batch = lab.tasks(vec![(10, failures); tasks]).settle_bounded(64).retries(retries);
        batch.adaptive(|_| false).await;
        lab.now()
    };
    // Each makes 3,000 attempts.
    let ideal = took(0, 0, 3000).await;
    for took in [took(FOREVER, 0, 3000).await, took(FOREVER, 2, 1000).await, took(1, 1, 1500).await]
    {
        assert!(took * 10 <= ideal * 11, "{took} ms against {ideal}");
    }
}

#[tokio::test(start_paused = true)]
async fn tasks_that_start_during_a_backoff_do_not_hold_up_its_retry() {
    let lab = Lab::new();
    let tasks = lab.tasks((0..16).map(|id| if id == 0 { (5, 1) } else { (9000, 0) }));
    let batch = tasks.settle_bounded(16).retries(1).backoff(Backoff::constant(ms(10)));
    batch.adaptive(|_| false).timer(sleep).await;
    assert!(lab.starts().contains(&(0, 15)), "{:?}", lab.starts());
}
