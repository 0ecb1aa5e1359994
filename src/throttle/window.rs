//! What was spent in the latest span of time.

use alloc::collections::VecDeque;
use core::time::Duration;

/// Beyond this many entries, small costs are added to the newest, and so expire late. Otherwise a
/// quota for a day would keep an entry for each of that day's starts.
const MANY_ENTRIES: usize = 1024;

#[derive(Clone)]
pub(super) struct SlidingWindow {
    span: Duration,
    /// An entry below this is small.
    small: u64,
    /// When something was spent, and the total before it. Totals wrap.
    entries: VecDeque<(Duration, u64)>,
    total: u64,
}

impl SlidingWindow {
    /// For a span that is to hold about `size`.
    pub(super) fn new(span: Duration, size: u64) -> Self {
        Self { span, small: size.div_ceil(MANY_ENTRIES as u64), entries: VecDeque::new(), total: 0 }
    }

    pub(super) fn take_over(&mut self, other: &Self) {
        (self.entries, self.total) = (other.entries.clone(), other.total);
    }

    /// The cost of this entry and all later ones.
    fn spent_from(&self, entry: &(Duration, u64)) -> u64 {
        self.total.wrapping_sub(entry.1)
    }

    /// From when it holds no more than `cost`.
    pub(super) fn holds_at_most(&self, cost: u64) -> Duration {
        if self.entries.front().is_none_or(|first| self.spent_from(first) <= cost) {
            return Duration::ZERO;
        }
        let must_expire = self.entries.partition_point(|entry| self.spent_from(entry) > cost);
        self.entries[must_expire - 1].0.saturating_add(self.span)
    }

    pub(super) fn add(&mut self, now: Duration, cost: u64) {
        self.expire(now);
        let is_long = self.entries.len() >= MANY_ENTRIES;
        match self.entries.back_mut() {
            Some((at, before)) if is_long && self.total.wrapping_sub(*before) < self.small => {
                *at = now
            }
            _ => self.entries.push_back((now, self.total)),
        }
        self.total = self.total.wrapping_add(cost);
    }

    /// Takes up to `cost` off the oldest entries, and leaves at least `kept`.
    pub(super) fn take_back(&mut self, now: Duration, cost: u64, kept: u64) {
        self.expire(now);
        let held = self.entries.front().map_or(0, |first| self.spent_from(first));
        let mut cost = cost.min(held.saturating_sub(kept));
        while cost > 0 {
            let after = self.entries.get(1).map_or(self.total, |next| next.1);
            let oldest = &mut self.entries[0];
            let part = cost.min(after.wrapping_sub(oldest.1));
            (oldest.1, cost) = (oldest.1.wrapping_add(part), cost - part);
            if oldest.1 == after {
                self.entries.pop_front();
            }
        }
    }

    fn expire(&mut self, now: Duration) {
        while self.entries.front().is_some_and(|&(at, _)| now - at >= self.span) {
            self.entries.pop_front();
        }
    }
}
