//! A rate without a clock: a start takes tokens, and a sleep refills them. A late timer can then
//! only slow the batch down.

use crate::rate::Rate;
use core::mem;
use core::time::Duration;

/// Beyond this many sleeps, small refills are saved up, and so come late. Otherwise a quota for a
/// day would keep a sleep for each of that day's starts.
const MANY_SLEEPS: u64 = 1024;

/// The tokens that a sleep gives back.
#[derive(Clone, Copy)]
pub(crate) enum Refill {
    Burst(u64),
    Period(u64),
}

#[derive(Clone)]
pub(super) struct RateLimiter {
    rate: Rate,
    /// How much may start together.
    group: u64,
    /// Groups that are all alike and divide `n` keep to it by themselves.
    counts_period: bool,
    of_burst: Tokens,
    of_period: Tokens,
}

/// What has been taken from one allowance.
#[derive(Clone, Default)]
struct Tokens {
    taken: u64,
    /// The part of it for which no sleep has started.
    without_a_sleep: u64,
    sleeps: u64,
}

impl Tokens {
    fn take(&mut self, cost: u64) {
        self.taken += cost;
        self.without_a_sleep += cost;
    }

    /// What a new sleep is to refill, if one is to start.
    fn next_refill(&mut self, allowance: u64) -> Option<u64> {
        let least = if self.sleeps < MANY_SLEEPS { 1 } else { allowance.div_ceil(MANY_SLEEPS) };
        (self.without_a_sleep >= least).then(|| {
            self.sleeps += 1;
            mem::take(&mut self.without_a_sleep)
        })
    }

    /// The same for a bucket, which gets back at most `step` at a time, one sleep after another.
    fn next_step(&mut self, step: u64) -> Option<u64> {
        let tokens = self.without_a_sleep.min(step);
        (self.sleeps == 0 && tokens > 0).then(|| {
            self.sleeps = 1;
            self.without_a_sleep -= tokens;
            tokens
        })
    }
}

impl RateLimiter {
    /// `None` for a rate that limits nothing.
    pub(super) fn new(rate: Rate, weighted: bool) -> Option<Self> {
        (!rate.period().is_zero()).then(|| Self {
            rate,
            group: rate.group(),
            counts_period: !rate.is_bucket() && (weighted || rate.n() % rate.group() != 0),
            of_burst: Tokens::default(),
            of_period: Tokens::default(),
        })
    }

    pub(super) fn allows(&self, cost: u32) -> bool {
        let (cost, n) = (u64::from(cost), self.rate.n());
        let needs = self.rate.needs(self.group, cost);
        cost == 0
            || self.of_burst.taken + needs <= self.group && self.of_period.taken + cost.min(n) <= n
    }

    pub(super) fn take(&mut self, cost: u32) {
        self.of_burst.take(cost.into());
        if self.counts_period {
            self.of_period.take(cost.into());
        }
    }

    /// Starts the sleeps that give back what has been taken. Call it after `refill` too.
    pub(super) fn start_refills(&mut self, mut sleep: impl FnMut(Duration, Refill)) {
        if self.rate.is_bucket() {
            // At most half, so that the other half can be spent while this one comes back.
            let step = self.rate.starts_a_sleep().min(self.group.div_ceil(2));
            if let Some(tokens) = self.of_burst.next_step(step) {
                sleep(self.rate.spacings(tokens), Refill::Burst(tokens));
            }
        } else if let Some(tokens) = self.of_burst.next_refill(self.group) {
            sleep(self.rate.spacings(self.group.max(self.of_burst.taken)), Refill::Burst(tokens));
        }
        if let Some(tokens) = self.of_period.next_refill(self.rate.n()) {
            sleep(self.rate.period(), Refill::Period(tokens));
        }
    }

    pub(super) fn refill(&mut self, refill: Refill) {
        let (allowance, tokens) = match refill {
            Refill::Burst(tokens) => (&mut self.of_burst, tokens),
            Refill::Period(tokens) => (&mut self.of_period, tokens),
        };
        allowance.taken -= tokens;
        allowance.sleeps -= 1;
    }

    /// Whether it is as it was when new.
    pub(super) fn is_idle(&self) -> bool {
        self.of_burst.taken == 0 && self.of_period.taken == 0
    }
}
