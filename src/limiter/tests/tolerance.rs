use super::assert_near;
use crate::limiter::tolerance::{Excess, SAMPLES, Tolerance};
use core::ops::Range;

/// Makes these attempts one by one, until there is an excess.
fn run(
    tolerance: &mut Tolerance,
    mut attempts: Range<u64>,
    is_refused: impl Fn(u64) -> bool,
) -> Option<Excess> {
    attempts.find_map(|attempt| {
        tolerance.started(attempt);
        if is_refused(attempt) {
            return tolerance.refused(attempt);
        }
        tolerance.answered(attempt);
        None
    })
}

/// It has seen a sample of slow attempts refused.
fn noisy() -> Tolerance {
    let mut tolerance = Tolerance::default();
    tolerance.sample_after(0);
    run(&mut tolerance, 1..1 + u64::from(SAMPLES), |_| true);
    tolerance.reset();
    tolerance
}

#[test]
fn one_refusal_in_eight_is_tolerated_and_one_in_six_is_not() {
    for (nth, is_excess) in [(8, false), (6, true)] {
        let excess = run(&mut Tolerance::default(), 1..1000, |attempt| attempt % nth == 0);
        assert_eq!(excess.is_some(), is_excess);
    }
}

#[test]
fn the_cut_is_to_what_was_served_and_the_sample_goes_at_half_of_that() {
    let excess = run(&mut Tolerance::default(), 1..99, |attempt| attempt % 2 == 0).unwrap();
    assert_near(excess.cut, 2.0);
    assert_near(excess.slowdown_to_sample.unwrap(), 2.0);
}

#[test]
fn a_limit_that_is_far_exceeded_is_cut_to_a_third_and_needs_no_sample() {
    let excess = run(&mut Tolerance::default(), 1..99, |attempt| attempt > 1).unwrap();
    assert_eq!((excess.cut, excess.slowdown_to_sample), (3.0, None));
}

#[test]
fn what_a_sample_showed_is_tolerated_until_the_refusals_stop() {
    let (mut tolerance, one_in_three) = (noisy(), |attempt| attempt % 3 == 0);
    assert!(run(&mut tolerance, 10..1000, one_in_three).is_none());
    run(&mut tolerance, 1000..1200, |_| false);
    assert!(run(&mut tolerance, 1200..1300, one_in_three).is_some());
}

#[test]
fn no_sample_makes_two_refusals_in_three_tolerable() {
    let mut tolerance = Tolerance::default();
    for first in (0..100).step_by(10) {
        tolerance.sample_after(first);
        run(&mut tolerance, first + 1..first + 7, |_| true);
        tolerance.reset();
    }
    assert!(run(&mut tolerance, 100..1000, |attempt| attempt % 3 != 0).is_some());
}

#[test]
fn attempts_that_started_before_a_reset_do_not_count() {
    let mut tolerance = Tolerance::default();
    (1..=50).for_each(|attempt| tolerance.started(attempt));
    tolerance.reset();
    (51..=70).for_each(|attempt| tolerance.started(attempt));
    assert!((1..=50).all(|attempt| tolerance.refused(attempt).is_none()));
    assert!((51..=70).any(|attempt| tolerance.refused(attempt).is_some()));
}
