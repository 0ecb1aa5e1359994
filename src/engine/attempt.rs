//! The life of a slot: an attempt is polled, it ends, and its task settles or goes on.

use super::records::SlotOf;
use super::retry::Retry;
use super::{Tasks, trace};
use crate::chain::{Chain, ErrOf, OkOf, ResultOf};
use crate::flag::Flag;
use crate::outputs::{Output, Store};
use core::mem;
use core::task::{Context, Poll};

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
}
