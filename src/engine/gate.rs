//! Who gets a free slot. Without limits it is the input's next task, which keeps the slot until it
//! settles. With them, tasks wait at a gate, and come back to it between their attempts.

use super::Tasks;
use super::task::{Phase, SlotOf, Stores, Task};
use crate::chain::{Chain, ErrOf, OkOf, Parts, Settings};
use crate::error::Interrupted;
use crate::flag::{Flag, No, Yes};
use crate::hooks::signals::Halt;
use crate::hooks::{measures::Measure, permits::Permits, rules::Rule, turns::Turn};
use crate::launch::Launch;
use crate::limits::{Limits, Measured, Next};
use crate::outputs::{Output, Store};
use crate::storage::Table;
use alloc::boxed::Box;
use core::mem;
use core::task::{Context, Poll, Waker};

type Throttled<P> = <<P as Parts>::Turn as Turn>::Throttled;

/// `wait_out` needs a gate for its pace, unless a throttle keeps that.
pub(super) type Gated<P> =
    <<P as Parts>::Limited as Flag>::If<Yes, <Throttled<P> as Flag>::If<No, <P as Parts>::Paced>>;

pub(super) struct Gate<P: Parts> {
    /// By the ids that `limits` gives them.
    pub(super) tasks: Table<Task<P>>,
    pub(super) waiting: usize,
    pub(super) limits: Box<Limits>,
    pub(super) permits: P::Permits,
}

impl<P: Chain> Gate<P> {
    pub(super) fn new(settings: &Settings, permits: P::Permits) -> Self {
        let patience = settings.patience.filter(|_| !Throttled::<P>::ON);
        let limits = Limits::new(settings.pacing.as_deref(), patience, P::Rules::ADAPTS);
        Self { tasks: Table::new(), waiting: 0, limits, permits }
    }

    /// Moves `task` here, and leaves a blank. Swapping keeps a large one off the stack.
    pub(super) fn put(&mut self, task: &mut Task<P>) {
        self.waiting += 1;
        mem::swap(self.tasks.place(task.id).get_or_insert_default(), task);
    }

    /// Moves a task from here into `blank`.
    pub(super) fn take(&mut self, id: usize, blank: &mut Task<P>) {
        self.waiting -= 1;
        mem::swap(&mut self.tasks[id], blank);
        *self.tasks.place(id) = None;
    }
}

