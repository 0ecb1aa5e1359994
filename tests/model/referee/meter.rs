//! The starts that count against one rate.

use crate::plan::{MILLISECOND, Rate};

/// Spacings under this may be rounded up into groups.
const COARSE: u64 = 20 * MILLISECOND;

pub struct Meter {
    rate: Rate,
    is_weighted: bool,
    /// The time and the cost of each start that had one.
    starts: Vec<(u64, u64)>,
    highest_cost: u64,
}

impl Meter {
    pub fn of_starts(rate: Rate) -> Self {
        Self { rate, is_weighted: false, starts: Vec::new(), highest_cost: 0 }
    }

    pub fn of_costs(rate: Rate) -> Self {
        Self { is_weighted: true, ..Self::of_starts(rate) }
    }

    pub fn charge(&mut self, now: u64, cost: u32) {
        let cost = self.weigh(cost);
        if cost > 0 {
            self.starts.push((now, cost));
            self.highest_cost = self.highest_cost.max(cost);
        }
    }

    /// Whether a start now would keep the promise to the server.
    pub fn may_allow(&self, now: u64, cost: u32) -> bool {
        let cost = self.weigh(cost);
        let is_grouped = self.rate.spacing < COARSE;
        cost == 0 || (self.fits_period(now, cost) && (is_grouped || self.fits_burst(now, cost)))
    }

    /// Whether the rate is no excuse for waiting, if the timer is exact.
    pub fn must_allow(&self, now: u64, cost: u32) -> bool {
        let Rate { spacing, .. } = self.rate;
        if (1..COARSE).contains(&spacing) {
            // However it is grouped, all is paid back by then.
            let span = self.rate.period().max(self.highest_cost * spacing) + 2 * COARSE;
            return self.starts.last().is_none_or(|&(time, _)| time + span <= now);
        }
        self.fits_period(now, self.weigh(cost)) && self.fits_burst(now, self.weigh(cost))
    }

    fn weigh(&self, cost: u32) -> u64 {
        if self.is_weighted { cost.into() } else { 1 }
    }

    fn fits_period(&self, now: u64, cost: u64) -> bool {
        let used = self.used(now, |_| self.rate.period());
        used == 0 || used + cost <= self.rate.starts.max(1).into()
    }

    fn fits_burst(&self, now: u64, cost: u64) -> bool {
        let burst = u64::from(self.rate.burst.unwrap_or(1).clamp(1, self.rate.starts.max(1)));
        let used = self.used(now, |cost| cost.max(burst) * self.rate.spacing);
        used == 0 || used + cost <= burst
    }

    /// The sum of the costs that still count, where each does for `span(cost)`.
    fn used(&self, now: u64, span: impl Fn(u64) -> u64) -> u64 {
        let longest = span(self.highest_cost);
        let recent = self.starts.iter().rev().take_while(|(time, _)| time + longest > now);
        recent.filter(|&&(time, cost)| time + span(cost) > now).map(|(_, cost)| cost).sum()
    }
}
