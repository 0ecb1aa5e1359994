//! Sleeps that have ended, and attempts whose time is up.

use super::budget::PASS;
use super::records::{SlotOf, Waiting};
use super::{State, Tasks, trace};
use crate::chain::{Chain, ErrOf, OkOf, ResultOf};
use crate::error::Interrupted;
use crate::hooks::measures::Measure;
use crate::limits::Due;
use crate::outputs::Store;
use core::task::{Context, Poll};

/// A batch inside another's task may never be polled first. After this many tries it stops waiting.
const TRIES_FOR_A_FRESH_POLL: u8 = 32;

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> Tasks<P, S> {
    pub(super) fn end_sleeps(&mut self, cx: &mut Context<'_>, may_rest: bool) {
        self.timers.sleeps.poll(cx, may_rest);
        let mut ended = 0;
        for _ in 0..PASS {
            let Some(polled) = self.timers.sleeps.poll_woken() else { return };
            ended += usize::from(polled.is_some());
            self.budget.lose_freshness();
            match (polled, &mut self.limits) {
                (Some((sleep, Due::AttemptTimeout)), _) => {
                    self.attempt_deadlines.sleep_ended(sleep)
                }
                (Some((sleep, Due::TaskTimeout)), _) => self.task_deadlines.sleep_ended(sleep),
                (Some((_, due)), Some(limits)) => {
                    limits.sleep_ended(due, &mut self.timers);
                    self.settle_given_up();
                }
                _ => {}
            }
        }
        // Those that are still to be seen may forbid a start. Sleeps that only spin hold up nothing.
        if ended > PASS / 2 { self.budget.spend_all() } else { self.budget.yield_soon() }
    }

    /// Begins the sleeps that this round's starts share, and forgets the keys that are idle.
    pub(super) fn end_round(&mut self) {
        self.attempt_deadlines.begin_sleep(Due::AttemptTimeout, &mut self.timers);
        self.task_deadlines.begin_sleep(Due::TaskTimeout, &mut self.timers);
        if let Some(limits) = &mut self.limits {
            limits.bill(&mut self.timers);
            while let Some(key) = limits.forget_idle_key(&mut self.timers) {
                self.measures.forget(key);
            }
        }
    }

    /// A timeout of zero allows one poll.
    #[inline]
    pub(super) fn has_no_time(&self) -> bool {
        self.attempt_deadlines.is_zero() || self.task_deadlines.is_zero()
    }

    pub(super) fn timed_out(&self, slot: SlotOf<'_, P>) -> ResultOf<P> {
        trace::timed_out(&slot.tag.span, slot.tag.task.index, slot.tag.task.attempts);
        Err(self.error_for(Interrupted::TimedOut))
    }

    pub(crate) fn has_late(&self) -> bool {
        self.task_deadlines.first_late().or(self.attempt_deadlines.first_late()).is_some()
    }

    /// The slot of an attempt that is late. Late tasks that only wait are settled on the way.
    fn first_late(&mut self) -> Option<usize> {
        while !self.is_aborted() {
            let Some(number) = self.task_deadlines.first_late() else {
                return self.attempt_deadlines.first_late();
            };
            let Some(Waiting::Retry { task, .. }) = self.waiting.get(number) else {
                return self.limits.as_ref()?.slot_of(number);
            };
            trace::timed_out(&trace::Span::none(), task.index, task.attempts);
            self.settle_waiting(number);
        }
        None
    }
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> State<P, S> {
    /// Gives each late attempt a last poll, since a result that is there wins.
    ///
    /// Once a task has spent tokio's budget, all that it polls stays pending. So an attempt that
    /// has ever been woken, and may have more to do, times out only if it was polled first.
    pub(super) fn time_out(&mut self, resumed: bool) {
        let Self { slots, tasks, .. } = self;
        while let Some(number) = tasks.first_late() {
            if !tasks.budget.may_serve() {
                return;
            }
            self.tries_for_a_fresh_poll += u8::from(resumed);
            let fresh =
                tasks.budget.is_fresh() || self.tries_for_a_fresh_poll >= TRIES_FOR_A_FRESH_POLL;
            let woken = slots.groups.take_wake(number);
            let mut slot = slots.get(number).expect("a late attempt has a slot");
            slot.as_mut().project().tag.was_woken |= woken;
            let active = slot.tag.was_woken;
            if active && !fresh && !woken {
                return tasks.budget.yield_for_a_fresh_poll();
            }
            let polled = tasks.poll_attempt(slot.as_mut());
            tasks.budget.serve();
            if active || polled.is_ready() {
                tasks.budget.lose_freshness();
            }
            let result = match polled {
                Poll::Ready(result) => result,
                Poll::Pending if fresh || !active => tasks.timed_out(slot.as_mut()),
                Poll::Pending => return tasks.budget.yield_for_a_fresh_poll(),
            };
            self.tries_for_a_fresh_poll = 0;
            if let Some(retry) = tasks.conclude(number, slot.as_mut(), result) {
                tasks.wait(slot, retry);
            }
            slots.vacate(number);
        }
    }
}
