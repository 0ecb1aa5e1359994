//! The sleeps that admission asks for, and what happens when they end.

use super::Admission;
use super::key::Key;
use super::rate_limiter::Refill;
use super::stopwatch::{Tick, nanos};
use crate::limiter::NEVER;
use alloc::vec::Vec;
use core::time::Duration;

/// Starts share a sleep. The next group waits for that, so it doesn't wait for too many first polls.
const STARTS_A_REFILL: usize = 32;

/// What the end of a sleep means.
#[derive(Clone, Copy)]
pub(crate) enum SleepEnd {
    /// Tokens come back to a rate of that key, or of the whole batch.
    Refill {
        key: Option<usize>,
        rate: usize,
        refill: Refill,
    },
    Tick(Tick),
}

impl Admission {
    pub(crate) fn is_refill_overdue(&self) -> bool {
        self.to_refill.len() >= STARTS_A_REFILL
    }

    /// The latest starts must have had their first polls, or the next ones could follow too closely.
    ///
    /// Idle keys are forgotten only now, so that a key keeps its pace from one task to the next.
    pub(crate) fn sleeps_to_start(
        &mut self,
        forget_key: &mut dyn FnMut(usize),
    ) -> Vec<(Duration, SleepEnd)> {
        let mut sleeps = Vec::new();
        let mut sleep = |key, rate, length, refill| {
            sleeps.push((length, SleepEnd::Refill { key, rate, refill }))
        };
        for (rate, (limiter, _)) in self.rates.iter_mut().enumerate() {
            limiter.start_refills(|length, refill| sleep(None, rate, length, refill));
        }
        for number in self.to_refill.drain(..) {
            for (rate, limiter) in self.keys[number].rates.iter_mut().enumerate() {
                limiter.start_refills(|length, refill| sleep(Some(number), rate, length, refill));
            }
        }
        while let Some(number) = self.idle_keys.pop() {
            if self.keys.get(number).is_some_and(Key::is_idle) {
                self.keys.release(number);
                forget_key(number);
            }
        }
        if self.patience.is_some() {
            let alarm = self.alarms.first().map_or(NEVER, |&(at, _)| Duration::from_nanos(at));
            let tick = self.stopwatch.next_tick(alarm, self.needs_the_time(alarm));
            sleeps.extend(tick.map(|(length, tick)| (length, SleepEnd::Tick(tick))));
        }
        sleeps
    }

    /// Whether anything may happen before `alarm` that a limiter must know the time of.
    fn needs_the_time(&self, alarm: Duration) -> bool {
        if self.running > 0 {
            // A single call to a healthy server isn't timed.
            self.starts > 1
        } else if self.limit_per_key.is_some() {
            !self.keys.is_empty()
        } else {
            alarm == NEVER
                && self.keys[0].wait_out.as_ref().is_some_and(|it| it.limiter.is_pacing())
        }
    }

    pub(crate) fn sleep_ended(&mut self, end: SleepEnd) {
        match end {
            SleepEnd::Refill { key: None, rate, refill } => self.rates[rate].0.refill(refill),
            SleepEnd::Refill { key: Some(key), rate, refill } => {
                self.keys[key].rates[rate].refill(refill);
                self.to_refill.push(key);
                self.refresh(key);
            }
            SleepEnd::Tick(tick) => {
                let now = nanos(self.stopwatch.tick_ended(tick));
                while let Some(&(_, key)) = self.alarms.first().filter(|(at, _)| *at <= now) {
                    self.refresh(key);
                }
                if self.limit_per_key.is_none() {
                    self.refresh(0);
                }
            }
        }
    }
}
