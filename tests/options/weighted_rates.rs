//! `rate_limit_by`.

use crate::prelude::*;

async fn run(costs: &[u32], rate: impl Into<Option<Rate>>, timer: Timer) -> Service {
    let service = Service::new();
    let batch = plan(costs.iter().map(|&cost| job(0).costing(cost))).map_task(service.work());
    batch.join_bounded(64).backlog(64).rate_limit_by(rate.into(), cost_of).timer(timer).await;
    service
}

const TEN: Rate = Rate::per_second(10);

#[tokio::test(start_paused = true)]
async fn the_next_waits_in_proportion_to_the_cost() {
    assert_eq!(run(&[3, 1, 2, 1], TEN, EXACT).await.times(), [0, 300, 400, 600]);
}

#[tokio::test(start_paused = true)]
async fn a_cost_of_zero_counts_as_none() {
    assert_eq!(run(&[0; 99], TEN, UNUSED).await.now(), 0);
    assert_eq!(run(&[5, 0, 0, 1], TEN, EXACT).await.times(), [0, 0, 0, 500]);
}

#[tokio::test(start_paused = true)]
async fn one_above_the_burst_waits_for_the_whole_burst_and_is_never_overtaken() {
    let service = run(&[1, 6, 0, 1], TEN.burst(4), EXACT).await;
    assert_eq!(service.starts(), [(0, 0), (1, 400), (2, 400), (3, 1000)]);
}

#[tokio::test(start_paused = true)]
async fn one_above_n_starts_alone_in_its_period() {
    assert_eq!(run(&[1, 25, 1], TEN, EXACT).await.times(), [0, 1000, 3500]);
}

#[tokio::test(start_paused = true)]
async fn the_greatest_costs_do_not_overflow() {
    let service = run(&[u32::MAX; 3], Rate::per_second(u32::MAX), EXACT).await;
    assert_eq!(service.times(), [0, 1000, 2000]);
    let once = run(&[u32::MAX; 2], Rate::new(1, Duration::MAX), EXACT);
    assert!(tokio::time::timeout(Duration::from_secs(1 << 24), once).await.is_err());
}

#[tokio::test(start_paused = true)]
async fn the_sum_in_a_period_stays_within_n_on_any_timer() {
    let mut random = fastrand::Rng::with_seed(1);
    for (n, burst, dearest) in [(10, 1, 10), (10, 10, 7), (40, 15, 30), (1000, 1, 35)] {
        for timer in EVERY_TIMER {
            let costs: Vec<_> = (0..200).map(|_| random.u32(0..=dearest)).collect();
            let service = run(&costs, Rate::per_second(n).burst(burst), timer).await;
            assert!(service.heaviest_span(1000, |id| costs[id]) <= n, "{n}, burst {burst}");
            assert!(service.order().into_iter().eq(0..200));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_retry_pays_again_but_its_cost_is_worked_out_once() {
    let (service, calls) = (Service::new(), Cell::new(0));
    let batch = plan([job(0).costing(3).failing(2), job(0)]).map_task(service.work());
    let batch = batch.settle_bounded(2).retries(2).rate_limit_by(TEN, |job| {
        bump(&calls);
        job.cost
    });
    batch.timer(EXACT).await;
    assert_eq!((service.times(), calls.get()), (vec![0, 300, 600, 900], 2));
}

#[tokio::test(start_paused = true)]
async fn each_rate_has_its_own_costs_even_after_one_that_is_none() {
    let service = Service::new();
    let batch = plan([3, 0, 0, 0].map(|cost| job(0).costing(cost))).map_task(service.work());
    let batch = batch.join_bounded(9).rate_limit_by(None, |_| 9).rate_limit_by(TEN, cost_of);
    let batch = batch.rate_limit(every(50)).rate_limit_by(TEN, |job| job.id as u32);
    batch.timer(EXACT).await;
    assert_eq!(service.times(), [0, 50, 150, 350]);
}
