//! What follows an error.

use super::records::{SlotOf, Started, Waiting};
use super::{Tasks, trace};
use crate::chain::{Chain, ErrOf, KeptOf, OkOf};
use crate::flag::Flag;
use crate::hooks::observers::{Observer, Retrying};
use crate::hooks::rules::Rule;
use crate::hooks::signals::Halt;
use crate::limits::Limits;
use crate::outputs::Store;
use core::mem;
use core::time::Duration;

/// After this many attempts, and again after as many, a retry without a delay lets a new task go
/// first. Otherwise a task that always fails would hold up all the others.
const ATTEMPTS_IN_A_ROW: u32 = 16;

#[derive(Clone, Copy)]
enum Failure {
    Ordinary,
    /// With the delay that the server asked for.
    Refusal {
        delay: Duration,
    },
    /// Patience has run out, or this task is always refused.
    LastRefusal,
}

/// A failed attempt whose task goes on.
pub(super) struct Retry<E> {
    error: E,
    /// `None` after a refusal, when the pace says how long.
    delay: Option<Duration>,
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> Tasks<P, S> {
    /// Decides whether a task goes on after an error.
    pub(super) fn judge(
        &mut self,
        task: &mut Started<KeptOf<P>>,
        error: P::Error,
        span: &trace::Span,
    ) -> Option<Retry<P::Error>> {
        let failure = self.tell_limits(task.number, &error);
        let in_time = !task.number.is_some_and(|number| self.task_deadlines.is_late(number));
        let goes_on = match failure {
            Failure::Ordinary => {
                in_time && task.retries < self.settings.retries && self.rules.allows_retry(&error)
            }
            Failure::Refusal { .. } => in_time,
            Failure::LastRefusal => false,
        };
        if !goes_on {
            self.settle(task, Err(error), false);
            return None;
        }

        let delay = match (self.poll_halt(), failure) {
            // It is cancelled with the others, in input order.
            (Halt::Cancel, _) => return Some(Retry { error, delay: None }),
            (Halt::Stop, _) => None,
            (Halt::No, Failure::Refusal { delay }) => Some(delay),
            (Halt::No, _) => self.spend_retry(task, &error),
        };
        let Some(delay) = delay else {
            self.settle(task, Err(error), true);
            return None;
        };
        let (index, attempt) = (task.index, task.attempts);
        trace::retrying(span, index, attempt, delay);
        self.observers.retrying(&Retrying { index, attempt, error: &error, delay });
        Some(Retry { error, delay: matches!(failure, Failure::Ordinary).then_some(delay) })
    }

    fn tell_limits(&mut self, number: Option<usize>, error: &P::Error) -> Failure {
        let (Some(number), Some(limits)) = (number, &mut self.limits) else {
            return Failure::Ordinary;
        };
        if limits.waits_out() && self.rules.is_busy(error) {
            let delay = self.rules.delay(error);
            let goes_on = limits.refused(number, delay, &mut self.timers);
            self.settle_given_up();
            return if goes_on { Failure::Refusal { delay } } else { Failure::LastRefusal };
        }
        let overload = limits.adapts() && self.rules.is_overload(error);
        limits.answered(number, overload, &mut self.timers);
        Failure::Ordinary
    }

    /// The wait before the retry, or `None` if the budget is empty.
    fn spend_retry(&mut self, task: &mut Started<KeptOf<P>>, error: &P::Error) -> Option<Duration> {
        if self.settings.budget.as_mut().is_some_and(|budget| !budget.take()) {
            return None;
        }
        task.retries += 1;
        let backoff = match &mut self.settings.backoff {
            Some(backoff) => backoff.before(task.retries),
            None => Duration::ZERO,
        };
        Some(backoff.max(self.rules.delay(error)))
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
    pub(super) fn retries_in_place(
        &mut self,
        slot: SlotOf<'_, P>,
        retry: Option<Retry<P::Error>>,
    ) -> bool {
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
