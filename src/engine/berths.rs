//! The slots of lanes that have had to wait for a task.
//!
//! A stream makes room for one task with each result. The set offers no way to reach an idle lane
//! but to wake it, which would double the cost of a task. So such a lane leaves its waker here,
//! beside a slot in which the engine can start a task directly.

use super::ledger::Ledger;
use super::slot::Slot;
use crate::parts::{Parts, Runnable};
use alloc::{boxed::Box, vec::Vec};
use core::pin::Pin;
use core::task::{Context, Waker};

pub(super) struct Berths<P: Parts> {
    all: Vec<Berth<P>>,
    /// Every berth that waits for a task, and some that the input's wake has filled since.
    idle: Vec<usize>,
}

struct Berth<P: Parts> {
    slot: Pin<Box<Slot<P>>>,
    waker: Waker,
    listed_as_idle: bool,
}

impl<P: Runnable> Berths<P> {
    pub(super) fn new() -> Self {
        Self { all: Vec::new(), idle: Vec::new() }
    }

    #[cold]
    pub(super) fn add(&mut self, waker: Waker) -> usize {
        let id = self.all.len();
        self.all.push(Berth { slot: Box::pin(Slot::vacant()), waker, listed_as_idle: true });
        self.idle.push(id);
        id
    }

    #[inline(always)]
    pub(super) fn run(&mut self, id: usize, ledger: &mut Ledger<P>) {
        let berth = &mut self.all[id];
        let found_no_task =
            berth.slot.as_mut().run(ledger, &mut Context::from_waker(&berth.waker)).is_ready();
        if found_no_task && !berth.listed_as_idle {
            berth.listed_as_idle = true;
            self.idle.push(id);
        }
    }

    /// Starts tasks in idle berths while there is room for them.
    #[inline(always)]
    pub(super) fn fill(&mut self, ledger: &mut Ledger<P>) {
        while ledger.budget > 0 && ledger.wants_task() {
            let Some(id) = self.idle.pop() else { return };
            self.all[id].listed_as_idle = false;
            if self.all[id].slot.is_vacant() {
                self.run(id, ledger);
                ledger.budget = ledger.budget.saturating_sub(1);
            }
        }
    }

    pub(super) fn slot(&mut self, id: usize) -> Pin<&mut Slot<P>> {
        self.all[id].slot.as_mut()
    }

    pub(super) fn slots(&mut self) -> impl Iterator<Item = Pin<&mut Slot<P>>> {
        self.all.iter_mut().map(|berth| berth.slot.as_mut())
    }
}
