//! The sleeps that the pace asks of the engine.

use core::time::Duration;

/// The shortest sleep that timers keep to.
pub(super) const GRAIN: Duration = Duration::from_millis(1);

/// The kinds of sleep. At most one of each kind runs at a time.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Wait {
    /// Between two starts.
    Gap,
    /// A step of the stopwatch.
    Tick,
    /// Before a probe.
    Probe,
    /// The longest delay that the server asked for.
    Delay,
    /// A shorter one, which came later and so may end later.
    LaterDelay,
    Patience,
}

impl Wait {
    pub(super) const ALL: [Self; 6] =
        [Self::Gap, Self::Tick, Self::Probe, Self::Delay, Self::LaterDelay, Self::Patience];
    pub(crate) const COUNT: usize = Self::ALL.len();
}

#[derive(Default)]
pub(super) struct Sleeps {
    /// Zero for one that isn't running.
    lengths: [Duration; Wait::COUNT],
    /// A bit for each kind whose change the engine has yet to hear of.
    changed: u8,
}

impl Sleeps {
    pub(super) fn length(&self, wait: Wait) -> Duration {
        self.lengths[wait as usize]
    }

    pub(super) fn runs(&self, wait: Wait) -> bool {
        !self.length(wait).is_zero()
    }

    pub(super) fn begin(&mut self, wait: Wait, length: Duration) {
        if self.runs(wait) || !length.is_zero() {
            self.lengths[wait as usize] = length;
            self.changed |= 1 << wait as u8;
        }
    }

    pub(super) fn cancel(&mut self, wait: Wait) {
        self.begin(wait, Duration::ZERO);
    }

    /// Gives the length of the sleep that has ended.
    pub(super) fn ended(&mut self, wait: Wait) -> Duration {
        core::mem::take(&mut self.lengths[wait as usize])
    }

    pub(super) fn pop_change(&mut self) -> Option<(Wait, Option<Duration>)> {
        let wait = *Wait::ALL.get(self.changed.trailing_zeros() as usize)?;
        self.changed &= !(1 << wait as u8);
        Some((wait, self.runs(wait).then(|| self.length(wait))))
    }
}
