//! Sleeps that have ended, and tasks whose time is up.

use super::budget::PASS;
use super::deadlines::Deadlines;
use super::task::{Phase, SlotOf};
use super::{Round, Tasks, trace};
use crate::chain::{Chain, ErrOf, OkOf, ResultOf, Settings};
use crate::error::Interrupted::TimedOut;
use crate::flag::Flag;
use crate::hooks::turns::Turn;
use crate::limits::{Due, SleepId, Sleeps};
use crate::outputs::Store;
use core::task::Poll;

pub(super) struct Timeouts {
    pub(super) attempt: Deadlines,
    pub(super) task: Deadlines,
}

impl Timeouts {
    #[inline]
    pub(super) fn new(settings: &Settings) -> Self {
        Self {
            attempt: Deadlines::new(settings.attempt_timeout),
            task: Deadlines::new(settings.task_timeout),
        }
    }

    /// Begins the sleeps that a round's starts share.
    pub(super) fn begin_sleeps(&mut self, sleeps: &mut dyn Sleeps) {
        self.attempt.begin_sleep(Due::AttemptTimeout, sleeps);
        self.task.begin_sleep(Due::TaskTimeout, sleeps);
    }

    #[inline]
    fn first_late(&self) -> Option<usize> {
        self.task.first_late().or_else(|| self.attempt.first_late())
    }
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> Tasks<P, S> {
    #[inline]
    pub(crate) fn has_late(&self) -> bool {
        self.timeouts.first_late().is_some()
    }

    pub(super) fn timed_out(&self, slot: &mut SlotOf<'_, P>) -> ResultOf<P> {
        trace::timed_out(&slot.tag.span, slot.tag.task.index, slot.tag.task.attempts);
        slot.tag.task.turn.interrupted();
        Err(self.error_for(TimedOut))
    }
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> Round<'_, P, S> {
    #[inline]
    pub(super) fn end_sleeps(&mut self) {
        let Some(groups) = self.tasks.timers.sleeps.groups() else { return };
        groups.look(self.waker);
        let mut ended = 0;
        for _ in 0..PASS {
            let Some(polled) = self.tasks.timers.sleeps.poll_woken(self.waker) else { return };
            self.tasks.budget.lose_freshness();
            if let Some((sleep, due)) = polled {
                ended += 1;
                self.sleep_ended(sleep, due);
            }
        }
        // Those that are still to be seen may forbid a start. Sleeps that only spin hold up nothing.
        if ended > PASS / 2 {
            self.tasks.budget.spend_all()
        } else {
            self.tasks.budget.yield_soon()
        }
    }

    fn sleep_ended(&mut self, sleep: SleepId, due: Due) {
        let Self { slots, tasks, waker } = self;
        match due {
            Due::AttemptTimeout if P::Timeouts::ON => tasks.timeouts.attempt.sleep_ended(sleep),
            Due::TaskTimeout if P::Timeouts::ON => tasks.timeouts.task.sleep_ended(sleep),
            _ if Tasks::<P, S>::GATED => {
                tasks.gate.limits.sleep_ended(due, &mut tasks.timers.with(waker));
                tasks.settle_given_up(waker);
            }
            Due::Retry(number) => {
                let Some(slot) = slots.get(number, waker) else { unreachable!("it is occupied") };
                debug_assert!(slot.tag.phase == Phase::Backoff(sleep));
                slot.tag.phase = Phase::Ready;
                slots.groups.wake(number);
            }
            _ => unreachable!("only a gate has other sleeps"),
        }
    }

    /// Ends the tasks and the attempts that are late. `resumed` says that nothing has been polled yet.
    pub(super) fn time_out(&mut self, resumed: bool) {
        let Self { slots, tasks, waker } = self;
        while !tasks.is_aborted() {
            let Some(id) = tasks.timeouts.first_late() else { return };
            let number = match tasks.slot_of(id) {
                Some(number) => number,
                None if Tasks::<P, S>::GATED => {
                    let task = &tasks.gate.tasks[id];
                    trace::timed_out(&trace::Span::none(), task.index, task.attempts);
                    tasks.settle_at_gate(id, Some(TimedOut), false, waker);
                    continue;
                }
                None => unreachable!("there is no gate"),
            };
            if !tasks.budget.may_serve() {
                return;
            }
            let is_woken = slots.groups.take_wake(number);
            let Some(mut slot) = slots.get(number, waker) else { unreachable!("it is occupied") };
            if let Phase::Running { was_woken } = slot.tag.phase {
                let Some(result) = tasks.last_poll(&mut slot, was_woken, is_woken, resumed) else {
                    return tasks.budget.yield_for_a_fresh_poll();
                };
                tasks.conclude(&mut slot, result, waker);
            } else {
                trace::timed_out(&slot.tag.span, slot.tag.task.index, slot.tag.task.attempts);
                tasks.end_wait_in(&mut slot, TimedOut, false, waker);
            }
            // The attempts that were woken go before any start.
            match slot.tag.phase {
                Phase::Gone => slots.groups.vacate(number),
                Phase::Ready => slots.groups.wake(number),
                _ => {}
            }
        }
    }
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> Tasks<P, S> {
    /// Gives a late attempt a last poll, since a result that is there wins. One that has ever been
    /// woken may have more to do, and then needs a [fresh](super::budget) poll: that gives `None`.
    fn last_poll(
        &mut self,
        slot: &mut SlotOf<'_, P>,
        was_woken: bool,
        is_woken: bool,
        resumed: bool,
    ) -> Option<ResultOf<P>> {
        let is_fresh = self.budget.is_fresh_enough(resumed);
        let is_active = was_woken || is_woken;
        slot.tag.phase = Phase::Running { was_woken: is_active };
        if was_woken && !is_fresh && !is_woken {
            return None;
        }
        let polled = self.poll_attempt(slot);
        self.budget.serve();
        if is_active || polled.is_ready() {
            self.budget.lose_freshness();
        }
        let result = match polled {
            Poll::Ready(result) => result,
            Poll::Pending if is_fresh || !is_active => self.timed_out(slot),
            Poll::Pending => return None,
        };
        self.budget.late_attempt_ended();
        Some(result)
    }
}
