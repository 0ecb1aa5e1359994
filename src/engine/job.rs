//! A job is a task together with the one thing that it waits for.

use super::sleep::{Reusable, Sleep};
use super::task::Task;
use super::{panics, trace};
use crate::admission::SleepEnd;
use crate::chain::{Chain, Parts};
use crate::error::Interrupted;
use crate::flag::IfOn;
use crate::hooks::Hooks;
use crate::launch::Launch;
use crate::outputs::Output;
use core::task::{Poll, Waker};

/// What a job waits for.
#[derive(Clone, Copy)]
pub(super) enum Stage {
    /// Nothing: it has no task, and is free for the next.
    Vacant,
    /// A permit from the task's throttle.
    Throttle,
    /// The attempt's result.
    Attempt,
    /// The end of the sleep before a retry.
    Backoff,
    /// The end of the batch's running attempts, before the task gives up at its throttle. It checks
    /// for that after each sleep.
    GivingUp,
    /// The end of a sleep that admission asked for. The job has no task.
    Sleep(SleepEnd),
}

/// How a stage ended.
pub(super) enum Outcome<V, E> {
    Returned(Result<V, E>),
    Interrupted(Interrupted),
    WaitEnded,
}

pub(super) type OutcomeOf<P> = Outcome<<P as Parts>::Value, <P as Parts>::Error>;

/// A job's next outcome, or `Pending` if there is nothing more to do in it now: it waits, or its task
/// has settled or gone to the queue.
pub(super) type Step<P> = Poll<OutcomeOf<P>>;

pub(super) struct Job<P: Parts> {
    pub(super) stage: Stage,
    attempt: Reusable<P::Attempt>,
    pub(super) timeout: IfOn<P::Timeouts, Sleep<P::Sleep>>,
    /// Whether the attempt has been polled for a wake.
    pub(super) was_woken: bool,
    /// From `with_permit`.
    pub(super) permit: Option<P::Permit>,
    pub(super) span: trace::Span,
    pub(super) sleep: Sleep<P::Sleep>,
    pub(super) task: Task<P>,
}

impl<P: Parts> Job<P> {
    pub(super) fn vacant() -> Self {
        Self {
            stage: Stage::Vacant,
            attempt: Reusable::new(),
            timeout: IfOn::new(Sleep::new),
            was_woken: false,
            permit: None,
            span: trace::Span::none(),
            sleep: Sleep::new(),
            task: Task::blank(),
        }
    }

    pub(super) fn is_vacant(&self) -> bool {
        matches!(self.stage, Stage::Vacant)
    }

    /// Ends a wait between attempts.
    pub(super) fn vacate(&mut self) {
        self.sleep.cancel();
        (self.stage, self.permit, self.span) = (Stage::Vacant, None, trace::Span::none());
    }
}

impl<P: Chain> Job<P> {
    /// Polls what the job waits for, after a wake.
    #[inline]
    pub(super) fn poll(&mut self, waker: &Waker) -> Step<P> {
        self.was_woken = true;
        match self.stage {
            Stage::Attempt => self.poll_attempt(waker),
            Stage::Throttle => self.task.poll_throttle(waker),
            Stage::Backoff | Stage::GivingUp | Stage::Sleep(_) if self.sleep.has_ended(waker) => {
                Poll::Ready(Outcome::WaitEnded)
            }
            _ => Poll::Pending,
        }
    }

    /// Makes the next attempt, and polls it. A task that isn't stored comes in `work`.
    #[cfg_attr(not(any(debug_assertions, target_os = "none")), inline(always))]
    pub(super) fn start_attempt(&mut self, work: &mut Option<P::Task>, waker: &Waker) -> Step<P> {
        let Self { task, attempt, .. } = self;
        (task.attempts, task.last_error) = (task.attempts.saturating_add(1), None);
        (self.stage, self.was_woken) = (Stage::Attempt, false);
        self.span = trace::attempt(task.index, task.attempts);
        let work = task.work.get().unwrap_or(work);
        match Self::guard(&self.span, || attempt.set(|| P::Launch::start(work))) {
            Ok(()) => self.poll_attempt(waker),
            Err(panicked) => Poll::Ready(Outcome::Interrupted(panicked)),
        }
    }

    #[inline]
    pub(super) fn poll_attempt(&mut self, waker: &Waker) -> Step<P> {
        match Self::guard(&self.span, || self.attempt.poll(waker)) {
            Ok(polled) => polled.map(|output| Outcome::Returned(P::Output::to_result(output))),
            Err(panicked) => Poll::Ready(Outcome::Interrupted(panicked)),
        }
    }

    /// Drops the attempt, and only then its permit. Its destructor may panic.
    #[inline]
    pub(super) fn drop_attempt(&mut self) -> Result<(), Interrupted> {
        let dropped = Self::guard(&self.span, || self.attempt.clear());
        self.permit = None;
        if let Some(timeout) = self.timeout.get() {
            timeout.cancel();
        }
        dropped
    }

    /// Runs a task's own code, in the span of its attempt.
    #[inline]
    fn guard<R>(span: &trace::Span, run: impl FnOnce() -> R) -> Result<R, Interrupted> {
        let _entered = span.enter();
        if P::Hooks::CATCHES_PANICS { panics::catch(run) } else { Ok(run()) }
    }
}

impl<P: Parts> Drop for Job<P> {
    fn drop(&mut self) {
        panics::drop_all(&mut || {
            self.attempt.clear();
            self.permit = None;
        });
    }
}
