//! The benchmark's servers, drawn at random. `BUSY_SEEDS` sets how many of each kind.

use crate::case::Case;
use crate::kinds::KINDS;
use crate::lab::*;
use crate::server::{Penalty, Profile, RateLimit, Score, Server};

fn seeds() -> u64 {
    std::env::var("BUSY_SEEDS").map_or(5, |count| count.parse().unwrap())
}

/// Asserts that nothing is lost.
async fn score(case: Case) -> Score {
    // For the limiter's jitter.
    fastrand::seed(case.seed);
    let score = run(case.score(async |server, tasks| case.wait_out(server, tasks).await)).await;
    assert_eq!(score.lost, 0, "{case:?}");
    score
}

fn median(scores: &[Score], figure: fn(&Score) -> f64) -> f64 {
    let mut figures = Vec::from_iter(scores.iter().map(figure));
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

#[tokio::test(start_paused = true)]
async fn no_seed_loses_a_task_and_the_median_keeps_within_the_bounds() {
    let mut misses = Vec::new();
    for kind in &KINDS {
        let mut scores = Vec::new();
        // A median needs more seeds than a count of lost tasks does.
        for seed in 0..3 * seeds() {
            scores.push(score(kind.draw(seed)).await);
        }
        let requests = median(&scores, |score| score.requests_a_task);
        let time = median(&scores, |score| score.time_over_ideal);
        if requests > kind.most_requests || time > kind.most_time {
            misses.push((kind.name, requests, time));
        }
    }
    assert_eq!(misses, []);
}

fn case(profile: Profile, tasks: usize, batches: &[u64]) -> Case {
    let batches = batches.iter().map(|&begins| ms(begins)).collect();
    Case {
        seed: 0,
        profile,
        tasks,
        limit: 8,
        batches,
        always_refused: None,
        stated_rate: None,
        grain: 1,
    }
}

/// The first batch alone would keep these busy for longer than the second one's patience.
#[tokio::test(start_paused = true)]
async fn a_latecomer_loses_nothing_where_there_is_no_room_to_spare() {
    let no_burst = RateLimit::Bucket { per_second: vec![(0, 1.0)], burst: 1 };
    let one_at_once = Profile { service: 800..=1200, ..Profile::fixed(1) };
    for profile in [one_at_once, Profile { rate: no_burst, ..Profile::fixed(100) }] {
        score(case(profile, 1000, &[0, 20_500])).await;
    }
}

/// Each batch soon has an interval that is longer than the other's pause, or goes long without a refusal.
#[tokio::test(start_paused = true)]
async fn two_batches_with_a_short_patience_share_a_slow_server_and_lose_nothing() {
    for seed in 0..8 {
        fastrand::seed(seed);
        let server = &Server::new(
            Profile { service: 800..=1400, refusal: 100..=100, ..Profile::fixed(1) },
            seed,
        );
        let batch = async || {
            let batch = (0..500).map_task(|_| server.call()).try_all_bounded(16).retries(0);
            batch.wait_out(|_| true, PATIENCE).timer(sleep).await.is_ok()
        };
        assert_eq!(tokio::join!(run(batch()), run(batch())), (true, true), "seed {seed}");
    }
}

/// Probes come too often for this ban to end, so only the silence before giving up ends it.
#[tokio::test(start_paused = true)]
async fn a_long_ban_that_each_request_renews_loses_nothing() {
    let rate = RateLimit::SlidingWindow { quota: 50, length: 5000.0 };
    let profile = Profile { rate, penalty: Penalty::RenewedBan(60_000.0), ..Profile::fixed(100) };
    score(case(profile, 300, &[0])).await;
}

#[tokio::test(start_paused = true)]
async fn one_costly_task_gets_through_though_nothing_else_is_refused() {
    let rate = RateLimit::Bucket { per_second: vec![(0, 10.5)], burst: 20 };
    let mut costs = vec![1; 300];
    (costs[100], costs[101]) = (19, 20);
    let case = case(Profile { rate, costs, ..Profile::fixed(100) }, 300, &[0]);
    score(Case { stated_rate: Some(Rate::per_second(10)), ..case }).await;
}
