//! Rates, kept by the clock. A batch has no clock, and keeps them with sleeps instead.

use super::window::SlidingWindow;
use crate::rate::{Rate, from_nanos};
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::time::Duration;

/// Rates that all count the same thing.
///
/// Think of all costs as laid end to end, in the order of charging. An *offset* is a point on that
/// line: the sum of the costs before it.
#[derive(Default)]
pub(super) struct RateLimiters {
    limiters: Vec<RateLimiter>,
    /// The sum of all costs so far.
    charged: u64,
    /// The offset of each running attempt's cost, by the attempt's number.
    running: BTreeMap<u64, u64>,
    /// The offset at which the latest refund ended.
    refunded_to: u64,
}

impl RateLimiters {
    pub(super) fn is_empty(&self) -> bool {
        self.limiters.is_empty()
    }

    /// Each rate takes over what was spent under the one most like it.
    pub(super) fn replace(&mut self, rates: &[Rate]) {
        let successor = |&rate: &Rate| {
            let distance =
                |old: &&RateLimiter| (old.rate.period().abs_diff(rate.period()), old.rate != rate);
            match self.limiters.iter().min_by_key(distance) {
                Some(old) if old.rate == rate => old.clone(),
                Some(old) => RateLimiter::after(old, rate),
                None => RateLimiter::new(rate),
            }
        };
        self.limiters =
            rates.iter().filter(|rate| !rate.period().is_zero()).map(successor).collect();
    }

    /// When this cost may start. It may be in the past.
    pub(super) fn ready_at(&self, cost: u32) -> Duration {
        let limiters = self.limiters.iter().filter(|_| cost > 0);
        limiters.map(|limiter| limiter.ready_at(cost.into())).max().unwrap_or_default()
    }

    pub(super) fn charge(&mut self, now: Duration, cost: u32) {
        self.charged = self.charged.saturating_add(cost.into());
        let limiters = self.limiters.iter_mut().filter(|_| cost > 0);
        limiters.for_each(|limiter| limiter.charge(now, cost.into()));
    }

    pub(super) fn charge_attempt(&mut self, now: Duration, cost: u32, attempt: u64) {
        if !self.is_empty() && cost > 0 {
            self.running.insert(attempt, self.charged);
        }
        self.charge(now, cost);
    }

    pub(super) fn attempt_ended(&mut self, attempt: u64) {
        self.running.remove(&attempt);
    }

    /// Nobody says whose refund it is, so it comes off the oldest costs that it could be for. A rate
    /// that no longer counts those gives nothing: that would free what others have spent since.
    pub(super) fn refund(&mut self, now: Duration, cost: u32) {
        let oldest = self.running.first_key_value().map_or(self.charged, |(_, &offset)| offset);
        let end = oldest.max(self.refunded_to).saturating_add(cost.into());
        self.refunded_to = end.min(self.charged);
        let spent_since = self.charged - self.refunded_to;
        self.limiters.iter_mut().for_each(|limiter| limiter.refund(now, cost.into(), spent_since));
    }
}

#[derive(Clone)]
struct RateLimiter {
    rate: Rate,
    /// How much may start together.
    group: u64,
    /// What the rate had yet to make up for at `charged_at`. A cost of 1 adds the period's
    /// nanoseconds, and a nanosecond pays off `n`, so nothing is rounded.
    debt: u128,
    charged_at: Duration,
    /// What was spent in the time that one group takes, which spreads the starts over the period.
    in_group: SlidingWindow,
    in_period: SlidingWindow,
}

impl RateLimiter {
    fn new(rate: Rate) -> Self {
        let group = rate.group();
        Self {
            rate,
            group,
            debt: 0,
            charged_at: Duration::ZERO,
            in_group: SlidingWindow::new(rate.spacings(group), group),
            in_period: SlidingWindow::new(rate.period(), rate.n().max(group)),
        }
    }

    /// Judges what was spent under `old` as if `rate` had applied to it.
    fn after(old: &Self, rate: Rate) -> Self {
        let mut new = Self::new(rate);
        let owed = old.debt as f64 / old.debt_of(1) as f64;
        // A large burst that was allowed then is no overdraft now.
        let owed = owed.min(new.group as f64 + (owed - old.group as f64).max(0.0));
        new.debt = (owed * new.debt_of(1) as f64) as u128;
        new.charged_at = old.charged_at;
        new.in_group.take_over(&old.in_period);
        new.in_period.take_over(&old.in_period);
        new
    }

    fn debt_of(&self, cost: u64) -> u128 {
        self.rate.period().as_nanos().saturating_mul(cost.into())
    }

