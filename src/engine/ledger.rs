//! What all lanes work on: the parts, and the count of what was taken and settled.

use crate::error::Interrupted;
use crate::parts::input::Input;
use crate::parts::output::{Output, Settled};
use crate::parts::policy::{Halt, Policy};
use crate::parts::{ErrorOf, Parts, Runnable, TaskOf, ValueOf};
use core::task::{Context, Poll};

/// How many attempts may end, and lanes be polled, before the batch yields to its executor.
pub(super) const BUDGET: usize = 256;

/// The values of a chain's parts.
pub(crate) struct Setup<P: Parts> {
    pub(crate) input: P::Input,
    pub(crate) launch: P::Launch,
    pub(crate) output: P::Output,
    pub(crate) clock: P::Clock,
    pub(crate) policy: P::Policy,
    pub(crate) limit: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Supply {
    Open,
    /// The input holds the waker of a lane that has no task.
    Pending,
    Ended,
}

pub(crate) struct Ledger<P: Parts> {
    pub(crate) setup: Setup<P>,
    supply: Supply,
    halt: Halt,
    /// The halt that the lanes have been told of.
    pub(super) obeyed: Halt,
    /// Wraps, since an endless input can outlast a 32-bit count.
    pub(crate) taken: usize,
    pub(super) unsettled: usize,
    pub(super) budget: usize,
}

impl<P: Parts> Ledger<P> {
    pub(super) fn new(setup: Setup<P>) -> Self {
        Self {
            setup,
            supply: Supply::Open,
            halt: Halt::No,
            obeyed: Halt::No,
            taken: 0,
            unsettled: 0,
            budget: BUDGET,
        }
    }
}

impl<P: Runnable> Ledger<P> {
    pub(super) fn begin(&mut self) {
        let setup = &mut self.setup;
        setup.input.begin();
        let (at_least, at_most) = setup.input.size_hint();
        setup.output.begin(at_least);
        setup.policy.begin(at_most.filter(|&at_most| at_most == at_least));
    }

    /// Takes the next task, if one may start now.
    #[inline]
    pub(super) fn take(&mut self, cx: &mut Context<'_>) -> Option<(usize, TaskOf<P>)> {
        // This may be the input's wake. If there is no room to act on it, it must not be forgotten.
        if self.supply == Supply::Pending {
            self.supply = Supply::Open;
        }
        self.poll_halt();
        if !self.wants_task() {
            return None;
        }
        match self.setup.input.poll_task(self.taken, cx) {
            Poll::Ready(Some(task)) => {
                self.taken = self.taken.wrapping_add(1);
                self.unsettled += 1;
                return Some(task);
            }
            Poll::Ready(None) => self.supply = Supply::Ended,
            Poll::Pending => self.supply = Supply::Pending,
        }
        None
    }

    #[inline]
    pub(super) fn settle(&mut self, settled: Settled<ValueOf<P>, ErrorOf<P>>) {
        self.unsettled -= 1;
        self.record(settled);
    }

    #[inline]
    pub(super) fn record(&mut self, settled: Settled<ValueOf<P>, ErrorOf<P>>) {
        self.setup.policy.settled(settled.index, settled.attempts, settled.result.is_err());
        self.setup.output.put(settled);
    }

    #[inline]
    pub(super) fn poll_halt(&mut self) -> Halt {
        self.halt = self.halt().max(self.setup.policy.poll_halt());
        self.halt
    }

    #[inline]
    pub(crate) fn halt(&self) -> Halt {
        if P::Policy::CAN_HALT { self.halt } else { Halt::No }
    }

    /// Whether a lane without a task should ask for one.
    #[inline]
    pub(super) fn wants_task(&self) -> bool {
        self.supply == Supply::Open
            && !self.is_closed()
            && self.setup.output.has_room(self.taken)
            && self.setup.policy.admits_task()
    }

    #[inline]
    pub(super) fn has_timeout(&self) -> bool {
        self.setup.policy.timeout().is_some()
    }

    pub(super) fn input_ended(&self) -> bool {
        self.supply == Supply::Ended
    }

    /// Whether the last task has been taken.
    #[inline]
    pub(crate) fn is_closed(&self) -> bool {
        self.input_ended() || self.halt() != Halt::No || self.setup.output.has_failed()
    }

    /// Whether running attempts are about to be dropped, and must not be polled again.
    #[inline]
    pub(super) fn is_aborted(&self) -> bool {
        self.halt() == Halt::Cancel || self.setup.output.has_failed()
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.setup.output.has_failed() || (self.is_closed() && self.unsettled == 0)
    }

    pub(super) fn error_for(why: Interrupted) -> ErrorOf<P> {
        P::Policy::TO_ERROR.expect("an option that interrupts supplies the conversion")(why)
    }
}
