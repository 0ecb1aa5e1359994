//! Keeps starts apart.

use super::duration;
use core::time::Duration;

/// The shortest sleep that timers keep to. Shorter gaps are saved up, so their starts go in groups.
pub(crate) const GRAIN: Duration = Duration::from_millis(1);
/// A start this soon after a rest was waiting for it. Less would miss that on a coarse timer, and
/// more would take a lull in the input for it.
const LATENESS: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(super) struct Pacer {
    /// Nothing starts before this.
    pub(super) until: Duration,
    /// When the gaps so far end, to less than a grain.
    gaps_end: Duration,
}

impl Pacer {
    pub(super) fn leave_gap(&mut self, now: Duration, seconds: f64) {
        self.gaps_end = self.gaps_end.max(now).saturating_add(duration(seconds));
        self.rest(now, in_grains(self.gaps_end - now));
    }

    pub(super) fn rest(&mut self, now: Duration, length: Duration) {
        if !length.is_zero() {
            self.until = self.until.max(now.saturating_add(length));
        }
    }

    /// Whether a start at `now` follows from the end of a rest, and not from another event.
    pub(super) fn held_back(&self, last_event: Duration, now: Duration) -> bool {
        self.until > last_event && now.saturating_sub(self.until) < LATENESS
    }
}

/// Rounds down to whole grains, since a timer would round up.
pub(crate) fn in_grains(length: Duration) -> Duration {
    length - Duration::from_nanos((length.subsec_nanos() % GRAIN.subsec_nanos()).into())
}