    fn pay_off_until(&mut self, now: Duration) {
        let paid = (now - self.charged_at).as_nanos() * u128::from(self.rate.n());
        (self.debt, self.charged_at) = (self.debt.saturating_sub(paid), now);
    }

    fn owes_at_most(&self, cost: u64) -> Duration {
        let excess = self.debt.saturating_sub(self.debt_of(cost));
        self.charged_at.saturating_add(from_nanos(excess.div_ceil(self.rate.n().into())))
    }

    fn ready_at(&self, cost: u64) -> Duration {
        let room = self.group - self.rate.needs(self.group, cost);
        if self.rate.is_bucket() {
            return self.owes_at_most(room);
        }
        let is_overdrawn = self.debt > self.debt_of(self.group);
        let in_group =
            if is_overdrawn { self.owes_at_most(0) } else { self.in_group.holds_at_most(room) };
        in_group.max(self.in_period.holds_at_most(self.rate.n().saturating_sub(cost)))
    }

    fn charge(&mut self, now: Duration, cost: u64) {
        self.pay_off_until(now);
        self.debt = self.debt.saturating_add(self.debt_of(cost));
        self.in_group.add(now, cost);
        self.in_period.add(now, cost);
    }

    /// Gives back up to `cost`, but none of what was `spent_since`.
    fn refund(&mut self, now: Duration, cost: u64, spent_since: u64) {
        self.pay_off_until(now);
        self.debt -= self.debt.saturating_sub(self.debt_of(spent_since)).min(self.debt_of(cost));
        self.in_group.take_back(now, cost, spent_since);
        self.in_period.take_back(now, cost, spent_since);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn ms(millis: u64) -> Duration {
        Duration::from_millis(millis)
    }

    const WINDOW: Rate = Rate::per_second(100).burst(100);
    const BUCKET: Rate = Rate::per_second(100).bucket(100);

    /// Attempts with these times and costs have started, and are numbered from 1.
    fn after(rate: Rate, attempts: &[(u64, u32)]) -> RateLimiters {
        let mut rates = RateLimiters::default();
        rates.replace(&[rate]);
        for (number, &(time, cost)) in (1..).zip(attempts) {
            rates.charge_attempt(ms(time), cost, number);
        }
        rates
    }

    /// The most that may start at this time.
    fn room(rates: &RateLimiters, time: u64) -> u32 {
        (0..=100).rfind(|&cost| rates.ready_at(cost) <= ms(time)).unwrap()
    }

    #[test]
    fn a_refund_comes_off_the_oldest_charge() {
        let mut rates = after(WINDOW, &[(0, 50), (400, 50)]);
        rates.refund(ms(500), 30);
        assert_eq!([500, 1000, 1400].map(|time| room(&rates, time)), [30, 50, 100]);
    }

    #[test]
    fn a_running_attempt_that_no_longer_counts_absorbs_refunds_up_to_its_cost() {
        for rate in [WINDOW, BUCKET] {
            let mut rates = after(rate, &[(0, 40), (5000, 100)]);
            for (refund, freed) in [(30, 0), (30, 20), (30, 50)] {
                rates.refund(ms(5000), refund);
                assert_eq!(room(&rates, 5000), freed, "{rate:?}");
            }
        }
    }

    #[test]
    fn an_attempt_that_has_ended_or_was_free_absorbs_nothing() {
        for rate in [WINDOW, BUCKET] {
            let mut rates = after(rate, &[(0, 0), (0, 40), (5000, 100)]);
            rates.attempt_ended(2);
            rates.refund(ms(5000), 30);
            assert_eq!(room(&rates, 5000), 30, "{rate:?}");
        }
    }

    #[test]
    fn a_refund_that_another_attempt_absorbed_does_not_pass_that_ones_on_to_a_third() {
        let mut rates = after(WINDOW, &[(0, 40), (1000, 40)]);
        rates.refund(ms(1100), 40);
        rates.attempt_ended(2);
        rates.charge_attempt(ms(5000), 100, 3);
        rates.refund(ms(5000), 40);
        assert_eq!(room(&rates, 5000), 0);
    }

    #[test]
    fn a_refund_of_more_than_was_ever_spent_takes_nothing_from_later_ones() {
        for rate in [WINDOW, BUCKET] {
            let mut rates = after(rate, &[(0, 10)]);
            rates.refund(ms(0), u32::MAX);
            rates.charge_attempt(ms(0), 100, 2);
            assert_eq!(room(&rates, 0), 0, "{rate:?}");
            rates.refund(ms(0), 25);
            assert_eq!(room(&rates, 0), 25, "{rate:?}");
        }
    }
}
