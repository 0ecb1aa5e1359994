use super::prelude::*;
use crate::engine::Setup;
use crate::outputs::NeverStops;
use crate::parts::input::{FromIter, Input};
use crate::parts::plan::WithInput;
use crate::parts::{Parts, TaskOf};
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::task::{Context, Poll};

impl<P: Runnable> Batch<P> {
    /// Starts the tasks with higher keys first, and those with equal keys in input order.
    ///
    /// `key` gets each task's index, once. Results stay in input order. The first poll takes and
    /// sorts the whole iterator, which must be finite, so after a cancel the unstarted tasks are
    /// `Cancelled` too. It can't be combined with a stop option or a stream.
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// let sizes = [10, 300, 20];
    /// let mut order = Vec::new();
    /// let tasks = sizes.iter().map(|size| async move { size * 2 });
    /// let largest_first = tasks.join_bounded(1).priority_by(|index| sizes[index]);
    ///
    /// assert_eq!(smol::block_on(largest_first.on_progress(|p| order.push(p.index))), [20, 600, 40]);
    /// assert_eq!(order, [1, 2, 0]);
    /// ```
    pub fn priority_by<F, K>(
        self,
        key: F,
    ) -> Batch<impl Like<WithInput<P, ByPriority<Unsorted<P>, TaskOf<P>, F>>>>
    where
        F: FnMut(usize) -> K,
        K: Ord,
        P::Input: Sortable,
        Unsorted<P>: Iterator<Item = TaskOf<P>>,
        P::Output: NeverStops,
    {
        let Setup { input, launch, output, clock, policy, limit } = self.into_setup();
        let input = ByPriority { unsorted: input.into_iter(), key, last_to_first: Vec::new() };
        Batch::<WithInput<P, _>>::new(Setup { input, launch, output, clock, policy, limit })
    }
}

type Unsorted<P> = <<P as Parts>::Input as Sortable>::Iter;

pub struct ByPriority<I, T, F> {
    unsorted: I,
    key: F,
    last_to_first: Vec<(usize, T)>,
}

impl<I: Iterator<Item = T>, T, F: FnMut(usize) -> K, K: Ord> Input for ByPriority<I, T, F> {
    type Task = T;

    fn begin(&mut self) {
        // Not `collect`, which would reserve whatever a false `size_hint` says.
        for task in self.unsorted.by_ref().enumerate() {
            self.last_to_first.push(task);
        }
        self.last_to_first.sort_by_cached_key(|&(index, _)| ((self.key)(index), Reverse(index)));
    }

    fn poll_task(&mut self, _: usize, _: &mut Context<'_>) -> Poll<Option<(usize, T)>> {
        Poll::Ready(self.last_to_first.pop())
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.last_to_first.len(), Some(self.last_to_first.len()))
    }

    fn discard_unstarted(&mut self) -> Option<usize> {
        self.last_to_first.pop().map(|(index, _)| index)
    }
}

#[diagnostic::on_unimplemented(
    message = "`.priority_by` needs all tasks up front, so it can't take them from a stream",
    label = "collect the stream into a `Vec` first, or give the tasks priorities on a `Scheduler`"
)]
pub trait Sortable {
    type Iter;

    fn into_iter(self) -> Self::Iter;
}

#[diagnostic::do_not_recommend]
impl<I> Sortable for FromIter<I> {
    type Iter = I;

    fn into_iter(self) -> I {
        self.0
    }
}

#[diagnostic::do_not_recommend]
impl<I, T, F> Sortable for ByPriority<I, T, F> {
    type Iter = I;

    fn into_iter(self) -> I {
        self.unsorted
    }
}
