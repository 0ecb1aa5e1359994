//! `attempt_timeout` and `task_timeout`.

use super::job::{Job, Outcome, Stage, Step};
use super::running::{Handled, Slot, TimerWake};
use super::{Tasks, trace};
use crate::chain::{Chain, ErrOf, OkOf};
use crate::error::Interrupted::TimedOut;
use crate::outputs::Store;
use core::task::{Poll, Waker};

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> Tasks<P, S> {
    /// For a job that has to wait, so that an attempt that is ready at once never touches the timer.
    /// A timeout of zero has passed already.
    pub(super) fn start_timeouts(&mut self, slot: &mut Slot<'_, P>) -> Step<P> {
        let Job { stage, timeout, task, .. } = &mut *slot.job;
        let Some(timeout) = timeout.get() else { return Poll::Pending };
        if let (Stage::Attempt, Some(length)) = (stage, self.settings.attempt_timeout) {
            timeout.start(length, &mut self.timer);
        }
        let is_late =
            task.start_deadline(self.settings.task_timeout, &mut self.timer, slot.timer_waker)
                || timeout.has_ended(slot.timer_waker);
        if is_late { Poll::Ready(Outcome::Interrupted(TimedOut)) } else { Poll::Pending }
    }

    /// Times the job out, if it is late. A late attempt gets a last poll, and if that is pending:
    ///
    /// | The attempt | It |
    /// | --- | --- |
    /// | was woken while a stream's consumer was away | gets its `attempt_timeout` afresh |
    /// | was never woken, or this poll is [fresh](super::budget) | times out |
    /// | may only lack the executor's budget | is asked again in a fresh poll |
    pub(super) fn timer_woke(&mut self, slot: &mut Slot<'_, P>, wake: TimerWake) -> Handled {
        let (job, is_fresh) = (&mut *slot.job, self.budget.is_fresh());
        let Some(timeout) = job.timeout.get().filter(|_| !self.is_aborted()) else {
            return Handled::NothingToDo;
        };
        let is_out_of_time = job.task.is_out_of_time(slot.timer_waker);
        if !is_out_of_time && !timeout.has_ended(slot.timer_waker) {
            // The timer may only lack the executor's budget.
            if wake.is_certain && !is_fresh {
                return self.retry_when_fresh();
            }
            if matches!(job.stage, Stage::Attempt) {
                return Handled::NothingToDo;
            }
            // The set left this wait alone, so that no attempt starts after the deadline.
            let polled = job.poll(slot.waker);
            self.run(slot, polled);
            return Handled::Yes;
        }
        self.budget.count_polls(1);
        let polled = if !matches!(job.stage, Stage::Attempt) {
            Poll::Ready(Outcome::Interrupted(TimedOut))
        } else if wake.waited_for_consumer && !is_out_of_time {
            match job.poll_attempt(slot.waker) {
                Poll::Pending => self.start_timeouts(slot),
                ready => ready,
            }
        } else {
            // A result that is there wins. An attempt that was never woken has none to hide.
            match job.poll_attempt(slot.waker) {
                Poll::Pending if is_fresh || !job.was_woken && wake.is_certain => {
                    Poll::Ready(Outcome::Interrupted(TimedOut))
                }
                Poll::Pending => return self.retry_when_fresh(),
                ready => ready,
            }
        };
        self.budget.lose_freshness();
        self.run(slot, polled);
        Handled::Yes
    }

    fn retry_when_fresh(&mut self) -> Handled {
        self.budget.ask_for_a_fresh_poll();
        Handled::NotYet
    }

    /// Settles the queued tasks that are out of time. The oldest one's deadline wakes the batch.
    pub(super) fn time_out_queued(&mut self, waker: &Waker) {
        while let (false, Some(queue)) = (self.is_aborted(), self.queue.get()) {
            let Some(mut task) = queue.take_out_of_time(waker) else { return };
            trace::timed_out(&trace::Span::none(), task.index, task.attempts);
            self.settle_waiting(&mut task, TimedOut);
        }
    }
}
