//! Tells the time from sleeps, since a batch has no clock.
//!
//! Each sleep that ends shows that its length has passed. So the stopwatch is never ahead, and it
//! stands still while no sleep runs.

use crate::limits::{Due, SleepId, Sleeps};
use alloc::vec::Vec;
use core::time::Duration;

/// The kinds of sleep.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Wait {
    /// Only moves the stopwatch.
    Tick,
    Patience,
    /// From one pause to the next.
    Run,
    /// Nothing starts until every one of these has ended. Of the other kinds, one runs at a time.
    Rest,
}

pub(super) struct Stopwatch {
    key: usize,
    pub(super) now: Duration,
    /// The sleep of each kind but `Rest`, and the time at its end.
    sleeps: [Option<(SleepId, Duration)>; Wait::Rest as usize],
    /// Which of these ends last isn't known, since `now` lagged as each began.
    rests: Vec<SleepId>,
    rests_left: usize,
    rests_end: Duration,
}

impl Stopwatch {
    pub(super) fn new(key: usize) -> Self {
        let (now, sleeps, rests, rests_left, rests_end) = Default::default();
        Self { key, now, sleeps, rests, rests_left, rests_end }
    }

    pub(super) fn runs(&self, wait: Wait) -> bool {
        self.sleeps.get(wait as usize).map_or(self.rests_left > 0, Option::is_some)
    }

    /// `length` is never zero.
    pub(super) fn begin(&mut self, wait: Wait, length: Duration, timer: &mut dyn Sleeps) {
        let ends = self.now.saturating_add(length);
        let due = Due::Pace { key: self.key, wait };
        if wait == Wait::Rest {
            self.rests.push(timer.begin(length, due));
            self.rests_left += 1;
            self.rests_end = self.rests_end.max(ends);
        } else {
            self.cancel(wait, timer);
            self.sleeps[wait as usize] = Some((timer.begin(length, due), ends));
        }
    }

    /// Makes the rests last until then, if they don't yet.
    pub(super) fn rest_until(&mut self, time: Duration, timer: &mut dyn Sleeps) {
        if time > self.rests_end.max(self.now) {
            self.begin(Wait::Rest, time - self.now, timer);
        }
    }

    pub(super) fn cancel(&mut self, wait: Wait, timer: &mut dyn Sleeps) {
        if wait == Wait::Rest {
            self.rests.drain(..).for_each(|sleep| timer.cancel(sleep));
            (self.rests_left, self.rests_end) = (0, Duration::ZERO);
        } else if let Some((sleep, _)) = self.sleeps[wait as usize].take() {
            timer.cancel(sleep);
        }
    }

    pub(super) fn ended(&mut self, wait: Wait) {
        if wait == Wait::Rest {
            self.rests_left -= 1;
            if self.rests_left == 0 {
                self.rests.clear();
                self.now = self.now.max(self.rests_end);
            }
        } else if let Some((_, ends)) = self.sleeps[wait as usize].take() {
            self.now = self.now.max(ends);
        }
    }
}
