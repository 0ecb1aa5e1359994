//! The input, and the count of the tasks that have come from it.

use crate::input::Input;
use core::task::{Context, Poll, Waker};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Supply {
    Open,
    /// It has the batch's waker, and is not asked again in this poll.
    Pending,
    Ended,
}

pub(crate) struct Intake<I> {
    pub(crate) input: I,
    supply: Supply,
    /// Wraps, since an endless input can outlast a 32-bit count.
    pub(crate) taken: usize,
    pub(crate) unsettled: usize,
    pub(super) limit: usize,
    most_unsettled: usize,
}

impl<I> Intake<I> {
    #[inline]
    pub(super) fn new(input: I, limit: usize, most_unsettled: usize) -> Self {
        Self { input, supply: Supply::Open, taken: 0, unsettled: 0, limit, most_unsettled }
    }

    #[inline]
    pub(super) fn is_open(&self) -> bool {
        self.supply == Supply::Open
    }

    #[inline]
    pub(super) fn has_ended(&self) -> bool {
        self.supply == Supply::Ended
    }

    #[inline]
    pub(super) fn can_take(&self) -> bool {
        self.is_open() && self.unsettled < self.most_unsettled
    }
}

impl<I: Input> Intake<I> {
    #[inline]
    pub(super) fn begin_poll(&mut self) {
        if I::WAITS && self.supply == Supply::Pending {
            self.supply = Supply::Open;
        }
    }

    #[inline]
    pub(super) fn next_index(&self) -> usize {
        self.input.next_index(self.taken)
    }

    /// Puts the next task in `work`, and gives its index.
    #[inline]
    pub(super) fn take(&mut self, work: &mut Option<I::Task>, waker: &Waker) -> Option<usize> {
        let index = self.next_index();
        match self.input.poll_task(&mut Context::from_waker(waker)) {
            Poll::Ready(task @ Some(_)) => {
                *work = task;
                self.taken = self.taken.wrapping_add(1);
                self.unsettled += 1;
                return Some(index);
            }
            Poll::Ready(None) => self.supply = Supply::Ended,
            Poll::Pending => self.supply = Supply::Pending,
        }
        None
    }
}
