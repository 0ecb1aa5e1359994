//! The life of a slot: an attempt is polled, it ends, and its task settles or goes on.

use super::tasks::{SlotOf, Tasks, Waiting};
use super::trace;
use crate::chain::{Chain, ErrOf, OkOf, ResultOf};
use crate::flag::Flag;
use crate::hooks::observers::{Observer, Retrying};
use crate::hooks::rules::Rule;
use crate::hooks::signals::Halt;
use crate::limits::Limits;
use crate::outputs::{Output, Store};
use core::mem;
use core::task::{Context, Poll};
use core::time::Duration;

/// After this many attempts, and again after as many, a retry without a delay lets a new task go
/// first. Otherwise a task that always fails would hold up all the others.
const ATTEMPTS_IN_A_ROW: u32 = 16;

/// A failed attempt whose task goes on.
pub(super) struct Retry<E> {
    error: E,
    /// `None` after a refusal, when the pace says how long.
    delay: Option<Duration>,
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> Tasks<P, S> {
    /// Runs attempt after attempt in the slot, which is vacant or whose attempt has just `ended`.
    /// Says whether one is pending in it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn run(
        &mut self,
        number: usize,
        mut slot: SlotOf<'_, P>,
        mut ended: Option<ResultOf<P>>,
    ) -> bool {
        loop {
            let retry = match ended {
                Some(result) => self.conclude(number, slot.as_mut(), result),
                None => None,
            };
            let built = if Self::WAITS && self.retries_in_place(slot.as_mut(), retry) {
                self.build(slot.as_mut(), &mut None)
            } else {
                let Some(built) = self.start_next(number, slot.as_mut()) else { return false };
                built
            };
            let polled = match built {
                Ok(()) => self.poll_attempt(slot.as_mut()),
                Err(panicked) => Poll::Ready(Err(panicked)),
            };
            self.budget.lose_freshness();
            if let (true, Some(limits)) = (P::Paced::ON, &mut self.limits) {
                limits.bill_if_many(&mut self.timers);
            }
            ended = Some(match polled {
                Poll::Ready(result) => result,
                Poll::Pending if !P::Timed::ON => return true,
                Poll::Pending if self.has_no_time() => self.timed_out(slot.as_mut()),
                Poll::Pending => {
                    self.attempt_deadlines.add(number);
                    return true;
                }
            });
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn poll_attempt(&self, slot: SlotOf<'_, P>) -> Poll<ResultOf<P>> {
        let slot = slot.project();
        // The waker of an attempt that has ended may still be woken.
        let Some(attempt) = slot.future.as_pin_mut() else { return Poll::Pending };
        let _entered = slot.tag.span.enter();
        match self.guard(|| attempt.poll(&mut Context::from_waker(slot.waker))) {
            Ok(Poll::Ready(raw)) => Poll::Ready(P::Output::to_result(raw)),
            Ok(Poll::Pending) => Poll::Pending,
            Err(panicked) => Poll::Ready(Err(panicked)),
        }
    }

    /// Gives the error for a destructor that panics.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn drop_attempt(
        &mut self,
        number: usize,
        slot: SlotOf<'_, P>,
    ) -> Result<(), P::Error> {
        let mut slot = slot.project();
        let _entered = slot.tag.span.enter();
        let dropped = self.guard(|| slot.future.set(None));
        if Self::WAITS {
            self.running -= 1;
            slot.tag.permit = None;
        }
        if P::Timed::ON {
            self.attempt_deadlines.remove(number, &mut self.timers);
        }
        dropped
    }

    /// Drops the attempt that gave `result`, and settles its task unless that goes on.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn conclude(
        &mut self,
        number: usize,
        mut slot: SlotOf<'_, P>,
        mut result: ResultOf<P>,
    ) -> Option<Retry<P::Error>> {
        if let Err(panicked) = self.drop_attempt(number, slot.as_mut()) {
            result = Err(panicked);
        }
        let running = slot.project().tag;
        let span = mem::replace(&mut running.span, trace::Span::none());
        if Self::WAITS {
            if let Err(error) = result {
                return self.judge(&mut running.task, error, &span);
            }
            if let (Some(number), Some(limits)) = (running.task.number, &mut self.limits) {
                limits.answered(number, false, &mut self.timers);
            }
        }
        self.settle(&mut running.task, result, false);
        None
    }

