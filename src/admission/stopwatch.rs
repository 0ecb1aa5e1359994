//! Tells the time from sleeps, since a batch has no clock.
//!
//! Each sleep that ends, a *tick*, shows that its length has passed. So the stopwatch is never ahead.
//! It lags by up to one tick, and stands still while none runs.

use crate::limiter::{NEVER, TIMER_RESOLUTION};
use alloc::vec::Vec;
use core::time::Duration;

// Precision, against the number of sleeps.
const TICKS_IN_A_LATENCY: u32 = 8;
const TICKS_IN_A_SILENCE: u32 = 4;

/// It stops after some centuries, so that its times fit [`nanos`].
const LATEST: Duration = Duration::from_nanos(u64::MAX / 2);

#[derive(Clone, Copy)]
pub(crate) struct Tick {
    end: Duration,
    restarts: u32,
}

#[derive(Default)]
pub(super) struct Stopwatch {
    now: Duration,
    /// The ends of the ticks that run, the soonest last. A tick that starts during another counts from
    /// a time that lags, so it must end first, and the other then makes up for that.
    ends: Vec<Duration>,
    restarts: u32,
    silent_since: Duration,
    latency: Duration,
}

impl Stopwatch {
    pub(super) fn now(&self) -> Duration {
        self.now
    }

    /// The most that it may jump when a tick ends.
    pub(super) fn lag(&self) -> Duration {
        self.ends.first().map_or(Duration::ZERO, |&end| end - self.now)
    }

    /// Ignores the ticks that run, so that whatever is timed from now on takes its whole time.
    pub(super) fn restart(&mut self) {
        self.ends.clear();
        self.restarts = self.restarts.wrapping_add(1);
    }

    pub(super) fn attempt_started_or_ended(&mut self, latency: Duration) {
        (self.silent_since, self.latency) = (self.now, latency);
    }

    /// A tick that ends by `alarm`, or sooner if it `keeps_time`. There is none if one runs that does.
    pub(super) fn next_tick(
        &mut self,
        alarm: Duration,
        keeps_time: bool,
    ) -> Option<(Duration, Tick)> {
        let silence = self.now - self.silent_since;
        let usual = (self.latency / TICKS_IN_A_LATENCY).max(silence / TICKS_IN_A_SILENCE);
        let length = alarm.saturating_sub(self.now).min(if keeps_time { usual } else { NEVER });
        let length = nanos(length).div_ceil(nanos(TIMER_RESOLUTION)).max(1);
        let length = Duration::from_nanos(length.saturating_mul(nanos(TIMER_RESOLUTION)));
        let end = self.now + length;
        if end >= *self.ends.last().unwrap_or(&LATEST) {
            return None;
        }
        self.ends.push(end);
        Some((length, Tick { end, restarts: self.restarts }))
    }

    /// Gives the time.
    pub(super) fn tick_ended(&mut self, tick: Tick) -> Duration {
        if tick.restarts == self.restarts {
            self.now = self.now.max(tick.end);
            self.ends.retain(|&end| end > self.now);
        }
        self.now
    }
}

/// Saturates. The wait queue and the alarms order their times this way.
pub(super) fn nanos(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}
