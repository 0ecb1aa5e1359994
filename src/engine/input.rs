//! The input, and the count of the tasks that have come from it.

use crate::input::Input;
use core::task::{Context, Poll, Waker};

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Open,
    /// It has the batch's waker, and is not asked again in this poll.
    Pending,
    Ended,
}

pub(crate) struct CountedInput<I> {
    pub(super) source: I,
    state: State,
    /// Wraps, since an endless input can outlast a 32-bit count.
    pub(crate) taken: usize,
    pub(crate) unsettled: usize,
    most_unsettled: usize,
}

impl<I: Input> CountedInput<I> {
    pub(super) fn new(source: I, most_unsettled: usize) -> Self {
        Self { source, state: State::Open, taken: 0, unsettled: 0, most_unsettled }
    }

    pub(super) fn has_ended(&self) -> bool {
        self.state == State::Ended
    }

    pub(super) fn can_take(&self) -> bool {
        self.state == State::Open && self.unsettled < self.most_unsettled
    }

    pub(super) fn begin_poll(&mut self) {
        if self.state == State::Pending {
            self.state = State::Open;
        }
    }

    pub(super) fn next_index(&self) -> usize {
        self.source.next_index(self.taken)
    }

    /// Puts the next task in `work`, and gives its index.
    #[inline]
    pub(super) fn take(&mut self, work: &mut Option<I::Task>, waker: &Waker) -> Option<usize> {
        let index = self.next_index();
        match self.source.poll_task(&mut Context::from_waker(waker)) {
            Poll::Ready(task @ Some(_)) => {
                *work = task;
                self.taken = self.taken.wrapping_add(1);
                self.unsettled += 1;
                return Some(index);
            }
            Poll::Ready(None) => self.state = State::Ended,
            Poll::Pending => self.state = State::Pending,
        }
        None
    }
}
