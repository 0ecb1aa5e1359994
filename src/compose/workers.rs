//! The workers of [`batch`](super::batch), and the queue that they share.

use super::{Joined, serial};
use crate::parts::launch::{IsFuture, Task};
use crate::sync::Arc;
use alloc::vec::Vec;
use core::iter::{Enumerate, Fuse, Take};
use core::marker::PhantomData;
use core::pin::Pin;
use core::task::{Context, Poll};
use pin_project_lite::pin_project;
use spin::mutex::SpinMutex;

type Worker<I, K, F, R> = Joined<Share<I, K, F>, IsFuture, Numbered<F>, Numbered<F>, (usize, R)>;
pub(super) type AllWorkers<I, K, F, R> = Joined<
    Take<Workers<I, K, F>>,
    IsFuture,
    Worker<I, K, F, R>,
    Worker<I, K, F, R>,
    Vec<(usize, R)>,
>;

/// The lock only keeps the workers `Send`: one task polls them all, so it never spins.
struct Queue<I, K, F>(Arc<SpinMutex<Enumerate<Fuse<I>>>>, PhantomData<fn(K) -> F>);

impl<I: Iterator<Item: Task<K, Future = F>>, K, F> Queue<I, K, F> {
    fn pop(&self) -> Option<Numbered<F>> {
        let (index, task) = self.0.lock().next()?;
        Some(Numbered { index, future: task.start() })
    }
}

pub struct Workers<I, K, F>(Queue<I, K, F>);

impl<I: Iterator, K, F> Workers<I, K, F> {
    pub(super) fn over(tasks: I) -> Self {
        Self(Queue(Arc::new(SpinMutex::new(tasks.fuse().enumerate())), PhantomData))
    }
}

impl<I: Iterator<Item: Task<K, Future = F>>, K, F: Future> Iterator for Workers<I, K, F> {
    type Item = Worker<I, K, F, F::Output>;

    fn next(&mut self) -> Option<Self::Item> {
        let first = self.0.pop()?;
        Some(serial(Share { first: Some(first), rest: Queue(self.0.0.clone(), PhantomData) }))
    }
}

/// One worker's tasks: the one that it was made for, and then whatever it gets from the queue.
pub struct Share<I, K, F> {
    first: Option<Numbered<F>>,
    rest: Queue<I, K, F>,
}

impl<I: Iterator<Item: Task<K, Future = F>>, K, F> Iterator for Share<I, K, F> {
    type Item = Numbered<F>;

    fn next(&mut self) -> Option<Numbered<F>> {
        self.first.take().or_else(|| self.rest.pop())
    }
}

pin_project! {
    pub struct Numbered<F> {
        index: usize,
        #[pin]
        future: F,
    }
}

impl<F: Future> Future for Numbered<F> {
    type Output = (usize, F::Output);

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        this.future.poll(cx).map(|output| (*this.index, output))
    }
}
