//! Rates, kept by the clock. A batch has none and lends instead, but a loan can be neither refunded
//! nor carried over to another rate. [`Rate`] says what both must allow.

use super::window::Window;
use crate::backoff::from_nanos;
use crate::limits::Rate;
use alloc::vec::Vec;
use core::time::Duration;

/// Rates that all count the same thing.
#[derive(Default)]
pub(super) struct Meters(Vec<Meter>);

impl Meters {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each rate takes over what was spent under the one most like it. Gives whether any changed.
    pub(super) fn replace(&mut self, rates: &[Rate]) -> bool {
        let rates = rates.iter().copied().filter(|rate| !rate.n_and_period().1.is_zero());
        if self.0.iter().map(|meter| meter.rate).eq(rates.clone()) {
            return false;
        }
        let successor = |rate: Rate| {
            let distance =
                |old: &&Meter| (old.period.abs_diff(rate.n_and_period().1), old.rate != rate);
            match self.0.iter().min_by_key(distance) {
                Some(old) if old.rate == rate => old.clone(),
                Some(old) => Meter::after(old, rate),
                None => Meter::new(rate),
            }
        };
        self.0 = rates.map(successor).collect();
        true
    }

    /// When this cost may start. It may be in the past.
    pub(super) fn opens(&self, cost: u32) -> Duration {
        let meters = self.0.iter().filter(|_| cost > 0);
        meters.map(|meter| meter.opens(cost.into())).max().unwrap_or_default()
    }

    pub(super) fn charge(&mut self, now: Duration, cost: u32) {
        self.0.iter_mut().filter(|_| cost > 0).for_each(|meter| meter.charge(now, cost.into()));
    }

    pub(super) fn refund(&mut self, cost: u32) {
        self.0.iter_mut().for_each(|meter| meter.refund(cost.into()));
    }
}

#[derive(Clone)]
struct Meter {
    rate: Rate,
    n: u64,
    period: Duration,
    group: u64,
    /// What the rate had yet to make up for at `charged_at`. A cost of 1 adds the period's
    /// nanoseconds, and a nanosecond pays off `n`, so nothing is rounded.
    debt: u128,
    charged_at: Duration,
    in_group: Window,
    in_period: Window,
}

impl Meter {
    fn new(rate: Rate) -> Self {
        let ((n, period), group) = (rate.n_and_period(), rate.group());
        let group_lasts =
            from_nanos(period.as_nanos().saturating_mul(group.into()).div_ceil(n.into()));
        Self {
            rate,
            n,
            period,
            group,
            debt: 0,
            charged_at: Duration::ZERO,
            in_group: Window::new(group_lasts, group),
            in_period: Window::new(period, n.max(group)),
        }
    }

    /// Judges what was spent under `old` as if `rate` had applied to it.
    fn after(old: &Self, rate: Rate) -> Self {
        let mut new = Self::new(rate);
        let owed = old.debt as f64 / old.period.as_nanos() as f64;
        // A large burst that was allowed then is no overdraft now.
        let owed = owed.min(new.group as f64 + (owed - old.group as f64).max(0.0));
        (new.debt, new.charged_at) =
            ((owed * new.period.as_nanos() as f64) as u128, old.charged_at);
        new.in_group.take_over(&old.in_period);
        new.in_period.take_over(&old.in_period);
        new
    }

    fn debt_of(&self, cost: u64) -> u128 {
        self.period.as_nanos().saturating_mul(cost.into())
    }

    fn debt_at(&self, now: Duration) -> u128 {
        self.debt.saturating_sub((now - self.charged_at).as_nanos() * u128::from(self.n))
    }

    fn owes_at_most(&self, cost: u64) -> Duration {
        let excess = self.debt.saturating_sub(self.debt_of(cost));
        self.charged_at.saturating_add(from_nanos(excess.div_ceil(self.n.into())))
    }

    fn opens(&self, cost: u64) -> Duration {
        let room = self.group - self.rate.needs(self.group, cost);
        if self.rate.is_bucket() {
            return self.owes_at_most(room);
        }
        let is_overdrawn = self.debt > self.debt_of(self.group);
        let in_group =
            if is_overdrawn { self.owes_at_most(0) } else { self.in_group.holds_at_most(room) };
        in_group.max(self.in_period.holds_at_most(self.n.saturating_sub(cost)))
    }

    fn charge(&mut self, now: Duration, cost: u64) {
        (self.debt, self.charged_at) = (self.debt_at(now).saturating_add(self.debt_of(cost)), now);
        self.in_group.add(now, cost);
        self.in_period.add(now, cost);
    }

    fn refund(&mut self, cost: u64) {
        self.debt = self.debt.saturating_sub(self.debt_of(cost));
        self.in_group.take_back(cost);
        self.in_period.take_back(cost);
    }
}
