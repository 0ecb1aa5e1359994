use super::{assert_near, ms};
use crate::limiter::quota::Quota;

/// Two outages of these lengths, with 100 answers between them that are 100 ms apart.
fn cut_after(first: u64, second: u64) -> (f64, core::time::Duration) {
    let mut quota = Quota::default();
    quota.outage_ended(ms(first));
    assert_eq!(quota.judge_outage(true, 0.1), None);
    (0..100).for_each(|_| quota.answered(0.1));
    quota.outage_ended(ms(second));
    quota.judge_outage(true, 0.1).expect("outages recur")
}

#[test]
fn the_second_outage_cuts_halfway_to_the_pace_that_would_spread_the_quota_out() {
    // 100 answers in 40 s are four times slower.
    let (factor, length) = cut_after(30_000, 30_000);
    assert_near(factor, 2.0);
    assert_eq!(length, ms(30_000));
}

#[test]
fn a_long_outage_next_to_a_short_one_counts_as_short() {
    for (first, second) in [(100, 3_600_000), (3_600_000, 100)] {
        assert_near(cut_after(first, second).0, 1.005);
    }
}
