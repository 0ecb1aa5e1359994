//! When a request may start if it goes next, and whether it gives up instead. This is a plain value,
//! and knows nothing of the queue or of wakers.

use super::latency::LatencyLimit;
use super::overload::Overload;
use super::queue::{Order, Request};
use super::rates::RateLimiters;
use crate::limiter::{Ending, Limiter, NEVER};
use core::time::Duration;

#[derive(Default)]
pub(super) struct Admission {
    pub(super) now: Duration,
    pub(super) limiter: Limiter,
    pub(super) rates: RateLimiters,
    pub(super) cost_rates: RateLimiters,
    pub(super) latency: Option<LatencyLimit>,
    pub(super) overload: Overload,
    /// The end of `hold_for`.
    held_until: Duration,
}

impl Admission {
    pub(super) fn advance(&mut self, now: Duration, anyone_waited: bool) {
        let was_held = self.now < self.held_until;
        // Threads read the clock in one order, and may take the lock in another.
        let now = self.now.max(now);
        if was_held && anyone_waited {
            self.limiter.extend_patience(now.min(self.held_until) - self.now);
        }
        self.now = now;
        self.limiter.advance(now, anyone_waited);
    }

    pub(super) fn order(&self) -> Order<'_> {
        Order { limiter: &self.limiter, newest_first: self.overload.is_on(self.now) }
    }

    /// Whether one start can keep the next from starting, though the limit has room.
    pub(super) fn spaces_starts(&self) -> bool {
        let has_rates = !self.rates.is_empty() || !self.cost_rates.is_empty();
        has_rates || self.limiter.is_pacing() || self.latency.is_some()
    }

    /// How many attempts the pace and the target latency allow at once.
    pub(super) fn limit(&self) -> usize {
        self.latency.as_ref().map_or(usize::MAX, LatencyLimit::limit).min(self.limiter.window())
    }

    /// `least_patience` is that of the other waiters.
    pub(super) fn ready_at(&self, request: &Request, least_patience: Duration) -> Duration {
        if self.latency.as_ref().is_some_and(|it| self.limiter.running() >= it.limit()) {
            return NEVER;
        }
        // A patience that has run out no longer calls for a probe at its end.
        let own = request.history.patience();
        let own = if self.limiter.has_outlasted(own) { NEVER } else { own };
        let by_limiter = self.limiter.ready_at(&request.history, least_patience.min(own));
        let by_rates = self.rates.ready_at(1).max(self.cost_rates.ready_at(request.cost));
        by_limiter.max(by_rates).max(self.held_until)
    }

    /// When `hold_for` and the server's delay are both over.
    pub(super) fn held_until(&self) -> Duration {
        self.held_until.max(self.limiter.delay_ends())
    }

    /// Whether a request that can't start now gives up, rather than wait.
    pub(super) fn gives_up(&self, request: &Request) -> bool {
        let is_too_late = self.held_until().max(request.not_before) > request.deadline;
        is_too_late || self.now >= request.deadline || self.is_out_of_patience(request)
    }

    /// Whether an outage has outlasted its patience, or the server's delay will.
    pub(super) fn is_out_of_patience(&self, request: &Request) -> bool {
        let patience = request.history.patience();
        let held_for = self.held_until.saturating_sub(self.now);
        let ends = self.limiter.end_of(patience).max(self.now).saturating_add(held_for);
        self.limiter.has_outlasted(patience) && !self.limiter.awaits_a_newcomer(&request.history)
            || self.limiter.delay_ends() > ends
    }

    pub(super) fn started(&mut self, request: &mut Request, least_patience: Duration) {
        self.limiter.started(&mut request.history, least_patience);
        self.rates.charge(self.now, 1);
        self.cost_rates.charge_attempt(self.now, request.cost, request.history.attempt());
    }

    /// `asked_at` is when the caller first asked for a permit.
    pub(super) fn ended(&mut self, request: &Request, ending: Ending, asked_at: Duration) {
        let (task, began) = (&request.history, request.history.began());
        if let Some(latency) = &mut self.latency {
            latency.ended(began, self.now, ending == Ending::Answered, self.limiter.running());
        }
        self.limiter.ended(task);
        match ending {
            Ending::Answered => {
                self.limiter.answered(task);
                self.overload.answered();
            }
            Ending::Dropped => self.overload.dropped(self.now, began - asked_at, self.now - began),
            _ => {}
        }
    }

    pub(super) fn hold_for(&mut self, length: Duration) {
        self.held_until = self.held_until.max(self.now.saturating_add(length));
    }

    pub(super) fn resume(&mut self) {
        self.held_until = Duration::ZERO;
        self.limiter.resume();
    }
}
