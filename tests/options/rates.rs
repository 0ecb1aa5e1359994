//! `Rate` and `rate_limit`.

use crate::prelude::*;

/// Runs `count` instant jobs under both rates.
async fn run(count: usize, rates: [Option<Rate>; 2], timer: Timer) -> Service {
    let service = Service::new();
    let batch = plan(vec![job(0); count]).map_task(service.work()).join_bounded(64);
    assert_eq!(batch.rate_limit(rates[0]).timer(timer).rate_limit(rates[1]).await.len(), count);
    service
}

async fn times(count: usize, rate: Rate) -> Vec<u64> {
    run(count, [Some(rate), None], EXACT).await.times()
}

#[tokio::test(start_paused = true)]
async fn starts_are_evenly_spaced() {
    assert_eq!(times(4, Rate::per_second(4)).await, [0, 250, 500, 750]);
    assert_eq!(times(3, Rate::per_minute(2)).await, [0, 30_000, 60_000]);
    assert_eq!(times(3, Rate::per_second(50)).await, [0, 20, 40]);
    assert_eq!(run(3, [None, Some(every(100))], LAZY).await.times(), [0, 100, 200]);
}

#[tokio::test(start_paused = true)]
async fn a_burst_starts_together_and_is_at_most_n() {
    let four = Rate::per_second(4);
    assert_eq!(times(5, four.burst(2)).await, [0, 0, 500, 500, 1000]);
    assert_eq!(times(5, four.burst(u32::MAX)).await, [0, 0, 0, 0, 1000]);
    assert_eq!(times(3, four.burst(4).burst(0)).await, [0, 250, 500]);
}

#[tokio::test(start_paused = true)]
async fn a_count_of_zero_means_one() {
    assert_eq!(times(3, Rate::per_second(0)).await, [0, 1000, 2000]);
}

#[tokio::test(start_paused = true)]
async fn none_and_a_zero_period_limit_nothing() {
    let unlimited = [None, Some(Rate::new(1, Duration::ZERO))];
    assert_eq!(run(200, unlimited, UNUSED).await.now(), 0);
}

#[tokio::test(start_paused = true)]
async fn huge_values_saturate() {
    assert_eq!(times(200, Rate::new(u32::MAX, Duration::from_nanos(1))).await, [0; 200]);
    assert_eq!(times(200, Rate::new(u32::MAX, Duration::MAX).burst(u32::MAX)).await, [0; 200]);

    let once = run(2, [Some(Rate::new(1, Duration::MAX)), None], EXACT);
    assert!(tokio::time::timeout(Duration::from_secs(1 << 24), once).await.is_err());
}

#[tokio::test(start_paused = true)]
async fn no_period_holds_more_than_n_and_no_burst_is_exceeded_on_any_timer() {
    for (n, burst) in [(1, 1), (3, 1), (7, 3), (10, 4), (10, 10), (49, 2), (130, 1), (333, 50)] {
        for timer in EVERY_TIMER {
            let rate = Rate::per_second(n).burst(burst);
            let service = run(3 * n as usize + 1, [Some(rate), None], timer).await;
            assert!(service.most_starts_within(1000) <= n, "{rate:?}");
            if n <= 50 {
                let spacings = u64::from(1000 * burst).div_ceil(n.into());
                assert_eq!(service.most_starts_within(spacings), burst, "{rate:?}");
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn short_spacings_go_in_small_groups_that_reach_the_rate() {
    for n in [51, 75, 130, 999, 2000] {
        let service = run(2 * n as usize + 1, [Some(Rate::per_second(n)), None], EXACT).await;
        assert!(service.most_starts_within(1000) <= n);
        assert!(service.most_starts_within(20) <= n.div_ceil(50));
        assert!((2000..2100).contains(&service.now()), "{n} a second took {}", service.now());
    }
}

#[tokio::test(start_paused = true)]
async fn a_period_shorter_than_a_group_still_holds_only_n() {
    assert_eq!(times(5, Rate::new(2, ms(5))).await, [0, 0, 5, 5, 10]);
}

#[tokio::test(start_paused = true)]
async fn being_late_earns_nothing() {
    assert_eq!(run(4, [Some(every(100)), None], LATE).await.times(), [0, 107, 214, 321]);
}

#[tokio::test(start_paused = true)]
async fn given_twice_both_apply_in_either_order() {
    let (spacing, quota) = (Some(every(100)), Some(Rate::per_second(3).burst(3)));
    for rates in [[spacing, quota], [quota, spacing]] {
        assert_eq!(run(7, rates, EXACT).await.times(), [0, 100, 200, 1000, 1100, 1200, 2000]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_lull_in_the_input_earns_one_burst_and_costs_no_wait() {
    for timer in [EXACT, LAZY] {
        let service = Service::new();
        let jobs = arriving([0, 5000, 5000, 5000, 5000, 5000].map(|time| (time, job(0))));
        let batch = jobs.map_task(service.work()).join_bounded(9);
        batch.rate_limit(Rate::per_second(10).burst(2)).timer(timer).await;
        assert_eq!(service.times(), [0, 5000, 5000, 5200, 5200, 5400]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_start_late_in_one_period_counts_against_the_next() {
    let service = Service::new();
    let jobs = arriving([0, 990, 990, 990, 990, 990].map(|time| (time, job(0))));
    let batch = jobs.map_task(service.work()).join_bounded(9);
    batch.rate_limit(Rate::per_second(3).burst(3)).timer(EXACT).await;
    assert_eq!(service.times(), [0, 990, 990, 1000, 1990, 1990]);
}

#[tokio::test(start_paused = true)]
async fn a_stream_that_is_left_alone_earns_nothing_and_loses_nothing() {
    for timer in [EXACT, LAZY] {
        let service = Service::new();
        let batch = plan([job(0); 4]).map_task(service.work()).settle_bounded(9);
        let mut results = batch.rate_limit(every(100)).timer(timer).into_stream();
        results.next().await;
        sleep(ms(5000)).await;
        assert_eq!(results.count().await, 3);
        assert_eq!(service.times(), [0, 5000, 5100, 5200]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_wait_for_a_slot_earns_nothing() {
    let service = Service::new();
    let batch = plan([job(1000), job(900), job(0), job(0), job(0)]).map_task(service.work());
    batch.join_bounded(2).backlog(9).rate_limit(every(100)).timer(EXACT).await;
    assert_eq!(service.times(), [0, 100, 1000, 1100, 1200]);
}

/// The time that a first poll takes must not come out of the spacing.
#[test]
fn the_sleep_after_a_start_begins_after_its_first_poll() {
    let log = &RefCell::new(Vec::new());
    let tasks = (0..2).map(|_| async { log.borrow_mut().push("start") });
    let timer = |_| {
        log.borrow_mut().push("sleep");
        pending::<()>()
    };
    assert!(tasks.join_bounded(2).rate_limit(every(100)).timer(timer).now_or_never().is_none());
    assert_eq!(*log.borrow(), ["start", "sleep"]);
}

#[cfg(feature = "async-io")]
#[test]
fn the_default_timer_ends_short_waits_and_accepts_endless_ones() {
    let batch = |rate| (0..3).map(ready).join_bounded(3).rate_limit(rate);
    assert_eq!(futures::executor::block_on(batch(every(1))), [0, 1, 2]);
    assert_eq!(batch(Rate::new(1, Duration::MAX)).now_or_never(), None);
}
