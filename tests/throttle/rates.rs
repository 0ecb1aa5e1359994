//! Rates, costs, refunds and charges.

use crate::lab::*;
use futures::future::join_all;
use futures_settle::{IteratorExt, Rate};
use tokio::join;
use tokio::time::sleep;

/// The start times of callers with these costs, who all come now.
async fn run(lab: &Lab, costs: &[u32]) -> Vec<u64> {
    let before = lab.starts().len();
    join_all(costs.iter().map(async |&cost| lab.work(&lab.api.with_cost(cost), 0, 0).await)).await;
    lab.start_times().split_off(before)
}

fn with_cost_rate(rate: Rate) -> Lab {
    let lab = Lab::new(usize::MAX);
    lab.api.set_cost_rates([rate]);
    lab
}

#[tokio::test(start_paused = true)]
async fn attempts_start_when_those_of_a_batch_would() {
    for seed in 0..60 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let rate = Rate::new(rng.u32(1..40), ms(rng.u64(5..3000))).burst(rng.u32(..12));
        let lab = Lab::new(usize::MAX);
        lab.api.set_rates([rate]);
        let through = run(&lab, &[7; 100]).await;

        let lab = Lab::new(1);
        let batch = (0..100).map_task(|task| lab.attempt(task, 0, Ok(()))).settle_bounded(100);
        batch.rate_limit(rate).timer(sleep).await;
        assert_eq!(through, lab.start_times(), "{rate:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn costs_fill_a_period_and_never_overfill_it() {
    for seed in 0..40 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (n, period) = (rng.u32(100..5000), rng.u64(500..5000));
        let costs = Vec::from_iter((0..200).map(|_| rng.u32(..n / 8)));
        let lab = with_cost_rate(Rate::new(n, ms(period)).burst(rng.u32(..n) * rng.u32(..2)));
        let starts = Vec::from_iter(run(&lab, &costs).await.into_iter().zip(costs.clone()));
        assert!(busiest(&starts, period) <= n, "seed {seed}");
        let ideal = u64::from(costs.iter().sum::<u32>()) * period / u64::from(n);
        assert!(lab.now() <= 2 * ideal, "seed {seed}: {} ms for {ideal}", lab.now());
    }
}

#[tokio::test(start_paused = true)]
async fn a_cost_above_the_burst_delays_the_next_in_proportion_and_none_is_free() {
    let lab = with_cost_rate(Rate::per_second(10).burst(5));
    assert_eq!(run(&lab, &[1, 30, 0, 1, 4, 1]).await, [0, 1000, 1000, 4000, 4000, 4500]);
}

#[tokio::test(start_paused = true)]
async fn a_bucket_starts_full_and_fills_no_further() {
    let lab = with_cost_rate(Rate::per_second(2).bucket(10));
    assert_eq!(run(&lab, &[6, 4, 1, 3]).await, [0, 0, 500, 2000]);
    assert_eq!(lab.at(60_000, run(&lab, &[10, 1])).await, [60_000, 60_500]);
}

#[tokio::test(start_paused = true)]
async fn a_quota_of_many_starts_is_kept_and_nearly_reached() {
    let lab = with_cost_rate(Rate::per_minute(5000).burst(5000));
    let times = run(&lab, &[1; 10_001]).await;
    assert_eq!(
        [times[4999], times[5000], times[9999], times[10_000]],
        [0, 60_000, 60_000, 120_000]
    );
}

