//! What is kept of a task from when it is taken until it settles. It moves with the task.

use super::job::{Outcome, Step};
use super::panics;
use super::sleep::Sleep;
use crate::chain::{Chain, Parts, Settings};
use crate::flag::{Flag, IfOn, Yes};
use crate::launch::Keeps;
use crate::limiter::{Ending, Verdict};
use crate::timer::Timer;
use alloc::boxed::Box;
use core::mem;
use core::task::{Poll, Waker};
use core::time::Duration;
#[cfg(feature = "std")]
use {
    crate::error::Interrupted,
    crate::hooks::Hooks,
    crate::throttle::{Caller, Origin},
    core::task::Context,
};

/// A chain that stores no task beyond the start of its attempt doesn't need it to be `Send`.
type Stores<P> = <<P as Parts>::Paced as Flag>::If<Yes, <<P as Parts>::Launch as Keeps>::KeepsTask>;

pub(super) struct Task<P: Parts> {
    /// Its position in the input.
    pub(super) index: usize,
    /// What admission knows it by, if the batch has a queue.
    pub(super) ticket: usize,
    pub(super) attempts: u32,
    /// Refusals are not counted here.
    pub(super) retries: u32,
    /// What the input gave: a future, or the factory that makes each attempt.
    pub(super) work: IfOn<Stores<P>, Option<P::Task>>,
    /// Kept only while it may yet be the result, since it may own a connection.
    pub(super) last_error: Option<P::Error>,
    /// The end of `task_timeout`.
    deadline: IfOn<P::Timeouts, Sleep<P::Sleep>>,
    #[cfg(feature = "std")]
    throttle: IfOn<P::Throttled, Option<Caller>>,
}

impl<P: Parts> Task<P> {
    pub(super) fn blank() -> Self {
        Self {
            index: 0,
            ticket: 0,
            attempts: 0,
            retries: 0,
            work: IfOn::new(|| None),
            last_error: None,
            deadline: IfOn::new(Sleep::new),
            #[cfg(feature = "std")]
            throttle: IfOn::new(|| None),
        }
    }

    /// Moves it to the heap, and leaves a blank.
    pub(super) fn take(&mut self) -> Box<Self> {
        let mut taken = Box::new(Self::blank());
        mem::swap(&mut *taken, self);
        taken
    }

    /// Lets go of the timer and the throttle.
    pub(super) fn end(&mut self) {
        if let Some(deadline) = self.deadline.get() {
            deadline.cancel();
        }
        #[cfg(feature = "std")]
        if let Some(throttle) = self.throttle.get() {
            *throttle = None;
        }
    }
}

#[cfg_attr(not(feature = "std"), expect(unused_variables, reason = "there is no throttle"))]
impl<P: Chain> Task<P> {
    /// Fills in a blank for the task that has just been taken into `work`.
    pub(super) fn begin(
        &mut self,
        index: usize,
        work: &mut Option<P::Task>,
        hooks: &mut P::Hooks,
        settings: &Settings,
    ) {
        (self.index, self.attempts, self.retries) = (index, 0, 0);
        #[cfg(feature = "std")]
        if let (Some(caller), Some(work)) = (self.throttle.get(), &work) {
            *caller = hooks.throttle(work).map(|throttle| Caller::new(throttle, settings.patience));
        }
        if let Some(stored) = self.work.get() {
            *stored = work.take();
        }
    }

    /// Starts the deadline unless it has started before, and gives [`Self::is_out_of_time`]. Some timers
    /// begin only at that first poll.
    pub(super) fn start_deadline(
        &mut self,
        timeout: Option<Duration>,
        timer: &mut impl Timer<P::Sleep>,
        waker: &Waker,
    ) -> bool {
        if let (Some(deadline), Some(timeout)) = (self.deadline.get(), timeout) {
            if !deadline.has_started() {
                deadline.start(timeout, timer);
            }
        }
        self.is_out_of_time(waker)
    }

    /// If it isn't, `waker` is woken when it is.
    pub(super) fn is_out_of_time(&mut self, waker: &Waker) -> bool {
        self.deadline.get().is_some_and(|deadline| deadline.has_ended(waker))
    }

    /// The wait ends when the attempt must start, which is at once without a throttle.
    pub(super) fn poll_throttle(&mut self, waker: &Waker) -> Step<P> {
        #[cfg(feature = "std")]
        if let Some(Some(caller)) = self.throttle.get() {
            if core::task::ready!(caller.poll_permit(&mut Context::from_waker(waker))).is_err() {
                return Poll::Ready(Outcome::Interrupted(Interrupted::Unavailable));
            }
        }
        Poll::Ready(Outcome::WaitEnded)
    }

    /// Gives the throttle's permit back. A refusal gets a verdict.
    pub(super) fn report_to_throttle(&mut self, ending: Ending, is_alone: bool) -> Option<Verdict> {
        #[cfg(feature = "std")]
        if let Some(Some(caller)) = self.throttle.get() {
            if let Ending::Refused(delay) = ending {
                return Some(caller.refused(delay, is_alone, Origin::Poll));
            }
            caller.release(ending, Origin::Poll);
        }
        None
    }

    pub(super) fn may_await_answers(&mut self) -> bool {
        #[cfg(feature = "std")]
        if let Some(Some(caller)) = self.throttle.get() {
            return caller.may_await_answers();
        }
        false
    }

    /// Whether it has a throttle at which its patience may run out.
    pub(super) fn may_give_up(&mut self) -> bool {
        #[cfg(feature = "std")]
        if let Some(Some(caller)) = self.throttle.get() {
            return caller.may_give_up();
        }
        false
    }
}

impl<P: Parts> Drop for Task<P> {
    fn drop(&mut self) {
        panics::drop_all(&mut || {
            if let Some(work) = self.work.get() {
                *work = None;
            }
            self.last_error = None;
        });
    }
}
