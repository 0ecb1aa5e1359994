//! The iterator of `map_task` and `try_map_task`.
//!
//! An `impl Iterator` would lose `len` and `clone`. A plain adapter would keep them, but rustc would
//! then have to prove its input an iterator inside `spawn`: see [`chain`](crate::chain). So the
//! adapter is plain and its [`Mapping`] is opaque, with all the bounds that are needed declared.

use crate::task::{ItemOrError, ItemTask};
use core::iter::FusedIterator;
use core::marker::PhantomData;

/// How items become tasks.
pub trait Mapping {
    type Items: Iterator;
    type Work: Clone;
    type Task;

    fn task(item: <Self::Items as Iterator>::Item, work: &Self::Work) -> Self::Task;
}

pub struct OfItems<It, W, F>(PhantomData<(It, W, F)>);

impl<It: Iterator, W: Clone, F> Mapping for OfItems<It, W, F> {
    type Items = It;
    type Work = W;
    type Task = ItemTask<It::Item, W, F>;

    fn task(item: It::Item, work: &W) -> Self::Task {
        ItemTask::new(item, work.clone())
    }
}

pub struct OfResults<It, W, F, E>(PhantomData<(It, W, F, E)>);

impl<It: Iterator<Item = Result<I, R>>, I, R: Into<E>, W: Clone, F, E> Mapping
    for OfResults<It, W, F, E>
{
    type Items = It;
    type Work = W;
    type Task = ItemOrError<I, W, F, E>;

    fn task(item: Result<I, R>, work: &W) -> Self::Task {
        ItemOrError::new(item, work)
    }
}

#[must_use = "iterators are lazy and do nothing unless consumed"]
pub struct MapTask<M: Mapping> {
    pub(crate) items: M::Items,
    pub(crate) work: M::Work,
}

impl<M: Mapping> Iterator for MapTask<M> {
    type Item = M::Task;

    fn next(&mut self) -> Option<M::Task> {
        Some(M::task(self.items.next()?, &self.work))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.items.size_hint()
    }
}

impl<M: Mapping<Items: DoubleEndedIterator>> DoubleEndedIterator for MapTask<M> {
    fn next_back(&mut self) -> Option<M::Task> {
        Some(M::task(self.items.next_back()?, &self.work))
    }
}

impl<M: Mapping<Items: ExactSizeIterator>> ExactSizeIterator for MapTask<M> {}

impl<M: Mapping<Items: FusedIterator>> FusedIterator for MapTask<M> {}

impl<M: Mapping<Items: Clone>> Clone for MapTask<M> {
    fn clone(&self) -> Self {
        Self { items: self.items.clone(), work: self.work.clone() }
    }
}
