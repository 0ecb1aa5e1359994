//! Where tasks come from.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::pin::Pin;
use core::task::{Context, Poll};
use futures::Stream;

pub trait Input {
    type Task;

    /// Whether tasks leave the caller's hands before they are taken.
    const DRAINS: bool = false;

    /// Called once, at the first poll.
    fn begin(&mut self) {}

    /// Called on a cancel if it `DRAINS`: the tasks that are left then come in input order.
    fn unsort(&mut self) {}

    /// The index of the next task, given how many were `taken` before it.
    fn next_index(&self, taken: usize) -> usize {
        taken
    }

    fn poll_task(&mut self, cx: &mut Context<'_>) -> Poll<Option<Self::Task>>;

    fn size_hint(&self) -> (usize, Option<usize>);
}

pub struct FromIter<I>(pub(crate) I);

impl<I: Iterator> Input for FromIter<I> {
    type Task = I::Item;

    fn poll_task(&mut self, _: &mut Context<'_>) -> Poll<Option<I::Item>> {
        Poll::Ready(self.0.next())
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

/// Boxed, so that a stream of results is `Unpin` whatever its input.
pub struct FromStream<S>(pub(crate) Pin<Box<S>>);

impl<S: Stream> Input for FromStream<S> {
    type Task = S::Item;

    fn poll_task(&mut self, cx: &mut Context<'_>) -> Poll<Option<S::Item>> {
        self.0.as_mut().poll_next(cx)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

pub struct ByPriority<I, T, F> {
    pub(crate) unsorted: I,
    key: F,
    last_to_first: Vec<(usize, T)>,
}

impl<I, T, F> ByPriority<I, T, F> {
    pub(crate) fn new(unsorted: I, key: F) -> Self {
        Self { unsorted, key, last_to_first: Vec::new() }
    }
}

impl<I: Iterator<Item = T>, T, F: FnMut(usize) -> K, K: Ord> Input for ByPriority<I, T, F> {
    type Task = T;

    const DRAINS: bool = true;

    fn begin(&mut self) {
        // Not `collect`, which would reserve whatever a false `size_hint` says.
        for task in self.unsorted.by_ref().enumerate() {
            self.last_to_first.push(task);
        }
        self.last_to_first.sort_by_cached_key(|&(index, _)| ((self.key)(index), Reverse(index)));
    }

    fn unsort(&mut self) {
        self.last_to_first.sort_by_cached_key(|&(index, _)| Reverse(index));
    }

    fn next_index(&self, taken: usize) -> usize {
        self.last_to_first.last().map_or(taken, |&(index, _)| index)
    }

    fn poll_task(&mut self, _: &mut Context<'_>) -> Poll<Option<T>> {
        Poll::Ready(self.last_to_first.pop().map(|(_, task)| task))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.last_to_first.len(), Some(self.last_to_first.len()))
    }
}
