//! A quota for a period looks like outages that recur: the server answers until the quota is spent,
//! and refuses everything until the next period. The pace then falls, to spread the quota out.

use super::square_root;
use core::time::Duration;

#[derive(Default)]
pub(super) struct Quota {
    last_outage: Duration,
    /// The answers since that outage, and the sum of the pace's intervals at them, in seconds.
    answers: f64,
    intervals: f64,
    /// How many answers come between two outages.
    size: f64,
}

impl Quota {
    pub(super) fn follows_an_outage(&self) -> bool {
        !self.last_outage.is_zero()
    }

    pub(super) fn answered(&mut self, interval: f64) {
        self.answers += 1.0;
        self.intervals += interval;
    }

    /// If outages recur, gives the factor by which to cut a pace of this `interval`, and their length.
    pub(super) fn outage_ended(
        &mut self,
        length: Duration,
        interval: f64,
    ) -> Option<(f64, Duration)> {
        let size = self.answers.max((self.size + self.answers) / 2.0);
        let recurring = self.last_outage.min(length);
        let spread_out = self.intervals / self.answers + recurring.as_secs_f64() / size;
        *self = Self { last_outage: length, answers: 0.0, intervals: 0.0, size };
        // Halfway there, since a ban lasts longer than the quota needs.
        let factor = square_root(spread_out / interval).max(1.0);
        (!recurring.is_zero()).then_some((factor, recurring))
    }
}
