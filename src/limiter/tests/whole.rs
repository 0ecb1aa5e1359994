use super::{ms, task};
use crate::limiter::{History, Limiter, NEVER, Verdict};
use core::time::Duration;

/// Waits for the task's turn and starts it.
fn start(limiter: &mut Limiter, task: &mut History) {
    limiter.asked(task);
    limiter.advance(limiter.ready_at(task, task.patience()), true);
    limiter.started(task, NEVER);
}

fn refuse(limiter: &mut Limiter, task: &mut History, delay: u64) -> Verdict {
    start(limiter, task);
    limiter.ended(task);
    limiter.refused(task, ms(delay), true)
}

/// A new task is answered in 100 ms.
fn answer(limiter: &mut Limiter) {
    let mut task = task(2000);
    start(limiter, &mut task);
    limiter.advance(limiter.now + ms(100), false);
    limiter.ended(&task);
    limiter.answered(&task);
}

#[test]
fn four_tasks_make_an_outage_however_many_have_run_at_once() {
    let (mut limiter, mut burst) = (Limiter::default(), [task(2000); 1000]);
    burst.iter_mut().for_each(|task| start(&mut limiter, task));
    for task in &burst {
        limiter.ended(task);
        limiter.answered(task);
    }
    for is_down in [false, false, false, true] {
        refuse(&mut limiter, &mut task(2000), 0);
        assert_eq!(limiter.is_down(), is_down);
    }
    answer(&mut limiter);
    assert!(!limiter.is_down());
}

#[test]
fn a_delay_counts_for_an_hour_at_most() {
    let mut limiter = Limiter::default();
    refuse(&mut limiter, &mut task(2000), u64::MAX);
    assert_eq!(limiter.ready_at(&task(2000), NEVER), ms(3_600_000));
}

#[test]
fn the_third_delay_binds_only_its_task_unless_another_was_refused_too() {
    for (is_alone, own_wait, others_wait) in [(true, 1000, 0), (false, 0, 1000)] {
        let (mut limiter, mut bad) = (Limiter::default(), task(60_000));
        refuse(&mut limiter, &mut bad, 1000);
        if !is_alone {
            refuse(&mut limiter, &mut task(60_000), 1000);
        }
        assert_eq!(refuse(&mut limiter, &mut bad, 1000), Verdict::Retry(Duration::ZERO));
        assert_eq!(refuse(&mut limiter, &mut bad, 1000), Verdict::Retry(ms(own_wait)));
        let ready_at = limiter.ready_at(&task(2000), NEVER);
        assert_eq!(ready_at.saturating_sub(limiter.now), ms(others_wait));
    }
}

#[test]
fn a_task_that_others_pass_settles_after_ten_refusals_and_a_patient_one_gets_a_last_attempt() {
    for (patience, refusals) in [(9999, 10), (60_000, 11)] {
        let (mut limiter, mut bad) = (Limiter::default(), task(patience));
        let mut verdict = Verdict::Retry(Duration::ZERO);
        while let Verdict::Retry(_) = verdict {
            (0..20).for_each(|_| answer(&mut limiter));
            verdict = refuse(&mut limiter, &mut bad, 0);
        }
        assert_eq!((verdict, bad.refusals()), (Verdict::SingledOut, refusals));
    }
}

#[test]
fn a_task_that_may_not_give_up_outlasts_its_patience() {
    let (mut limiter, mut task) = (Limiter::default(), task(100));
    for _ in 0..20 {
        start(&mut limiter, &mut task);
        limiter.ended(&task);
        let verdict = limiter.refused(&mut task, Duration::ZERO, false);
        assert!(matches!(verdict, Verdict::Retry(_)));
    }
    assert_eq!(refuse(&mut limiter, &mut task, 0), Verdict::GivesUp);
}

#[test]
fn a_task_that_is_refused_again_and_again_makes_way_only_if_others_wait() {
    for others_wait in [true, false] {
        let (mut limiter, mut bad) = (Limiter::default(), task(2000));
        answer(&mut limiter);
        limiter.cut(12.5, Duration::ZERO);
        refuse(&mut limiter, &mut bad, 0);
        start(&mut limiter, &mut bad);
        limiter.advance(limiter.now, others_wait);
        limiter.ended(&bad);
        // Starts are a second apart, and the longest backoff is half of that.
        let Verdict::Retry(wait) = limiter.refused(&mut bad, Duration::ZERO, true) else {
            panic!()
        };
        assert!(if others_wait { wait > ms(3990) } else { wait <= ms(500) }, "{wait:?}");
    }
}
