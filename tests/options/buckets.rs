//! `Rate::bucket`.

use crate::prelude::*;

async fn run(jobs: impl IntoIterator<Item = (u64, Job)>, rate: Rate, timer: Timer) -> Service {
    let service = Service::new();
    let batch = arriving(jobs).map_task(service.work()).join_bounded(64);
    batch.rate_limit_by(rate, cost_of).timer(timer).await;
    service
}

async fn times(count: usize, rate: Rate) -> Vec<u64> {
    run(vec![(0, job(0)); count], rate, EXACT).await.times()
}

const TWO: Rate = Rate::per_second(2);

#[tokio::test(start_paused = true)]
async fn it_starts_full_and_refills_at_the_rate() {
    assert_eq!(times(8, TWO.bucket(5)).await, [0, 0, 0, 0, 0, 500, 1000, 1500]);
    assert_eq!(times(3, TWO.bucket(0)).await, [0, 500, 1000]);
    assert_eq!(times(200, TWO.bucket(u32::MAX)).await, [0; 200]);
}

#[tokio::test(start_paused = true)]
async fn the_last_of_burst_and_bucket_counts() {
    assert_eq!(times(5, TWO.burst(2).bucket(3)).await, [0, 0, 0, 500, 1000]);
    assert_eq!(times(5, TWO.bucket(3).burst(3)).await, [0, 0, 1000, 1000, 2000]);
}

#[tokio::test(start_paused = true)]
async fn a_lull_refills_it_and_no_more() {
    let jobs = [[(0, job(0)); 3], [(1100, job(0)); 3], [(9000, job(0)); 3], [(9000, job(0)); 3]];
    let times = run(jobs.concat(), TWO.bucket(3), EXACT).await.times();
    assert_eq!(times[3..10], [1100, 1100, 1500, 9000, 9000, 9000, 9500]);
}

#[tokio::test(start_paused = true)]
async fn a_cost_above_its_size_waits_for_all_of_it_and_delays_the_next() {
    let jobs = [1, 6, 1].map(|cost| (0, job(0).costing(cost)));
    assert_eq!(run(jobs, TWO.bucket(4), EXACT).await.times(), [0, 500, 2000]);
}

#[tokio::test(start_paused = true)]
async fn a_fast_one_keeps_up_with_its_rate() {
    assert_eq!(times(1100, Rate::per_second(1000).bucket(100)).await.last(), Some(&1000));
}

#[tokio::test(start_paused = true)]
async fn each_key_has_its_own_and_remembers_it_between_tasks() {
    let service = Service::new();
    let jobs = [(0, 'a'), (0, 'a'), (0, 'b'), (100, 'a'), (100, 'b')];
    let batch = arriving(jobs.map(|(at, key)| (at, job(0).on(key)))).map_task(service.work());
    let batch = batch.join_bounded(8).limit_per_key(8, key_of);
    batch.rate_limit_per_key(TWO.bucket(2)).timer(EXACT).await;
    assert_eq!(service.starts()[3..], [(4, 100), (3, 500)]);
}

#[tokio::test(start_paused = true)]
async fn no_span_holds_more_than_its_size_and_the_refill_on_any_timer() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (n, size) in [(1, 1), (3, 10), (49, 2), (333, 50), (1000, 1), (1000, 7)] {
        for timer in EVERY_TIMER {
            let costs = Vec::from_iter((0..80).map(|_| rng.u32(1..=size.min(3))));
            let mut at = 0;
            let jobs = costs.iter().map(|&cost| {
                at += rng.choice([0, 0, 0, 0, 7, 5000 / u64::from(n)]).unwrap();
                (at, job(0).costing(cost))
            });
            let times = run(jobs, Rate::per_second(n).bucket(size), timer).await.times();
            for (first, last) in (0..80).flat_map(|last| (0..=last).map(move |at| (at, last))) {
                let beyond = costs[first..=last].iter().sum::<u32>().saturating_sub(size);
                let thousandths_refilled = (times[last] - times[first]) * u64::from(n);
                assert!(u64::from(beyond) * 1000 <= thousandths_refilled, "{n}, {size}: {times:?}");
            }
        }
    }
}