/// Who gets the slot.
pub(super) enum Admitted<Permit> {
    /// The task with this index, which has just been taken.
    New(usize),
    /// The task at the gate with this id.
    Waiting(usize, Permit),
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> Tasks<P, S> {
    /// The one question before a slot is filled. A new task is left in `work`.
    #[cfg_attr(not(any(debug_assertions, target_os = "none")), inline(always))]
    pub(super) fn admit(
        &mut self,
        work: &mut Option<P::Task>,
        waker: &Waker,
    ) -> Option<Admitted<P::Permit>> {
        while self.has_room() {
            if self.budget.is_spent() || self.results.is_decided() {
                return None;
            }
            if P::Halts::ON && self.halts.poll(waker) != Halt::No {
                return None;
            }
            if Self::GATED {
                let can_take = self.can_take();
                match self.gate.limits.next(can_take) {
                    Next::Take => {}
                    Next::Nobody => break,
                    Next::Start(id) if P::Timeouts::ON && self.is_out_of_time(id) => {
                        self.settle_at_gate(id, Some(Interrupted::TimedOut), false, waker);
                        continue;
                    }
                    // Each poll asks anew, so the permit goes to the task that is first by then.
                    Next::Start(id) => {
                        return match self.gate.permits.poll_permit(&mut Context::from_waker(waker))
                        {
                            Poll::Ready(permit) => Some(Admitted::Waiting(id, permit)),
                            Poll::Pending => None,
                        };
                    }
                }
            }
            let Some(index) = self.intake.take(work, waker) else { continue };
            if P::Launch::MAY_BE_ERROR && self.settle_input_error(index, work) {
                continue;
            }
            if !(Self::GATED && P::Paced::ON) {
                return Some(Admitted::New(index));
            }
            self.put_at_gate(index, work);
        }
        if Self::GATED {
            self.gate.permits.give_up();
        }
        None
    }

    /// Whether there is a free slot, and perhaps a task for it.
    #[inline]
    fn has_room(&self) -> bool {
        if !Self::GATED {
            return self.can_take();
        }
        let in_slots = self.intake.unsettled - self.gate.waiting;
        in_slots + self.results.slots_held() < self.intake.limit
            && (self.gate.waiting > 0 || self.can_take())
    }

    fn is_out_of_time(&self, id: usize) -> bool {
        self.gate.tasks[id].attempts > 0 && self.timeouts.task.is_late(id)
    }

    /// Says whether `work` was an error of the input.
    pub(super) fn settle_input_error(&mut self, index: usize, work: &mut Option<P::Task>) -> bool {
        let Some(output) = P::Launch::take_error(work) else { return false };
        self.budget.spend();
        self.deliver(index, 0, None, P::Output::to_result(output), false);
        true
    }

    fn put_at_gate(&mut self, index: usize, work: &mut Option<P::Task>) {
        let mut task = Task::default();
        self.begin(&mut task, index, 0, work);
        self.gate.put(&mut task);
        // Looking past a busy key is work too.
        if P::Keyed::ON {
            self.budget.spend();
        }
    }

    /// Fills in a blank for the task that has just been taken. A gate gives it an `id` of its own.
    #[inline]
    fn begin(&mut self, task: &mut Task<P>, index: usize, id: usize, work: &mut Option<P::Task>) {
        (task.index, task.id, task.attempts, task.retries) = (index, id, 0, 0);
        let Some(taken) = work else { unreachable!("it has just been taken") };
        if Self::GATED {
            let mut measured = Measured::default();
            self.measures.measure(taken, &mut measured, &mut self.gate.limits);
            task.id = self.gate.limits.add_new(self.intake.taken.wrapping_sub(1), measured);
        }
        if Self::THROTTLED {
            let patience = self.retries.get().and_then(|retries| retries.patience);
            task.turn.begin(taken, &mut self.measures, patience);
        }
        if Stores::<P>::ON {
            *task.work = work.take();
        }
    }

    /// Puts the task that was admitted in its slot.
    #[cfg_attr(not(any(debug_assertions, target_os = "none")), inline(always))]
    pub(super) fn seat(
        &mut self,
        slot: &mut SlotOf<'_, P>,
        admitted: Admitted<P::Permit>,
        work: &mut Option<P::Task>,
        waker: &Waker,
    ) {
        debug_assert!(slot.tag.phase == Phase::Gone && slot.future.is_none());
        let task = &mut slot.tag.task;
        match admitted {
            Admitted::New(index) => self.begin(task, index, slot.number, work),
            Admitted::Waiting(id, permit) if Self::GATED => {
                slot.tag.permit = Some(permit);
                self.gate.take(id, task);
            }
            Admitted::Waiting(..) => unreachable!("there is no gate"),
        }
        if Self::GATED {
            self.gate.limits.started(task.id, slot.number, &mut self.timers.with(waker));
        }
        if P::Timeouts::ON && task.attempts == 0 {
            self.timeouts.task.add(task.id);
        }
        slot.tag.phase = Phase::Ready;
    }

    /// The slot of a task, unless it waits at the gate.
    pub(super) fn slot_of(&self, id: usize) -> Option<usize> {
        if Self::GATED { self.gate.limits.slot_of(id) } else { Some(id) }
    }

    /// Ends the wait of a task at the gate, as `end_wait` does.
    pub(super) fn settle_at_gate(
        &mut self,
        id: usize,
        why: Option<Interrupted>,
        cut_short: bool,
        waker: &Waker,
    ) {
        let mut task = Task::default();
        self.gate.take(id, &mut task);
        self.end_wait(&mut task, why, cut_short, waker);
    }

    /// Settles the refused tasks for which patience has run out.
    pub(super) fn settle_given_up(&mut self, waker: &Waker) {
        while let Some(id) = self.gate.limits.pop_given_up() {
            if !self.is_aborted() {
                self.settle_at_gate(id, None, false, waker);
            }
        }
    }

    /// Begins the sleeps that pay back this round's starts, and forgets the keys that are idle.
    pub(super) fn close_gate(&mut self, waker: &Waker) {
        let (limits, mut timers) = (&mut self.gate.limits, self.timers.with(waker));
        limits.bill(&mut timers);
        while let Some(key) = limits.forget_idle_key(&mut timers) {
            self.measures.forget(key);
        }
    }
}
