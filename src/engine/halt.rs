//! Ending early: on a stop, on a cancel, and when the batch is dropped.

use super::task::Phase;
use super::{Round, Tasks, trace};
use crate::chain::{Chain, ErrOf, OkOf};
use crate::error::Interrupted::Cancelled;
use crate::hooks::permits::Permits;
use crate::hooks::signals::{Halt, Signals};
use crate::input::Input;
use crate::launch::Launch;
use crate::outputs::Store;
use crate::storage::Table;
use alloc::collections::BinaryHeap;
use core::cmp::Reverse;
use core::mem;
use core::task::{Context, Waker};

pub(super) struct Halts<S> {
    signals: S,
    pub(super) now: Halt,
    /// The halt that has been acted on.
    obeyed: Halt,
}

impl<S> Halts<S> {
    #[inline]
    pub(super) fn new(signals: S) -> Self {
        Self { signals, now: Halt::No, obeyed: Halt::No }
    }

    pub(super) fn stop(&mut self) {
        self.now = self.now.max(Halt::Stop);
    }
}

impl<S: Signals> Halts<S> {
    /// Asked before each attempt, and before each retry is decided.
    #[inline]
    pub(super) fn poll(&mut self, waker: &Waker) -> Halt {
        self.now = self.now.max(self.signals.poll_halt(&mut Context::from_waker(waker)));
        self.now
    }
}

/// Where a task is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Slot(usize),
    Gate(usize),
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> Round<'_, P, S> {
    /// Polls the signals, and settles the tasks that a new stop or cancel ends.
    #[inline]
    pub(super) fn obey_halt(&mut self) {
        // Once `try_all_bounded` has its error, the other tasks are dropped and not settled.
        if self.tasks.results.is_decided() {
            return;
        }
        let halt = self.tasks.halts.poll(self.waker);
        if halt != mem::replace(&mut self.tasks.halts.obeyed, halt) {
            self.cut_short(halt);
        }
    }

    /// Tasks settle in input order, once all the attempts that are to end have been dropped.
    fn cut_short(&mut self, halt: Halt) {
        let Self { slots, tasks, waker } = self;
        let (mut by_index, mut from) = (BinaryHeap::new(), 0);
        let mut panics = Table::new();
        while let Some(number) = slots.groups.next_occupied(from) {
            let Some(mut slot) = slots.get(number, waker) else { unreachable!("it is occupied") };
            from = number + 1;
            if let Phase::Running { .. } = slot.tag.phase {
                if halt == Halt::Stop {
                    continue;
                }
                *panics.place(number) = tasks.drop_attempt(&mut slot, waker).err();
                slot.tag.span = trace::Span::none();
            }
            by_index.push(Reverse((slot.tag.task.index, Place::Slot(number))));
        }
        if Tasks::<P, S>::GATED {
            tasks.gate.permits.give_up();
            from = 0;
            while let Some(id) = tasks.gate.tasks.next_number(from) {
                by_index.push(Reverse((tasks.gate.tasks[id].index, Place::Gate(id))));
                from = id + 1;
            }
        }
        if halt == Halt::Cancel {
            tasks.cancel_input();
        }

        while let Some(Reverse((index, place))) = by_index.pop() {
            tasks.drain_input(index, waker);
            match place {
                Place::Slot(number) => {
                    let Some(mut slot) = slots.get(number, waker) else { continue };
                    if let Some(panicked) = panics.remove(number) {
                        slot.tag.phase = Phase::Gone;
                        tasks.settle(&mut slot.tag.task, Err(panicked), true, waker);
                    } else {
                        tasks.end_wait_in(&mut slot, Cancelled, true, waker);
                    }
                    slots.groups.vacate(number);
                }
                Place::Gate(id) if Tasks::<P, S>::GATED => {
                    tasks.settle_at_gate(id, Some(Cancelled), true, waker);
                }
                Place::Gate(_) => {}
            }
        }
        tasks.drain_input(usize::MAX, waker);
    }
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> Tasks<P, S> {
    fn cancel_input(&mut self) {
        if self.intake.has_ended() {
            return;
        }
        let error = self.error_for(Cancelled);
        self.results.cancel(|| match P::Launch::hand_back::<P::Value, _>(None, Err(error)) {
            Err(error) => error,
            Ok(_) => unreachable!("it was given an error"),
        });
        self.intake.input.unsort();
    }

    /// Cancels the tasks before `index` that the input has taken out of the caller's hands.
    fn drain_input(&mut self, index: usize, waker: &Waker) {
        while P::Input::DRAINS && !self.intake.has_ended() && self.intake.next_index() < index {
            let mut work = None;
            let Some(index) = self.intake.take(&mut work, waker) else { return };
            if !(P::Launch::MAY_BE_ERROR && self.settle_input_error(index, &mut work)) {
                self.deliver(index, 0, Some(&mut work), Err(self.error_for(Cancelled)), true);
            }
        }
    }
}

/// Left to themselves, two destructors that panic would abort the program.
#[cfg(feature = "std")]
impl<P: crate::chain::Parts, S> Drop for super::Engine<P, S> {
    fn drop(&mut self) {
        if self.tasks().intake.unsettled == 0 {
            return;
        }
        let Round { mut slots, tasks, waker } = self.round(Waker::noop());
        let (mut next_slot, mut next_id) = (0, 0);
        // Each step is one that can be taken again if it panics.
        super::panics::drop_all(&mut || {
            if let Some(number) = slots.groups.next_occupied(next_slot) {
                let Some(mut slot) = slots.get(number, waker) else { return false };
                slot.future.set(None);
                slot.tag.permit = None;
                slot.tag.task.clear();
                next_slot = number + 1;
                return true;
            }
            let Some(gate) = tasks.gate.get() else { return false };
            let Some(id) = gate.tasks.next_number(next_id) else { return false };
            gate.tasks[id].clear();
            next_id = id + 1;
            true
        });
    }
}
