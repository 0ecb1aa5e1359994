//! The tasks that share a key, and the limits that they share. A batch without keys has one.

use super::InLine;
use super::busy::{Turn, WaitsOut};
use super::rate::Lender;
use alloc::boxed::Box;
use alloc::collections::{BinaryHeap, VecDeque};
use alloc::vec::Vec;
use core::cmp::Reverse;

/// The task that a key would start next. The least of these is the batch's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct First {
    /// Retries go first.
    pub(super) is_new: bool,
    pub(super) task: InLine,
}

pub(super) struct Key {
    /// How many more of its tasks may be running or waiting to retry.
    pub(super) places: usize,
    pub(super) unsettled: usize,
    pub(super) retries: BinaryHeap<Reverse<InLine>>,
    pub(super) new: VecDeque<InLine>,
    pub(super) rates: Vec<Lender>,
    pub(super) busy: Option<Box<dyn WaitsOut>>,
    /// Its entry among the batch's candidates.
    pub(super) first: Option<First>,
}

impl Key {
    /// The task that this key's own limits allow to start. `in_line` finds a refused one.
    pub(super) fn find_first(&self, in_line: impl FnOnce(usize) -> InLine) -> Option<First> {
        if !self.rates.iter().all(|rate| rate.allows(1)) {
            return None;
        }
        let retry = self.retries.peek().map(|&Reverse(task)| First { is_new: false, task });
        let new = self.new.front().map(|&task| First { is_new: true, task });
        let other = retry.or(new.filter(|_| self.places > 0));
        match self.busy.as_ref().map_or(Some(Turn::Other), |busy| busy.next(other.is_some()))? {
            Turn::Refused(task) if self.places > 0 => {
                Some(First { is_new: false, task: in_line(task) })
            }
            // The places may all be held by retries, which must then go first.
            _ => other,
        }
    }

    /// Whether remembering it would change nothing, apart from the pace that it has found.
    pub(super) fn is_idle(&self) -> bool {
        self.unsettled == 0
            && self.rates.iter().all(Lender::is_idle)
            && !self.busy.as_ref().is_some_and(|busy| busy.must_be_remembered())
    }
}