    /// Decides whether a task goes on after an error.
    fn judge(
        &mut self,
        task: &mut super::tasks::Started<crate::chain::KeptOf<P>>,
        error: P::Error,
        span: &trace::Span,
    ) -> Option<Retry<P::Error>> {
        let mut refusal_delay = None;
        let mut may_retry = !task.number.is_some_and(|task| self.task_deadlines.is_late(task));
        if let (Some(number), Some(limits)) = (task.number, &mut self.limits) {
            if limits.waits_out() && self.rules.is_busy(&error) {
                let delay = *refusal_delay.insert(self.rules.delay(&error));
                may_retry &= limits.refused(number, delay, &mut self.timers);
                self.settle_given_up();
            } else {
                let overload = limits.adapts() && self.rules.is_overload(&error);
                limits.answered(number, overload, &mut self.timers);
            }
        }
        let refused = refusal_delay.is_some();
        may_retry = may_retry
            && (refused || task.retries < self.settings.retries && self.rules.allows_retry(&error));

        let halt = if may_retry { self.poll_halt() } else { Halt::No };
        if may_retry && self.is_aborted() {
            // It is cancelled with the others, in input order.
            return Some(Retry { error, delay: None });
        }
        let budget = self.settings.budget.as_mut().filter(|_| !refused);
        if !may_retry || halt == Halt::Stop || budget.is_some_and(|budget| !budget.take()) {
            self.settle(task, Err(error), may_retry);
            return None;
        }

        let delay = refusal_delay.unwrap_or_else(|| {
            task.retries += 1;
            let backoff =
                self.settings.backoff.as_mut().map(|backoff| backoff.before(task.retries));
            self.rules.delay(&error).max(backoff.unwrap_or_default())
        });
        let (index, attempt) = (task.index, task.attempts);
        trace::retrying(span, index, attempt, delay);
        self.observers.retrying(&Retrying { index, attempt, error: &error, delay });
        Some(Retry { error, delay: (!refused).then_some(delay) })
    }

    /// Settles the refused tasks for which patience has run out.
    pub(super) fn settle_given_up(&mut self) {
        while let Some(number) = self.limits.as_mut().and_then(|limits| limits.pop_given_up()) {
            if !self.is_aborted() {
                self.settle_waiting(number);
            }
        }
    }

    /// Says whether the retry starts next for certain, and otherwise has it wait.
    #[inline]
    fn retries_in_place(&mut self, slot: SlotOf<'_, P>, retry: Option<Retry<P::Error>>) -> bool {
        let Some(retry) = retry else { return false };
        let in_place = retry.delay == Some(Duration::ZERO)
            && !self.all_pass_limits
            && slot.tag.task.attempts % ATTEMPTS_IN_A_ROW != 0
            && self.poll_halt() == Halt::No;
        if !in_place {
            self.wait(slot, retry);
        }
        in_place
    }

    /// Moves the task out of its slot, to wait for its retry.
    pub(super) fn wait(&mut self, slot: SlotOf<'_, P>, Retry { error, delay }: Retry<P::Error>) {
        let mut task = mem::take(&mut slot.project().tag.task);
        let may_be_result = P::Stops::ON || self.task_deadlines.is_on() || delay.is_none();
        let last_error = may_be_result.then_some(error);
        let limits = self.limits.get_or_insert_with(|| Limits::new(None, false));
        let number = *task.number.get_or_insert_with(|| limits.add_started(task.order));
        match delay {
            Some(Duration::ZERO) if task.attempts % ATTEMPTS_IN_A_ROW == 0 => {
                limits.stand_aside(number);
            }
            Some(delay) => limits.retry(number, delay, &mut self.timers),
            None => {}
        }
        self.waiting.insert(number, Waiting::Retry { task, last_error });
    }
}
