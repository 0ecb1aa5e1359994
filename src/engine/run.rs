//! The life of a task in its slot: an attempt starts, is polled and ends, and the task settles or
//! goes on.
//!
//! These steps are inlined into one another, or the calls would cost more than a quick task. Not in
//! a debug build, where that takes stack, nor in firmware, where it takes flash.

use super::task::{Phase, SlotOf, Stores, Task};
use super::{Tasks, trace};
use crate::chain::{Chain, ErrOf, OkOf, ResultOf};
use crate::error::Interrupted;
use crate::flag::Flag;
use crate::hooks::{observers::Observer, signals::Halt, turns::Turn};
use crate::launch::Launch;
use crate::limits::Sleeps;
use crate::outputs::{Output, Settled, Store};
use core::mem;
use core::task::{Context, Poll, Waker};

/// How `run` leaves a slot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Left {
    Vacant,
    /// Until it is woken.
    Waiting,
    /// Its task lets others go first, and needs a wake from the batch.
    StandingAside,
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> Tasks<P, S> {
    /// Polls the attempt of a slot that was woken, and has the slot `run` on if that has ended.
    #[cfg_attr(not(any(debug_assertions, target_os = "none")), inline(always))]
    pub(super) fn resume(&mut self, slot: &mut SlotOf<'_, P>, waker: &Waker) -> Left {
        let mut ended = None;
        if let Phase::Running { was_woken } = &mut slot.tag.phase {
            *was_woken = true;
            let polled = self.poll_attempt(slot);
            self.budget.lose_freshness();
            let Poll::Ready(result) = polled else { return Left::Waiting };
            ended = Some(result);
        }
        self.run(slot, ended, &mut None, waker)
    }

    /// Runs attempt after attempt, and task after task, until the slot has to wait.
    ///
    /// `work` carries a new task from the input to its attempt, in a chain that doesn't store it.
    #[cfg_attr(not(any(debug_assertions, target_os = "none")), inline(always))]
    pub(super) fn run(
        &mut self,
        slot: &mut SlotOf<'_, P>,
        mut ended: Option<ResultOf<P>>,
        work: &mut Option<P::Task>,
        waker: &Waker,
    ) -> Left {
        loop {
            let phase = match ended.take() {
                Some(result) => match self.conclude(slot, result, waker) {
                    Phase::Ready if self.stands_aside(&slot.tag.task) => {
                        return Left::StandingAside;
                    }
                    phase => phase,
                },
                None => slot.tag.phase,
            };
            match phase {
                Phase::Gone => {
                    let Some(admitted) = self.admit(work, waker) else { return Left::Vacant };
                    self.seat(slot, admitted, work, waker);
                }
                Phase::Ready => {}
                Phase::Running { .. } | Phase::Backoff(_) => return Left::Waiting,
            }
            match self.poll_turn(slot, waker) {
                Poll::Ready(true) => {}
                Poll::Ready(false) => continue,
                Poll::Pending => return Left::Waiting,
            }
            let Poll::Ready(result) = self.start(slot, work, waker) else { return Left::Waiting };
            ended = Some(result);
        }
    }

    /// Ready with `true` if the attempt starts now, and with `false` if its task has settled.
    #[cfg_attr(not(any(debug_assertions, target_os = "none")), inline(always))]
    fn poll_turn(&mut self, slot: &mut SlotOf<'_, P>, waker: &Waker) -> Poll<bool> {
        self.budget.spend();
        let task = &mut slot.tag.task;
        // A task that starts as it is taken has just been through this. The halt settles the others.
        let may_have_waited = Self::THROTTLED || task.attempts > 0;
        if P::Halts::ON && may_have_waited && self.halts.poll(waker) != Halt::No {
            return Poll::Pending;
        }
        // `time_out` has yielded over an older task, and settles this one next.
        let deadlines = self.timeouts.get().map(|timeouts| &timeouts.task);
        if deadlines.is_some_and(|it| may_have_waited && !it.is_zero() && it.is_late(task.id)) {
            return Poll::Pending;
        }
        if !Self::THROTTLED {
            return Poll::Ready(true);
        }
        let polled = task.turn.poll_start(&mut Context::from_waker(slot.waker));
        self.budget.lose_freshness();
        match polled {
            Poll::Ready(false) => self.end_wait_in(slot, Interrupted::Unavailable, true, waker),
            Poll::Pending if P::Timeouts::ON && self.timeouts.task.is_zero() => {
                self.end_wait_in(slot, Interrupted::TimedOut, false, waker);
            }
            _ => return polled,
        }
        Poll::Ready(false)
    }

    /// Builds the next attempt in the slot, and gives it its first poll.
    #[cfg_attr(not(any(debug_assertions, target_os = "none")), inline(always))]
    fn start(
        &mut self,
        slot: &mut SlotOf<'_, P>,
        work: &mut Option<P::Task>,
        waker: &Waker,
    ) -> Poll<ResultOf<P>> {
        let (future, seat) = (&mut slot.future, &mut *slot.tag);
        let task = &mut seat.task;
        if P::Retries::ON {
            *task.last_error = None;
        }
        task.attempts = if P::Retries::ON { task.attempts.saturating_add(1) } else { 1 };
        seat.span = trace::attempt(task.index, task.attempts);
        seat.phase = Phase::Running { was_woken: false };
        let work = if Stores::<P>::ON { &mut *task.work } else { work };
        let build = || future.set(Some(P::Launch::start(work)));
        let polled = match self.guard(&seat.span, &mut task.turn, build) {
            Ok(()) => self.poll_attempt(slot),
            Err(panicked) => Poll::Ready(Err(panicked)),
        };
        self.budget.lose_freshness();
        if Self::GATED && P::Timed::ON {
            self.gate.limits.bill_if_many(&mut self.timers.with(waker));
        }
        if P::Timeouts::ON && polled.is_pending() {
            // A timeout of zero allows one poll.
            if self.timeouts.attempt.is_zero() || self.timeouts.task.is_zero() {
                return Poll::Ready(self.timed_out(slot));
            }
            self.timeouts.attempt.add(slot.tag.task.id);
        }
        polled
    }

    #[cfg_attr(not(any(debug_assertions, target_os = "none")), inline(always))]
    pub(super) fn poll_attempt(&self, slot: &mut SlotOf<'_, P>) -> Poll<ResultOf<P>> {
        let Some(attempt) = slot.future.as_mut().as_pin_mut() else { unreachable!("it is built") };
        let poll = || attempt.poll(&mut Context::from_waker(slot.waker));
        match self.guard(&slot.tag.span, &mut slot.tag.task.turn, poll) {
            Ok(Poll::Ready(output)) => Poll::Ready(P::Output::to_result(output)),
            Ok(Poll::Pending) => Poll::Pending,
            Err(panicked) => Poll::Ready(Err(panicked)),
        }
    }

    /// Gives the error for a destructor that panics.
    #[cfg_attr(not(any(debug_assertions, target_os = "none")), inline(always))]
    pub(super) fn drop_attempt(
        &mut self,
        slot: &mut SlotOf<'_, P>,
        waker: &Waker,
    ) -> Result<(), P::Error> {
        let (future, seat) = (&mut slot.future, &mut *slot.tag);
        let dropped = self.guard(&seat.span, &mut seat.task.turn, || future.set(None));
        if Self::GATED {
            seat.permit = None;
        }
        if P::Timeouts::ON {
            self.timeouts.attempt.remove(seat.task.id, &mut self.timers.with(waker));
        }
        dropped
    }

    /// Drops the attempt that gave `result`, and settles its task unless that goes on. Gives the
    /// slot's new phase.
    #[cfg_attr(not(any(debug_assertions, target_os = "none")), inline(always))]
    pub(super) fn conclude(
        &mut self,
        slot: &mut SlotOf<'_, P>,
        mut result: ResultOf<P>,
        waker: &Waker,
    ) -> Phase {
        if let Err(panicked) = self.drop_attempt(slot, waker) {
            result = Err(panicked);
        }
        let seat = &mut *slot.tag;
        let span = mem::replace(&mut seat.span, trace::Span::none());
        seat.phase = Phase::Gone;
        let mut cut_short = false;
        match result {
            Ok(_) => self.answered(&mut seat.task, true, false, waker),
            Err(error) => {
                let Some(last) = self.failed(seat, error, &span, waker) else { return seat.phase };
                (result, cut_short) = (Err(last.error), last.cut_short);
            }
        }
        self.settle(&mut seat.task, result, cut_short, waker);
        Phase::Gone
    }

    /// Ends the wait of a task in its slot, as `end_wait` does.
    pub(super) fn end_wait_in(
        &mut self,
        slot: &mut SlotOf<'_, P>,
        why: Interrupted,
        cut_short: bool,
        waker: &Waker,
    ) {
        if let Phase::Backoff(sleep) = mem::replace(&mut slot.tag.phase, Phase::Gone) {
            self.timers.with(waker).cancel(sleep);
        }
        slot.tag.permit = None;
        self.end_wait(&mut slot.tag.task, Some(why), cut_short, waker);
    }

    /// Settles a task that has no attempt running: with its last error, or for the reason `why` if it
    /// has none or is cancelled.
    pub(super) fn end_wait(
        &mut self,
        task: &mut Task<P>,
        why: Option<Interrupted>,
        cut_short: bool,
        waker: &Waker,
    ) {
        let is_cancelled = P::Halts::ON && self.halts.now == Halt::Cancel && cut_short;
        let error = match task.last_error.get().and_then(Option::take) {
            Some(error) if !is_cancelled => error,
            _ => self.error_for(why.expect("an error is kept if it may be the result")),
        };
        self.settle(task, Err(error), cut_short, waker);
    }

    /// Frees all that the task holds, and leaves a blank.
    #[inline]
    pub(super) fn settle(
        &mut self,
        task: &mut Task<P>,
        result: ResultOf<P>,
        cut_short: bool,
        waker: &Waker,
    ) {
        task.turn = P::Turn::default();
        if P::Timeouts::ON {
            self.timeouts.task.remove(task.id, &mut self.timers.with(waker));
        }
        if Self::GATED {
            self.gate.limits.remove(task.id, &mut self.timers.with(waker));
        }
        if P::Retries::ON && result.is_ok() {
            self.retries.reward_success();
        }
        self.deliver(task.index, task.attempts, task.work.get(), result, cut_short);
    }

    /// Counts a task as settled, and stores its result.
    #[inline]
    pub(super) fn deliver(
        &mut self,
        index: usize,
        attempts: u32,
        work: Option<&mut Option<P::Task>>,
        result: ResultOf<P>,
        cut_short: bool,
    ) {
        self.intake.unsettled -= 1;
        let failed = result.is_err();
        let result = P::Launch::hand_back(work, result);
        if P::Observers::ANY || P::Stops::ON {
            self.observers.settled(self.tally.count(index, attempts, failed));
        }
        if P::Stops::ON && self.tally.calls_for_a_stop() {
            self.halts.stop();
        }
        self.results.put(Settled { index, attempts, result, cut_short });
    }
}
