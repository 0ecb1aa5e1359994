//! The sleeps that the pace asks of the engine.

use core::time::Duration;

/// The shortest sleep that timers keep to, in seconds.
pub(super) const GRAIN: f64 = 0.001;

/// The kinds of sleep. At most one of each kind runs at a time.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Wait {
    Gap,
    /// A step of the stopwatch.
    Tick,
    Probe,
    /// The longest delay that the server asked for.
    Delay,
    /// A shorter one, which came later and so may end later.
    LaterDelay,
    Patience,
    /// From one pause to the next.
    Run,
    Pause,
}

impl Wait {
    pub(super) const ALL: [Self; 8] = {
        use Wait::*;
        [Gap, Tick, Probe, Delay, LaterDelay, Patience, Run, Pause]
    };
    pub(crate) const COUNT: usize = Self::ALL.len();
}

#[derive(Default)]
pub(super) struct Sleeps {
    /// Zero for one that isn't running.
    lengths: [Duration; Wait::COUNT],
    /// A bit for each kind whose change the engine has yet to hear of.
    changed: u8,
    /// Gaps that don't yet add up to a sleep, in seconds.
    unslept: f64,
}

impl Sleeps {
    pub(super) fn runs(&self, wait: Wait) -> bool {
        !self.lengths[wait as usize].is_zero()
    }

    pub(super) fn any_runs(&self, waits: &[Wait]) -> bool {
        waits.iter().any(|&wait| self.runs(wait))
    }

    pub(super) fn delays(&self) -> bool {
        self.any_runs(&[Wait::Delay, Wait::LaterDelay])
    }

    /// A length of zero ends the sleep.
    pub(super) fn begin(&mut self, wait: Wait, length: Duration) {
        self.changed |= u8::from(self.runs(wait) || !length.is_zero()) << wait as u8;
        self.lengths[wait as usize] = length;
    }

    /// Rounds down to whole grains, but to no less than one.
    pub(super) fn begin_seconds(&mut self, wait: Wait, seconds: f64) {
        self.begin(wait, duration(((seconds / GRAIN) as u64).max(1) as f64 * GRAIN));
    }

    /// Gaps shorter than a grain are saved up, so their starts go in groups.
    pub(super) fn leave_gap(&mut self, gap: f64) {
        self.unslept += gap;
        if self.unslept >= GRAIN {
            self.begin_seconds(Wait::Gap, self.unslept);
            self.unslept -= self.lengths[Wait::Gap as usize].as_secs_f64();
        }
    }

    /// Begins a delay from the server, and gives what it adds to the wait for a probe.
    pub(super) fn heed(&mut self, delay: Duration) -> Duration {
        let [probe, longest] = [Wait::Probe, Wait::Delay].map(|wait| self.lengths[wait as usize]);
        let wait = if delay >= longest { Wait::Delay } else { Wait::LaterDelay };
        if !delay.is_zero() {
            self.begin(wait, delay.max(self.lengths[wait as usize]));
        }
        delay.saturating_sub(probe.max(longest))
    }

    /// Gives the length of the sleep that has ended.
    pub(super) fn ended(&mut self, wait: Wait) -> Duration {
        if wait == Wait::Tick && !self.runs(Wait::Gap) {
            // That time has passed without a sleep.
            self.unslept = 0.0;
        }
        core::mem::take(&mut self.lengths[wait as usize])
    }

    pub(super) fn pop_change(&mut self) -> Option<(Wait, Option<Duration>)> {
        let wait = *Wait::ALL.get(self.changed.trailing_zeros() as usize)?;
        self.changed &= !(1 << wait as u8);
        Some((wait, self.runs(wait).then_some(self.lengths[wait as usize])))
    }
}

pub(super) fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
}
