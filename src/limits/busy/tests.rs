use super::*;
use crate::limits::{Due, SleepId};
use alloc::vec::Vec;

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// The length of each sleep, or `None` once it is cancelled.
#[derive(Default)]
struct Timer(Vec<Option<Duration>>);

impl Sleeps for Timer {
    fn begin(&mut self, duration: Duration, _: Due) -> SleepId {
        self.0.push(Some(duration));
        SleepId { serial: self.0.len() as u64, slot: self.0.len() - 1 }
    }

    fn cancel(&mut self, sleep: SleepId) {
        self.0[sleep.slot] = None;
    }
}

#[test]
fn sleeps_that_overlap_are_not_added_up_and_a_replaced_one_counts_for_nothing() {
    let (mut watch, timer) = (Stopwatch::new(0), &mut Timer::default());
    watch.begin(Wait::Patience, ms(900), timer);
    watch.begin(Wait::Patience, ms(100), timer);
    watch.begin(Wait::Tick, ms(30), timer);
    watch.ended(Wait::Tick);
    assert_eq!(watch.now, ms(30));
    watch.ended(Wait::Patience);
    assert_eq!((watch.now, timer.0[0]), (ms(100), None));
}

#[test]
fn rests_last_until_every_one_has_ended() {
    let (mut watch, timer) = (Stopwatch::new(0), &mut Timer::default());
    for time in [50, 20, 50, 80] {
        watch.rest_until(ms(time), timer);
    }
    assert_eq!(timer.0, [Some(ms(50)), Some(ms(80))]);
    watch.ended(Wait::Rest);
    assert!(watch.runs(Wait::Rest));
    watch.ended(Wait::Rest);
    assert_eq!((watch.runs(Wait::Rest), watch.now), (false, ms(80)));
}

#[test]
fn the_phases_add_up_to_the_patience_and_the_last_quarter_is_silent() {
    for (patience, silence) in [(60_000, 15_000), (7, 1), (1, 0)] {
        let mut countdown = Countdown { patience: ms(patience), phase: Phase::Waiting };
        assert_eq!(countdown.length(), Some(ms(patience - silence)));
        countdown.phase = countdown.next_phase(9);
        assert_eq!((countdown.phase, countdown.length()), (Phase::Silent, Some(ms(silence))));
        assert_eq!(countdown.next_phase(9), Phase::LastAttempt { after: 9 });
    }
}

#[test]
fn refused_tasks_go_in_the_order_of_their_attempts_unless_they_leave() {
    let (mut pace, mut line) = (Pace::cautious(ms(1000)), Line::default());
    let mut records = [Record::default(); 3];
    records.iter_mut().for_each(|record| pace.started(Duration::ZERO, &mut record.history));
    for task in [2, 0, 1] {
        line.join(task, &mut records[task], pace.starts());
    }
    assert!(line.leave(&records[1]) && !line.leave(&Record::default()));
    assert!(core::iter::from_fn(|| line.pop()).eq([0, 2]));
}
