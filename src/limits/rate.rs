//! Rates. With no clock, a rate is kept by lending: a start borrows from an allowance, and a sleep
//! pays it back. A late timer can then only slow the batch down.

use core::mem;
use core::time::Duration;

use crate::rate::Rate;

/// Beyond this many sleeps, small loans are saved up, and so paid back late. Otherwise a quota for
/// a day would keep a sleep for each of that day's starts.
const MANY_SLEEPS: u64 = 1024;

/// What a sleep pays back.
#[derive(Clone, Copy)]
pub(crate) enum Loan {
    Burst(u64),
    Period(u64),
}

/// A rate in use.
#[derive(Clone)]
pub(super) struct Lender {
    rate: Rate,
    /// The burst, or a group if that is larger.
    group: u64,
    /// Groups that are all alike and divide `n` keep to it by themselves.
    counts_period: bool,
    of_burst: Account,
    of_period: Account,
}

/// What has been lent from one allowance.
#[derive(Clone, Default)]
struct Account {
    lent: u64,
    /// The part of it for which no sleep has begun.
    unbilled: u64,
    sleeps: u64,
}

impl Account {
    fn lend(&mut self, cost: u64) {
        self.lent += cost;
        self.unbilled += cost;
    }

    /// What a new sleep is to pay back, if one is to begin.
    fn bill(&mut self, allowance: u64) -> Option<u64> {
        let least = if self.sleeps < MANY_SLEEPS { 1 } else { allowance.div_ceil(MANY_SLEEPS) };
        (self.unbilled >= least).then(|| {
            self.sleeps += 1;
            mem::take(&mut self.unbilled)
        })
    }

    /// The same for a bucket, which gets back at most `step` at a time, one sleep after another.
    fn bill_in_steps(&mut self, step: u64) -> Option<u64> {
        let lent = self.unbilled.min(step);
        (self.sleeps == 0 && lent > 0).then(|| {
            self.sleeps = 1;
            self.unbilled -= lent;
            lent
        })
    }

    fn repay(&mut self, lent: u64) {
        self.lent -= lent;
        self.sleeps -= 1;
    }
}

impl Lender {
    /// `None` for a rate that limits nothing.
    pub(super) fn new(rate: Rate, weighted: bool) -> Option<Self> {
        if rate.period().is_zero() {
            return None;
        }
        let (n, group) = (rate.n(), rate.group());
        Some(Self {
            rate,
            group,
            counts_period: !rate.is_bucket() && (weighted || n % group != 0),
            of_burst: Account::default(),
            of_period: Account::default(),
        })
    }

    pub(super) fn allows(&self, cost: u32) -> bool {
        let (cost, n) = (u64::from(cost), self.rate.n());
        let needs = self.rate.needs(self.group, cost);
        cost == 0
            || self.of_burst.lent + needs <= self.group && self.of_period.lent + cost.min(n) <= n
    }

    pub(super) fn lend(&mut self, cost: u32) {
        self.of_burst.lend(cost.into());
        if self.counts_period {
            self.of_period.lend(cost.into());
        }
    }

    /// Begins the sleeps that pay back what has been lent. Call it after `repay` too.
    pub(super) fn bill(&mut self, mut sleep: impl FnMut(Duration, Loan)) {
        if self.rate.is_bucket() {
            // At most half, so that the other half can be spent while this one comes back.
            let step = self.rate.starts_a_sleep().min(self.group.div_ceil(2));
            if let Some(lent) = self.of_burst.bill_in_steps(step) {
                sleep(self.rate.spacings(lent), Loan::Burst(lent));
            }
        } else if let Some(lent) = self.of_burst.bill(self.group) {
            sleep(self.rate.spacings(self.group.max(self.of_burst.lent)), Loan::Burst(lent));
        }
        if let Some(lent) = self.of_period.bill(self.rate.n()) {
            sleep(self.rate.period(), Loan::Period(lent));
        }
    }

    pub(super) fn repay(&mut self, loan: Loan) {
        match loan {
            Loan::Burst(lent) => self.of_burst.repay(lent),
            Loan::Period(lent) => self.of_period.repay(lent),
        }
    }

    /// Whether it is as it was when new.
    pub(super) fn is_idle(&self) -> bool {
        self.of_burst.lent == 0 && self.of_period.lent == 0
    }
}