#[tokio::test(start_paused = true)]
async fn a_refund_is_as_if_the_cost_had_been_less() {
    let rate = Rate::per_second(10);
    for rate in [rate, rate.burst(10), rate.bucket(10)] {
        let expected = run(&with_cost_rate(rate), &[4, 6, 10]).await;
        let lab = with_cost_rate(rate);
        let mut times = run(&lab, &[10]).await;
        lab.api.refund(6);
        times.extend(run(&lab, &[6, 10]).await);
        assert_eq!(times, expected, "{rate:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_refund_reaches_one_that_waits_and_earns_no_more_than_being_idle() {
    let rate = Rate::per_second(10);
    for rate in [rate, rate.burst(10), rate.bucket(10)] {
        let lab = with_cost_rate(rate);
        let (times, ()) =
            join!(run(&lab, &[10; 3]), lab.at(100, async { lab.api.refund(u32::MAX) }));
        assert_eq!(times, [0, 100, 1100], "{rate:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_charge_delays_one_that_waits_and_leaves_the_other_rates_alone() {
    let lab = with_cost_rate(Rate::per_second(10).bucket(10));
    lab.api.set_rates([Rate::per_minute(2).burst(2)]);
    let (times, ()) = join!(run(&lab, &[10; 2]), lab.at(100, async { lab.api.charge(20) }));
    assert_eq!(times, [0, 3000]);
}

#[tokio::test(start_paused = true)]
async fn what_was_spent_stays_spent_under_other_rates() {
    let quota = Rate::per_minute(4).burst(4);
    let lab = with_cost_rate(quota);
    run(&lab, &[3]).await;
    lab.api.set_cost_rates([Rate::per_second(50).burst(50), Rate::per_minute(5).burst(5)]);
    assert_eq!(run(&lab, &[1; 3]).await, [0, 0, 60_000]);

    let lab = with_cost_rate(Rate::per_second(1).bucket(10));
    run(&lab, &[10]).await;
    lab.api.set_cost_rates([Rate::per_minute(120).bucket(10)]);
    assert_eq!(run(&lab, &[2, 1]).await, [1000, 1500]);
}

#[tokio::test(start_paused = true)]
async fn a_rate_that_is_added_waits_only_for_its_own_period() {
    let quota = Rate::per_minute(1000).burst(1000);
    let lab = with_cost_rate(quota);
    run(&lab, &[900]).await;
    lab.api.set_cost_rates([quota, Rate::per_second(10)]);
    assert_eq!(run(&lab, &[1, 1]).await, [1000, 1100]);
}

#[tokio::test(start_paused = true)]
async fn rates_that_keep_changing_neither_free_nor_starve_anyone() {
    for shape in [Rate::burst, Rate::bucket] {
        let lab = with_cost_rate(shape(Rate::per_second(10), 1));
        let changes = async {
            for n in [11, 10].repeat(300) {
                lab.api.set_cost_rates([shape(Rate::per_second(n), 1)]);
                sleep(ms(7)).await;
            }
        };
        let (times, ()) = join!(run(&lab, &[1; 30]), changes);
        assert!(
            times.windows(2).all(|pair| (90..=101).contains(&(pair[1] - pair[0]))),
            "{times:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn extreme_rates_saturate() {
    let lab = with_cost_rate(Rate::new(1, ms(0)));
    lab.api.set_rates([Rate::new(u32::MAX, std::time::Duration::from_nanos(1))]);
    assert_eq!(run(&lab, &[u32::MAX; 3]).await, [0; 3]);

    let endless = Rate::new(1, std::time::Duration::MAX);
    lab.api.set_cost_rates([endless, endless.bucket(u32::MAX)]);
    (0..10).for_each(|_| lab.api.charge(u32::MAX));
    lab.api.set_cost_rates([endless.bucket(2)]);
    assert_eq!(run(&lab, &[0]).await, [0]);
    assert!(tokio::time::timeout(ms(1 << 32), run(&lab, &[1])).await.is_err());
}

#[tokio::test(start_paused = true)]
async fn a_refund_gives_nothing_for_a_charge_that_the_rate_has_made_up_for() {
    let rate = Rate::per_second(10);
    for rate in [rate.burst(10), rate.bucket(10)] {
        let lab = with_cost_rate(rate);
        let costly = lab.api.with_cost(10);
        let _slow = costly.acquire(ms(0)).await;
        assert_eq!(lab.at(5000, run(&lab, &[10])).await, [5000]);
        lab.api.refund(10);
        assert_eq!(run(&lab, &[10]).await, [6000], "{rate:?}");
    }
}

/// Each attempt reserves a cost, runs for up to three periods, and refunds what it didn't use.
#[tokio::test(start_paused = true)]
async fn what_attempts_really_used_stays_within_the_rate_whenever_they_refund() {
    for seed in 0..200 {
        let (mut rng, is_bucket) = (fastrand::Rng::with_seed(seed), seed % 2 == 0);
        let rate = Rate::per_second(100);
        let lab = with_cost_rate(if is_bucket { rate.bucket(100) } else { rate.burst(100) });
        let attempt = async |(comes, cost, takes, refund)| {
            let _permit = lab.at(comes, lab.api.with_cost(cost).acquire(ms(0))).await;
            let began = lab.now();
            sleep(ms(takes)).await;
            lab.api.refund(refund);
            (began, cost - refund)
        };
        let draw = |_| {
            let (cost, longest) = (rng.u32(10..=60), rng.choice([100, 3000]).unwrap());
            let refund = [0, cost, rng.u32(..cost)][rng.usize(..3)];
            (rng.u64(..12) * 1000 + rng.u64(..200), cost, rng.u64(..longest), refund)
        };
        let mut used = join_all((0..30).map(draw).map(attempt)).await;
        used.sort_unstable();
        for span in if is_bucket { vec![1, 100, 300, 1000] } else { vec![1000] } {
            let most = if is_bucket { 100 + span as u32 / 10 } else { 100 };
            assert!(busiest(&used, span) <= most, "seed {seed}, in {span} ms");
        }
    }
}
