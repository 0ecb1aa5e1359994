//! Where tasks come from.

use alloc::boxed::Box;
use core::pin::Pin;
use core::task::{Context, Poll};
use futures::Stream;

pub trait Input {
    type Task;

    /// Called once, at the first poll.
    fn begin(&mut self) {}

    /// The next task and its index, given how many were `taken` before it.
    fn poll_task(
        &mut self,
        taken: usize,
        cx: &mut Context<'_>,
    ) -> Poll<Option<(usize, Self::Task)>>;

    fn size_hint(&self) -> (usize, Option<usize>);

    /// Drops a task that has left the caller's hands but never started, and gives its index.
    fn discard_unstarted(&mut self) -> Option<usize> {
        None
    }
}

/// An input whose tasks start in input order.
#[diagnostic::on_unimplemented(
    message = "`.priority_by` can't be combined with a stop option or a stream of results",
    label = "this needs tasks to start in input order",
    note = "sort the input yourself in place of `.priority_by`, or end the batch with `.cancel_on`"
)]
pub trait InOrder {}

pub struct FromIter<I>(pub(crate) I);

impl<I> InOrder for FromIter<I> {}

impl<I: Iterator> Input for FromIter<I> {
    type Task = I::Item;

    #[inline]
    fn poll_task(&mut self, taken: usize, _: &mut Context<'_>) -> Poll<Option<(usize, I::Item)>> {
        Poll::Ready(self.0.next().map(|task| (taken, task)))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

/// Boxed, so that a stream of results is `Unpin` whatever its input.
pub struct FromStream<S>(pub(crate) Pin<Box<S>>);

impl<S> InOrder for FromStream<S> {}

impl<S: Stream> Input for FromStream<S> {
    type Task = S::Item;

    #[inline]
    fn poll_task(&mut self, taken: usize, cx: &mut Context<'_>) -> Poll<Option<(usize, S::Item)>> {
        self.0.as_mut().poll_next(cx).map(|task| Some((taken, task?)))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}
