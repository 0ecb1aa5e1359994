//! Rates. With no clock, a rate is kept by lending: a start borrows from an allowance, and a sleep
//! pays it back. A late timer can then only slow the batch down.

use crate::backoff::from_nanos;
use core::mem;
use core::time::Duration;

/// Timers are coarse, so shorter spacings are slept together, as groups of this length.
const SHORTEST_SLEEP: Duration = Duration::from_millis(20);

/// How often attempts may start, for [`rate_limit`](crate::Batch::rate_limit) and its kin.
///
/// No span shorter than the period ever holds more than `n` starts, and they are evenly spaced.
/// Timers are coarse, so spacings under 20 ms are rounded up into groups: 1,000 a second is 20 at a
/// time, every 20 ms.
///
/// ```
/// use futures_settle::Rate;
/// use std::time::Duration;
///
/// const POLITE: Rate = Rate::per_second(2); // one start every 500 ms
/// const QUOTA: Rate = Rate::new(5000, Duration::from_secs(3600)).burst(100);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Rate {
    n: u32,
    period: Duration,
    burst: u32,
}

impl Rate {
    /// `n` starts in each `period`. 0 means 1, and a period of zero means no limit.
    pub const fn new(n: u32, period: Duration) -> Self {
        Self { n: if n == 0 { 1 } else { n }, period, burst: 1 }
    }

    /// `n` starts a second.
    pub const fn per_second(n: u32) -> Self {
        Self::new(n, Duration::from_secs(1))
    }

    /// `n` starts a minute.
    pub const fn per_minute(n: u32) -> Self {
        Self::new(n, Duration::from_secs(60))
    }

    /// Lets `burst` attempts start together, up to `n`. 0 means 1.
    ///
    /// At most that many start in any span shorter than `burst` spacings. Being idle earns no more,
    /// and a period still holds at most `n`.
    pub const fn burst(self, burst: u32) -> Self {
        let burst = if burst == 0 { 1 } else { burst };
        Self { burst: if burst > self.n { self.n } else { burst }, ..self }
    }

    /// The time that `starts` spacings take, rounded up.
    fn spacings(&self, starts: u64) -> Duration {
        from_nanos(self.period.as_nanos().saturating_mul(starts.into()).div_ceil(self.n.into()))
    }
}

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
    lent_of_burst: u64,
    lent_of_period: u64,
    /// Lent, with no sleep begun for it yet.
    unbilled: u64,
}

impl Lender {
    /// `None` for a rate that limits nothing.
    pub(super) fn new(rate: Rate, weighted: bool) -> Option<Self> {
        let (n, period) = (u128::from(rate.n), rate.period.as_nanos());
        if period == 0 {
            return None;
        }
        let group = (SHORTEST_SLEEP.as_nanos() * n).div_ceil(period).clamp(rate.burst.into(), n);
        Some(Self {
            rate,
            group: group as u64,
            counts_period: weighted || n % group != 0,
            lent_of_burst: 0,
            lent_of_period: 0,
            unbilled: 0,
        })
    }

    pub(super) fn allows(&self, cost: u32) -> bool {
        let (cost, n) = (u64::from(cost), u64::from(self.rate.n));
        // A group that the caller didn't ask for may be overdrawn, or costs that just fail to fit
        // in it would halve the rate.
        let may_overdraw = self.group > self.rate.burst.into() && cost <= self.group;
        let needs = if may_overdraw { 1 } else { cost.min(self.group) };
        cost == 0
            || self.lent_of_burst + needs <= self.group && self.lent_of_period + cost.min(n) <= n
    }

    pub(super) fn lend(&mut self, cost: u32) {
        let cost = u64::from(cost);
        self.unbilled += cost;
        self.lent_of_burst += cost;
        self.lent_of_period += if self.counts_period { cost } else { 0 };
    }

    /// The sleeps that pay back what has been lent since the last call.
    pub(super) fn bill(&mut self, mut sleep: impl FnMut(Duration, Loan)) {
        let lent = mem::take(&mut self.unbilled);
        if lent > 0 {
            sleep(self.rate.spacings(self.group.max(self.lent_of_burst)), Loan::Burst(lent));
            if self.counts_period {
                sleep(self.rate.period, Loan::Period(lent));
            }
        }
    }

    pub(super) fn repay(&mut self, loan: Loan) {
        match loan {
            Loan::Burst(lent) => self.lent_of_burst -= lent,
            Loan::Period(lent) => self.lent_of_period -= lent,
        }
    }

    /// Whether it is as it was when new.
    pub(super) fn is_idle(&self) -> bool {
        self.lent_of_burst == 0 && self.lent_of_period == 0
    }
}
