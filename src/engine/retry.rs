//! What follows an error.

use super::task::{Phase, Seat, Task};
use super::{Tasks, trace};
use crate::backoff::Backoff;
use crate::chain::{Chain, ErrOf, OkOf, Settings};
use crate::flag::Flag;
use crate::hooks::observers::{Observer, Retrying};
use crate::hooks::rules::Rule;
use crate::hooks::signals::Halt;
use crate::hooks::turns::Turn;
use crate::limits::{Due, Patience, Sleeps};
use crate::outputs::Store;
use crate::pace::Refused;
use crate::retry_budget::RetryBudget;
use core::task::Waker;
use core::time::Duration;

/// After this many attempts, and again after as many, a retry without a delay lets a new task go
/// first. Otherwise a task that always fails would hold up all the others.
const ATTEMPTS_IN_A_ROW: u32 = 16;

/// The retry options that are plain values.
pub(super) struct Retries {
    most: u32,
    backoff: Option<Backoff>,
    budget: Option<RetryBudget>,
    pub(super) patience: Option<Duration>,
}

impl Retries {
    #[inline]
    pub(super) fn new(settings: &mut Settings) -> Self {
        Self {
            most: settings.retries,
            backoff: settings.backoff.take(),
            budget: settings.budget.take(),
            patience: settings.patience.map(Patience::length),
        }
    }

    #[inline]
    pub(super) fn reward_success(&mut self) {
        if let Some(budget) = &mut self.budget {
            budget.reward_success();
        }
    }

    /// The backoff before a task's `retry`, counted from 1, or `None` if the budget is empty.
    #[inline]
    fn spend(&mut self, retry: u32) -> Option<Duration> {
        if self.budget.as_mut().is_some_and(|budget| !budget.take()) {
            return None;
        }
        Some(self.backoff.as_mut().map_or(Duration::ZERO, |backoff| backoff.before(retry)))
    }
}

/// The error that a task settles with.
pub(super) struct Last<E> {
    pub(super) error: E,
    pub(super) cut_short: bool,
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> Tasks<P, S> {
    /// Tells the gate and the throttle of an attempt that ended with anything but a refusal.
    #[inline]
    pub(super) fn answered(&mut self, task: &mut Task<P>, ok: bool, overload: bool, waker: &Waker) {
        if Self::THROTTLED {
            task.turn.ended(ok || self.waits_out());
        }
        if Self::GATED {
            self.gate.limits.answered(task.id, overload, &mut self.timers.with(waker));
        }
    }

    fn refused(&mut self, task: &mut Task<P>, delay: Duration, waker: &Waker) -> Refused {
        if Self::THROTTLED {
            return task.turn.refused(delay);
        }
        let goes_again = self.gate.limits.refused(task.id, delay, &mut self.timers.with(waker));
        self.settle_given_up(waker);
        if goes_again { Refused::GoesAgain } else { Refused::ForGood }
    }

    #[inline]
    fn waits_out(&self) -> bool {
        P::Retries::ON && P::Paced::ON && self.retries.patience.is_some()
    }

    /// Has the task wait for another attempt, or else gives back the error.
    #[inline]
    pub(super) fn failed(
        &mut self,
        seat: &mut Seat<P>,
        error: P::Error,
        span: &trace::Span,
        waker: &Waker,
    ) -> Option<Last<P::Error>> {
        let last = |error, cut_short| Some(Last { error, cut_short });
        let task = &mut seat.task;
        let mut servers_delay = None;
        if P::Paced::ON && self.waits_out() && self.rules.is_busy(&error) {
            let delay = *servers_delay.insert(self.rules.delay(&error));
            match self.refused(task, delay, waker) {
                Refused::GoesAgain => {}
                Refused::ForGood => return last(error, false),
                Refused::GaveUp => return last(error, true),
            }
        } else {
            let adapts = P::Rules::ADAPTS && self.gate.limits.adapts();
            let overload = adapts && self.rules.is_overload(&error);
            self.answered(task, false, overload, waker);
        }
        if !P::Retries::ON || P::Timeouts::ON && self.timeouts.task.is_late(task.id) {
            return last(error, false);
        }
        let refused = servers_delay.is_some();
        if !(refused || task.retries < self.retries.most && self.rules.allows_retry(&error)) {
            return last(error, false);
        }

        match if P::Halts::ON { self.halts.poll(waker) } else { Halt::No } {
            Halt::No => {}
            Halt::Stop => return last(error, true),
            // It is cancelled with the others, in input order.
            Halt::Cancel => {
                seat.phase = Phase::Ready;
                return None;
            }
        }
        let delay = match servers_delay {
            Some(delay) => delay,
            None => {
                let Some(backoff) = self.retries.spend(task.retries + 1) else {
                    return last(error, true);
                };
                task.retries += 1;
                backoff.max(self.rules.delay(&error))
            }
        };
        let (index, attempt) = (task.index, task.attempts);
        trace::retrying(span, index, attempt, delay);
        self.observers.retrying(&Retrying { index, attempt, error: &error, delay, refused });

        let may_end_waiting = P::Stops::ON || P::Timeouts::ON && self.timeouts.task.is_on();
        if may_end_waiting || refused || Self::THROTTLED && self.waits_out() {
            *task.last_error = Some(error);
        }
        match (refused, Self::THROTTLED) {
            (false, _) => self.wait(seat, delay, waker),
            // The server's delay binds every task, so it is for the throttle or the pace to keep.
            (true, true) => self.wait(seat, Duration::ZERO, waker),
            (true, false) => self.gate.put(task),
        }
        None
    }

    /// Has the task wait for `delay`, at the gate or in its slot.
    #[inline]
    fn wait(&mut self, seat: &mut Seat<P>, delay: Duration, waker: &Waker) {
        let (task, mut timers) = (&mut seat.task, self.timers.with(waker));
        if Self::GATED {
            if delay.is_zero() && task.attempts % ATTEMPTS_IN_A_ROW == 0 {
                self.gate.limits.stand_aside(task.id);
            } else {
                self.gate.limits.retry(task.id, delay, &mut timers);
            }
            self.gate.put(task);
        } else if P::Timed::ON && !delay.is_zero() {
            seat.phase = Phase::Backoff(timers.begin(delay, Due::Retry(task.id)));
        } else {
            seat.phase = Phase::Ready;
        }
    }

    /// Whether a retry that could start in its slot at once lets the others go first.
    #[inline]
    pub(super) fn stands_aside(&mut self, task: &Task<P>) -> bool {
        let stands_aside = task.attempts % ATTEMPTS_IN_A_ROW == 0;
        if stands_aside && self.can_take() {
            self.budget.leave_one_step();
        }
        stands_aside
    }
}
