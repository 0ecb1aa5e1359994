use super::{attempt, ms};
use crate::limiter::breaker::Breaker;
use crate::limiter::{History, NEVER};
use alloc::vec::Vec;
use core::time::Duration;

/// Attempt 1 was refused at time 0, and opened it.
fn open(delay: u64, is_contended: bool) -> Breaker {
    let mut breaker = Breaker::default();
    breaker.refused(ms(0), &attempt(1, 0), 0);
    breaker.open(ms(0), 1, ms(delay), 1.0, is_contended);
    breaker
}

/// The times of the probes until `patience` is over. Each is refused at once.
fn probes(mut breaker: Breaker, patience: u64) -> Vec<u64> {
    let (patience, mut times) = (ms(patience), Vec::new());
    while !breaker.has_outlasted(patience) {
        let now = breaker.next_probe(patience, patience, true);
        let mut probe = History::new(patience, NEVER);
        probe.started(times.len() as u64 + 2, now);
        breaker.refused_in_outage(now, &probe, Duration::ZERO, 1.0);
        times.push(now.as_millis() as u64);
    }
    times
}

fn intervals(times: &[u64]) -> impl Iterator<Item = u64> {
    times.windows(2).map(|pair| pair[1] - pair[0])
}

#[test]
fn only_different_tasks_make_an_outage() {
    let (mut breaker, mut same) = (Breaker::default(), attempt(1, 0));
    for number in 1..=9 {
        same.started(number, ms(0));
        assert_eq!(breaker.refused(ms(0), &same, 0), 1);
        same.count_towards_outage();
    }
    for (number, opens) in [(10, false), (11, false), (12, true)] {
        breaker.refused(ms(0), &attempt(number, 0), 0);
        assert_eq!(breaker.should_open(), opens);
    }
}

#[test]
fn only_the_noise_before_a_streak_makes_it_take_longer() {
    for (before, during, tasks) in [(0, 8, 4), (3, 0, 7)] {
        let mut breaker = Breaker::default();
        let opens = |&number: &u64| {
            breaker.refused(ms(0), &attempt(number, 0), if number == 1 { before } else { during });
            breaker.should_open()
        };
        assert_eq!((1..99).find(opens), Some(tasks));
    }
}

#[test]
fn a_late_answer_ends_a_streak_only_if_an_attempt_in_between_was_not_refused() {
    for (skipped, next, in_a_row) in [(None, 6, 2), (None, 7, 1), (Some(6), 7, 2)] {
        let mut breaker = Breaker::default();
        breaker.refused(ms(0), &attempt(5, 0), 0);
        breaker.answered(ms(0), &attempt(1, 0));
        skipped.into_iter().for_each(|number| breaker.skip(number));
        assert_eq!(breaker.refused(ms(0), &attempt(next, 0), 0), in_a_row);
    }
}

#[test]
fn probes_are_half_the_outage_apart_and_the_last_quarter_has_none() {
    assert_eq!(probes(open(0, false), 1000), [50, 100, 150, 225, 337, 506, 1000]);
}

#[test]
fn the_interval_between_probes_has_a_ceiling() {
    for (patience, until, longest) in
        [(12_000, 9000, 1000), (240_000, 100_000, 10_000), (3_600_000, 2_700_000, 30_000)]
    {
        let mut times = probes(open(0, false), patience);
        times.retain(|&time| time <= until);
        assert_eq!(intervals(&times).max(), Some(longest));
    }
}

#[test]
fn on_a_contended_server_quick_probes_go_on_for_a_tenth_of_a_long_patience() {
    let mut times = probes(open(0, true), 48_000);
    times.retain(|&time| time >= 48_000);
    assert!(times.last() == Some(&52_800) && intervals(&times).all(|interval| interval == 100));
    assert_eq!(probes(open(0, true), 9000).last(), Some(&9000));
}

#[test]
fn a_task_that_was_refused_does_not_put_off_the_probe_of_a_newcomer() {
    let (mut breaker, mut bad) = (open(0, false), attempt(2, 0));
    bad.refused(None, 0);
    breaker.probe_started(ms(1000), &bad, NEVER);
    let next = |is_newcomer| breaker.next_probe(NEVER, NEVER, is_newcomer);
    assert_eq!((next(false), next(true)), (ms(1500), ms(500)));
}

#[test]
fn only_the_answer_to_a_probe_after_the_delay_closes_it() {
    let mut breaker = open(1000, false);
    assert_eq!(breaker.next_probe(NEVER, NEVER, true), ms(1000));
    assert_eq!(breaker.answered(ms(2000), &attempt(1, 0)), None);
    assert_eq!(breaker.answered(ms(999), &attempt(2, 900)), None);
    assert!(breaker.is_open());
    assert_eq!(breaker.answered(ms(2000), &attempt(3, 1900)), Some(ms(1900)));
    assert!(!breaker.is_open());
}

#[test]
fn idle_time_after_a_probe_was_due_is_left_out_and_then_ends_the_outage() {
    let mut breaker = open(1000, false);
    assert!(!breaker.stay_idle(ms(0), ms(10_999), NEVER));
    assert_eq!(breaker.end_of(ms(2000)), ms(11_999));
    assert!(breaker.stay_idle(ms(10_999), ms(11_000), NEVER) && !breaker.is_open());
}
