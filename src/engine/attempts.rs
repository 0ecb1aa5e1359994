//! A task's attempts: each one starts and ends here, and the task then settles or goes on.

use super::job::{Job, Outcome, Stage, Step};
use super::running::Slot;
use super::task::Task;
use super::{Admitted, Tasks, trace};
use crate::chain::{Chain, ErrOf, OkOf, ResultOf};
use crate::error::Interrupted;
use crate::flag::Flag;
use crate::hooks::{Hooks, Permits, Progress, Retrying, Shutdown};
use crate::launch::Launch;
use crate::limiter::{Ending, Verdict};
use crate::outputs::{Settled, Store};
use core::mem;
use core::task::{Poll, Waker};
use core::time::Duration;

/// After this many attempts, and again after as many, a retry without a delay lets a new task go
/// first. Otherwise a task that always fails would hold up all the others.
const ATTEMPTS_IN_A_ROW: u32 = 16;

/// How often a task that gave up at its throttle checks whether the batch still has attempts running.
const CHECK_FOR_ANSWERS: Duration = Duration::from_millis(250);

/// What follows a failed attempt.
enum Decision {
    /// Another attempt, after this delay.
    Retry(Duration),
    /// Another attempt, when the limiter allows. This was the server's delay, or zero.
    Resend(Duration),
    Settle {
        cut_short: bool,
    },
    /// The batch is cancelled, and will settle its tasks in input order.
    Cancel,
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> Tasks<P, S> {
    /// Puts the task that was admitted in a vacant job, and runs it.
    #[cfg_attr(not(any(debug_assertions, target_os = "none")), inline(always))]
    pub(super) fn start(
        &mut self,
        slot: &mut Slot<'_, P>,
        admitted: Admitted<P::Permit>,
        work: &mut Option<P::Task>,
    ) {
        let job = &mut *slot.job;
        match (admitted, self.queue.get()) {
            (Admitted::New(index), _) => {
                job.task.begin(index, work, &mut self.hooks, &self.settings)
            }
            (Admitted::Queued(ticket, permit), Some(queue)) => {
                job.permit = Some(permit);
                queue.start(ticket, &mut job.task);
            }
            (Admitted::Queued(..), None) => unreachable!("there is no queue"),
        }
        let polled = self.next_attempt(slot, work);
        self.run(slot, polled);
    }

    /// Takes a job from outcome to outcome, until it has to wait or its task has left it.
    #[cfg_attr(not(any(debug_assertions, target_os = "none")), inline(always))]
    pub(super) fn run(&mut self, slot: &mut Slot<'_, P>, mut polled: Step<P>) {
        while let Poll::Ready(outcome) = polled {
            polled = match outcome {
                Outcome::Returned(Ok(value)) => return self.succeeded(slot, value),
                Outcome::Returned(Err(error)) => self.failed(slot, error, true),
                Outcome::Interrupted(why) => self.interrupted(slot, why),
                Outcome::WaitEnded => self.wait_ended(slot),
            };
        }
    }

    /// Starts the task's next attempt, unless it is out of time or must wait for its throttle.
    #[cfg_attr(not(any(debug_assertions, target_os = "none")), inline(always))]
    fn next_attempt(&mut self, slot: &mut Slot<'_, P>, work: &mut Option<P::Task>) -> Step<P> {
        self.budget.spend();
        slot.job.stage = Stage::Throttle;
        if slot.job.task.is_out_of_time(slot.timer_waker) {
            return Poll::Ready(Outcome::Interrupted(Interrupted::TimedOut));
        }
        match slot.job.task.poll_throttle(slot.waker) {
            Poll::Ready(Outcome::WaitEnded) => self.start_attempt(slot, work),
            Poll::Ready(gave_up) => Poll::Ready(gave_up),
            Poll::Pending => self.start_timeouts(slot),
        }
    }

    /// Calls the task's factory, and gives the attempt its first poll.
    #[cfg_attr(not(any(debug_assertions, target_os = "none")), inline(always))]
    fn start_attempt(&mut self, slot: &mut Slot<'_, P>, work: &mut Option<P::Task>) -> Step<P> {
        self.running_attempts += usize::from(P::Throttled::ON);
        let polled = slot.job.start_attempt(work, slot.waker);
        self.budget.lose_freshness();
        if polled.is_pending() { self.start_timeouts(slot) } else { polled }
    }

    /// A backoff, a wait for the throttle, or one of admission's sleeps is over.
    fn wait_ended(&mut self, slot: &mut Slot<'_, P>) -> Step<P> {
        self.budget.spend();
        // On a shutdown the job stays as it is, and settles with the others in input order.
        let may_start = self.poll_shutdown(slot.batch_waker) == Shutdown::No;
        if matches!(slot.job.stage, Stage::GivingUp) && self.awaits_answers(slot) {
            return Poll::Pending;
        }
        match (slot.job.stage, self.queue.get()) {
            (Stage::Sleep(end), Some(queue)) => queue.admission.sleep_ended(end),
            _ if !may_start => return Poll::Pending,
            (Stage::Backoff, Some(queue)) => queue.retry(&mut slot.job.task, false),
            (Stage::Backoff, None) | (Stage::GivingUp, _) => {
                return self.next_attempt(slot, &mut None);
            }
            _ if slot.job.task.is_out_of_time(slot.timer_waker) => {
                return Poll::Ready(Outcome::Interrupted(Interrupted::TimedOut));
            }
            _ => return self.start_attempt(slot, &mut None),
        }
        slot.job.stage = Stage::Vacant;
        Poll::Pending
    }

    /// A timeout, a panic, or the end of the task's patience at a throttle.
    fn interrupted(&mut self, slot: &mut Slot<'_, P>, why: Interrupted) -> Step<P> {
        let job = &mut *slot.job;
        if why == Interrupted::TimedOut {
            trace::timed_out(&job.span, job.task.index, job.task.attempts);
        }
        if matches!(job.stage, Stage::Attempt) {
            return self.failed(slot, self.error_for(why), false);
        }
        if why == Interrupted::Unavailable && self.awaits_answers(slot) {
            return self.start_timeouts(slot);
        }
        slot.job.vacate();
        self.settle_waiting(&mut slot.job.task, why);
        Poll::Pending
    }

    /// Has a task that gave up at its throttle sleep instead, if the batch's attempts may yet be answered.
    fn awaits_answers(&mut self, slot: &mut Slot<'_, P>) -> bool {
        let awaits = self.running_attempts > 0 && slot.job.task.may_await_answers();
        if awaits {
            slot.job.sleep.start(CHECK_FOR_ANSWERS, &mut self.timer);
            slot.wait_in(Stage::GivingUp);
        }
        awaits
    }

    #[cfg_attr(not(any(debug_assertions, target_os = "none")), inline(always))]
    fn succeeded(&mut self, slot: &mut Slot<'_, P>, value: P::Value) {
        if let Err(panicked) = slot.job.drop_attempt() {
            drop(value);
            return self.run_after_panic(slot, panicked);
        }
        let job = &mut *slot.job;
        (job.stage, job.span) = (Stage::Vacant, trace::Span::none());
        self.report(&mut job.task, Ending::Answered);
        if let Some(budget) = &self.settings.retry_budget {
            budget.reward_success();
        }
        self.settle(&mut job.task, Ok(value), false);
    }

    #[cold]
    fn run_after_panic(&mut self, slot: &mut Slot<'_, P>, why: Interrupted) {
        self.run(slot, Poll::Ready(Outcome::Interrupted(why)));
    }

    /// Settles the task, or has it wait for its next attempt. `is_answer` says that the attempt
    /// returned the error itself.
    fn failed(&mut self, slot: &mut Slot<'_, P>, error: P::Error, is_answer: bool) -> Step<P> {
        if let Err(panicked) = slot.job.drop_attempt() {
            drop(error);
            return Poll::Ready(Outcome::Interrupted(panicked));
        }
        let (Job { task, stage, span, .. }, batch_waker) = (&mut *slot.job, slot.batch_waker);
        let span = mem::replace(span, trace::Span::none());
        *stage = Stage::Vacant;
        let is_late = self.settings.task_timeout == Some(Duration::ZERO)
            || task.is_out_of_time(slot.timer_waker);
        let (delay, refused) = match self.decide(task, &error, is_answer, is_late, batch_waker) {
            Decision::Retry(delay) => (delay, false),
            Decision::Resend(delay) => (delay, true),
            Decision::Settle { cut_short } => {
                self.settle(task, Err(error), cut_short);
                self.settle_given_up();
                return Poll::Pending;
            }
            Decision::Cancel => {
                *stage = Stage::Backoff;
                return Poll::Pending;
            }
        };
        let (index, attempt) = (task.index, task.attempts);
        trace::retrying(&span, index, attempt, delay);
        self.hooks.retrying(&Retrying { index, attempt, error: &error, delay, refused });
        let may_be_result =
            refused || P::Stops::ON || self.settings.task_timeout.is_some() || task.may_give_up();
        task.last_error = may_be_result.then_some(error);
        task.start_deadline(self.settings.task_timeout, &mut self.timer, slot.timer_waker);
        // A server's delay binds every task, so it is the limiter that keeps it.
        self.wait_to_retry(slot, if refused { Duration::ZERO } else { delay })
    }

    /// Reports the failure to whoever paces the task, and applies the retry options.
    fn decide(
        &mut self,
        task: &mut Task<P>,
        error: &P::Error,
        is_answer: bool,
        is_late: bool,
        waker: &Waker,
    ) -> Decision {
        let (hooks, waits_out) = (&mut self.hooks, self.settings.patience.is_some());
        // The end of `task_timeout` is the caller's doing, and never a refusal.
        let is_refusal = waits_out && (is_answer || !is_late) && hooks.is_busy(error);
        let ending = match () {
            () if is_refusal => Ending::Refused(hooks.delay(error)),
            () if !waits_out && hooks.is_overload(error) => Ending::Overloaded,
            () if !is_answer => Ending::Dropped,
            () if waits_out => Ending::Answered,
            () => Ending::Failed,
        };
        let goes_on = match self.report(task, ending) {
            _ if is_late => false,
            Some(Verdict::Retry(_)) => true,
            Some(Verdict::SingledOut) => false,
            Some(Verdict::GivesUp) => return Decision::Settle { cut_short: task.may_give_up() },
            None => task.retries < self.settings.retries && self.hooks.allows_retry(error),
        };
        if !goes_on {
            return Decision::Settle { cut_short: false };
        }
        match (self.poll_shutdown(waker), ending) {
            (Shutdown::Stop, _) => return Decision::Settle { cut_short: true },
            (Shutdown::Cancel, _) => return Decision::Cancel,
            (Shutdown::No, Ending::Refused(delay)) => return Decision::Resend(delay),
            (Shutdown::No, _) => {}
        }
        if self.settings.retry_budget.as_ref().is_some_and(|budget| !budget.take()) {
            return Decision::Settle { cut_short: true };
        }
        task.retries += 1;
        let asked = self.hooks.delay(error);
        let backoff = self.settings.backoff.as_mut();
        Decision::Retry(backoff.map_or(asked, |backoff| backoff.before(task.retries, asked)))
    }

    /// Tells admission and the throttle how an attempt ended. A refusal gets a verdict, from the
    /// one that has the limiter.
    fn report(&mut self, task: &mut Task<P>, ending: Ending) -> Option<Verdict> {
        let of_batch =
            self.queue.get().and_then(|queue| queue.admission.ended(task.ticket, ending));
        self.running_attempts -= usize::from(P::Throttled::ON);
        task.report_to_throttle(ending, self.running_attempts == 0).or(of_batch)
    }

    fn wait_to_retry(&mut self, slot: &mut Slot<'_, P>, delay: Duration) -> Step<P> {
        let yields = delay.is_zero() && slot.job.task.attempts % ATTEMPTS_IN_A_ROW == 0;
        if yields {
            self.budget.yield_after_a_start();
        }
        match self.queue.get() {
            Some(queue) if delay.is_zero() => {
                queue.retry(&mut slot.job.task, yields);
                return Poll::Pending;
            }
            None if delay.is_zero() && !yields && !self.budget.is_spent() => {
                slot.job.stage = Stage::Backoff;
                if self.poll_shutdown(slot.batch_waker) != Shutdown::No {
                    return Poll::Pending;
                }
                return self.next_attempt(slot, &mut None);
            }
            _ => {}
        }
        slot.job.sleep.start(delay, &mut self.timer);
        slot.wait_in(Stage::Backoff);
        self.start_timeouts(slot)
    }

    /// Settles a task that has no attempt running: with its last error, or else for the reason `why`.
    pub(super) fn settle_waiting(&mut self, task: &mut Task<P>, why: Interrupted) {
        let cut_short = why != Interrupted::TimedOut;
        let error = task.last_error.take().unwrap_or_else(|| self.error_for(why));
        self.settle(task, Err(error), cut_short);
    }

    /// Frees all that the task holds, so that its job can take the next.
    #[cfg_attr(not(any(debug_assertions, target_os = "none")), inline(always))]
    pub(super) fn settle(&mut self, task: &mut Task<P>, result: ResultOf<P>, cut_short: bool) {
        task.end();
        if let Some(queue) = self.queue.get() {
            queue.admission.settled(task.ticket);
            if self.input.unsettled == 1 {
                queue.permits.release();
            }
        }
        self.deliver(task.index, task.attempts, task.work.get(), result, cut_short);
    }

    /// Counts a task as settled, and stores its result.
    #[cfg_attr(not(any(debug_assertions, target_os = "none")), inline(always))]
    pub(super) fn deliver(
        &mut self,
        index: usize,
        attempts: u32,
        work: Option<&mut Option<P::Task>>,
        result: ResultOf<P>,
        cut_short: bool,
    ) {
        let (progress, failed) = (&mut self.progress, result.is_err());
        self.input.unsettled -= 1;
        progress.done = progress.done.saturating_add(1);
        progress.failed = progress.failed.saturating_add(failed.into());
        let result = P::Launch::hand_back(work, result);
        self.hooks.settled(Progress { index, attempts, ..*progress });
        if let Some(shutdown) = self.shutdown.get() {
            shutdown.count(failed);
        }
        self.results.put(Settled { index, attempts, result, cut_short });
    }
}
