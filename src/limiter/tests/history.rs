use super::{ms, task};
use crate::limiter::{History, Verdict};
use alloc::vec::Vec;
use core::time::Duration;

/// The backoffs in a patience of a task whose attempts take no time.
fn backoffs(patience: u64, others_are_answered: bool) -> Vec<u128> {
    let (mut task, mut waits) = (task(patience), Vec::new());
    for answers in 0.. {
        task.refused(None, if others_are_answered { answers } else { 0 });
        if task.verdict(Duration::ZERO, true).is_some() {
            break;
        }
        waits.push(task.back_off(Duration::ZERO, 1.0, Duration::ZERO).as_millis());
    }
    waits
}

/// How many refusals it takes until `holds`, with an answer to another task between each two.
fn refusals_until(usual_share: f64, holds: impl Fn(&History) -> bool) -> u32 {
    let mut task = task(60_000);
    task.started(1, Duration::ZERO);
    while !holds(&task) {
        task.refused(Some(usual_share), task.refusals().into());
    }
    task.refusals()
}

#[test]
fn backoffs_double_up_to_half_a_second_and_add_up_to_the_patience() {
    assert_eq!(backoffs(2000, false), [0, 50, 50, 100, 200, 400, 500, 500, 200]);
}

#[test]
fn the_longest_backoff_of_a_long_patience_is_a_24th_of_it() {
    let waits = backoffs(240_000, true);
    assert_eq!((waits.iter().max(), waits.iter().sum()), (Some(&10_000), 240_000));
}

#[test]
fn a_patient_task_that_nobody_passes_falls_silent_for_the_last_quarter() {
    let waits = backoffs(240_000, false);
    assert!(waits.last() >= Some(&60_000), "{waits:?}");
    assert_eq!(waits.iter().sum::<u128>(), 240_000);
}

#[test]
fn refusals_count_for_longer_where_they_are_common() {
    let is_no_evidence = |task: &History| !task.is_evidence();
    assert_eq!([0.0, 0.5].map(|share| refusals_until(share, is_no_evidence)), [2, 5]);
    let settles = |task: &History| task.verdict(Duration::ZERO, true) == Some(Verdict::SingledOut);
    assert_eq!([0.0, 0.5].map(|share| refusals_until(share, settles)), [10, 32]);
    assert_eq!(refusals_until(0.0, |task| task.was_starved_after(0)), 4);
}

#[test]
fn refusals_without_answers_in_between_neither_single_out_nor_starve_a_task() {
    let mut task = task(60_000);
    task.started(1, Duration::ZERO);
    (0..100).for_each(|_| task.refused(Some(0.0), 7));
    assert_eq!((task.verdict(Duration::ZERO, true), task.was_starved_after(0)), (None, false));
}

#[test]
fn a_delay_is_waited_for_unless_it_is_longer_than_the_patience() {
    let mut task = task(2000);
    task.refused(Some(0.0), 0);
    assert_eq!(task.verdict(ms(2001), true), Some(Verdict::GivesUp));
    assert_eq!((task.verdict(ms(2001), false), task.verdict(ms(2000), true)), (None, None));
    assert_eq!(task.back_off(Duration::ZERO, 1.0, ms(700)), ms(700));
}

#[test]
fn an_answer_wipes_out_the_refusals_and_keeps_the_patience() {
    for (longest_wait, is_patient) in [(10_000, true), (9999, false)] {
        let mut task = History::new(ms(60_000), ms(longest_wait));
        (0..3).for_each(|_| task.refused(Some(0.0), 0));
        task.forget();
        assert_eq!((task.refusals(), task.is_evidence()), (0, true));
        assert_eq!((task.patience(), task.is_patient()), (ms(60_000), is_patient));
    }
}
