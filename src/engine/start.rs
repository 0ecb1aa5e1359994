//! From the input, through the limits, into a slot.

use super::records::{SlotOf, Started, Waiting};
use super::tasks::{Supply, Tasks};
use super::trace;
use crate::chain::{Chain, ErrOf, KeptOf, OkOf};
use crate::flag::Flag;
use crate::hooks::measures::Measure;
use crate::hooks::permits::Permits;
use crate::hooks::signals::Halt;
use crate::input::Input;
use crate::launch::Launch;
use crate::limits::{Measured, Next};
use crate::outputs::Store;
use core::task::{Context, Poll, Waker};

/// An attempt has been built in the slot, or its factory has panicked.
pub(super) type Built<E> = Result<(), E>;

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> Tasks<P, S> {
    /// Whether there is a free slot, and perhaps a task for it.
    #[inline]
    pub(super) fn may_start(&self) -> bool {
        if !Self::WAITS {
            return self.can_take();
        }
        self.running + self.results.slots_held() < self.settings.limit
            && (self.unsettled > self.running || self.can_take())
    }

    #[inline]
    fn can_take(&self) -> bool {
        self.supply == Supply::Open
            && self.unsettled < self.most_unsettled
            && self.results.has_room(self.taken)
    }

    #[inline]
    fn may_go_on(&mut self) -> bool {
        !self.budget.is_spent() && !self.results.is_decided() && self.poll_halt() == Halt::No
    }

    /// Builds the attempt of whoever starts next, if anyone does.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn start_next(
        &mut self,
        slot_number: usize,
        slot: SlotOf<'_, P>,
    ) -> Option<Built<P::Error>> {
        if !self.may_start() || !self.may_go_on() {
            return None;
        }
        if Self::WAITS && (P::Paced::ON || self.all_pass_limits || self.unsettled > self.running) {
            return self.start_by_limits(slot_number, slot);
        }
        self.start_from_input(slot)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn start_from_input(&mut self, mut slot: SlotOf<'_, P>) -> Option<Built<P::Error>> {
        let (index, order) = (self.input.next_index(self.taken), self.taken);
        let mut task = self.take();
        task.as_ref()?;
        slot.as_mut().project().tag.task.begin(index, order, None);
        Some(self.build(slot, &mut task))
    }

    #[inline]
    pub(super) fn take(&mut self) -> Option<P::Task> {
        let waker = if P::Input::WAITS { &self.waker } else { Waker::noop() };
        match self.input.poll_task(&mut Context::from_waker(waker)) {
            Poll::Ready(task @ Some(_)) => {
                self.taken = self.taken.wrapping_add(1);
                self.unsettled += 1;
                return task;
            }
            Poll::Ready(None) => self.supply = Supply::Ended,
            Poll::Pending => self.supply = Supply::Pending,
        }
        None
    }

    fn start_by_limits(
        &mut self,
        slot_number: usize,
        mut slot: SlotOf<'_, P>,
    ) -> Option<Built<P::Error>> {
        loop {
            let can_take = self.can_take();
            match self.limits.as_mut()?.next(can_take) {
                Next::Nobody => {
                    self.permits.give_up();
                    return None;
                }
                Next::Take if P::Paced::ON => {
                    self.take_to_wait();
                    if !self.may_go_on() {
                        return None;
                    }
                }
                // No limit needs to see the task, so it starts as it is taken.
                Next::Take => {
                    let Some(built) = self.start_from_input(slot.as_mut()) else { continue };
                    let task = &mut slot.project().tag.task;
                    let limits = self.limits.as_mut()?;
                    let number =
                        *task.number.insert(limits.add_new(task.order, Measured::default()));
                    limits.started(number, slot_number, &mut self.timers);
                    self.task_deadlines.add(number);
                    return Some(built);
                }
                Next::Start(number) if self.is_out_of_time(number) => {
                    self.settle_waiting(number);
                    if !self.may_go_on() {
                        return None;
                    }
                }
                Next::Start(number) => return self.start_waiting(number, slot_number, slot),
            }
        }
    }

    fn is_out_of_time(&self, number: usize) -> bool {
        matches!(self.waiting[number], Waiting::Retry { .. }) && self.task_deadlines.is_late(number)
    }

    fn take_to_wait(&mut self) {
        let (index, order) = (self.input.next_index(self.taken), self.taken);
        let (Some(task), Some(limits)) = (self.take(), &mut self.limits) else { return };
        let mut measured = Measured::default();
        self.measures.measure(&task, &mut measured, limits);
        let task = P::Paced::either(task, |task| task, drop);
        self.waiting.insert(limits.add_new(order, measured), Waiting::New { index, order, task });
        // Looking past a busy key is work too.
        if P::Keyed::ON {
            self.budget.spend();
        }
    }

    fn start_waiting(
        &mut self,
        number: usize,
        slot_number: usize,
        mut slot: SlotOf<'_, P>,
    ) -> Option<Built<P::Error>> {
        // Each poll asks the limits anew, so the permit goes to the task that is first by then.
        let Poll::Ready(permit) = self.permits.poll_permit(&mut Context::from_waker(&self.waker))
        else {
            return None;
        };
        self.limits.as_mut()?.started(number, slot_number, &mut self.timers);
        let running = slot.as_mut().project().tag;
        running.permit = Some(permit);
        let mut unstarted = self.end_wait(number, &mut running.task);
        Some(self.build(slot, &mut unstarted))
    }

    /// Moves a task into `started`. Gives its first attempt's makings, if that is still to come.
    fn end_wait(&mut self, number: usize, started: &mut Started<KeptOf<P>>) -> Option<P::Task> {
        match self.waiting.remove(number)? {
            Waiting::New { index, order, task } => {
                started.begin(index, order, Some(number));
                self.task_deadlines.add(number);
                P::Paced::into_yes::<_, ()>(task)
            }
            Waiting::Retry { task, .. } => {
                *started = task;
                None
            }
        }
    }

    /// Builds the first attempt of the `unstarted` task, or else the next one of the slot's task.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn build(
        &mut self,
        slot: SlotOf<'_, P>,
        unstarted: &mut Option<P::Task>,
    ) -> Built<P::Error> {
        let mut slot = slot.project();
        let task = &mut slot.tag.task;
        task.attempts = task.attempts.saturating_add(1);
        slot.tag.span = trace::attempt(task.index, task.attempts);
        let _entered = slot.tag.span.enter();
        if Self::WAITS {
            self.running += 1;
            slot.tag.was_woken = false;
        }
        self.budget.spend();
        self.guard(|| {
            slot.future.set(Some(match unstarted.take() {
                Some(first) => P::Launch::first_attempt(first, &mut task.kept),
                None => P::Launch::next_attempt(task.kept.as_mut().expect("retries keep tasks")),
            }));
        })
    }
}
