//! A quota for a period looks like outages that recur: the server answers until the quota is spent,
//! and refuses everything until the next period. The pace then falls, to spread the quota out.

use super::square_root;
use core::mem;
use core::time::Duration;

#[derive(Default)]
pub(super) struct Quota {
    /// How many were refused since the last outage ended.
    first_attempts: u32,
    /// The length of an outage that has yet to be judged, and that count at its end.
    ended: Option<(Duration, u32)>,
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

    pub(super) fn refused(&mut self, is_first_attempt: bool) {
        self.first_attempts = self.first_attempts.saturating_add(is_first_attempt.into());
    }

    pub(super) fn outage_ended(&mut self, length: Duration) {
        self.ended = Some((length, mem::take(&mut self.first_attempts)));
    }

    /// Call it after each answer. If outages recur, it gives the factor by which to cut a pace of this
    /// `interval`, and their length.
    ///
    /// A few tasks that are always refused can make outages too. So one counts only if two first
    /// attempts were refused, or once the answer is to a task that `was_refused`.
    pub(super) fn judge_outage(
        &mut self,
        was_refused: bool,
        interval: f64,
    ) -> Option<(f64, Duration)> {
        let (length, _) = self.ended.filter(|&(_, firsts)| was_refused || firsts >= 2)?;
        let size = self.answers.max((self.size + self.answers) / 2.0);
        let recurring = self.last_outage.min(length);
        let spread_out = self.intervals / self.answers + recurring.as_secs_f64() / size;
        *self = Self { last_outage: length, size, ..Self::default() };
        // Halfway there, since a ban lasts longer than the quota needs.
        let factor = square_root(spread_out / interval).max(1.0);
        (!recurring.is_zero()).then_some((factor, recurring))
    }
}
