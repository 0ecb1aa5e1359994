//! What a job runs.
//!
//! A future may be large, and a debug build gives each move of it room on the stack. So a future
//! stays where `run` put it, and a factory shares its room with the future that it makes.

use super::claim::Claim;
use crate::task::{IsFactory, IsFuture, IsItem, Task};
use core::marker::PhantomData;
use core::pin::Pin;
use core::task::{Context, Poll};
use pin_project_lite::pin_project;

/// `run` returns this as an opaque type, for the reason that [`chain`](crate::chain) gives.
pub trait Work: Future {
    /// Drops the task, or its future.
    fn clear(self: Pin<&mut Self>);

    /// Lets the output take the job's slots, which are otherwise freed as the work ends.
    fn hand_over(_claim: &mut Option<Claim>, _output: &mut Self::Output) {}
}

pin_project! {
    /// A task `T` of the kind `K`, on its way to the end of its future `F`.
    #[project = LazyProjection]
    pub enum Lazy<K, T, F> {
        // The `Option` lets the factory out without moving the whole enum.
        Unstarted { factory: Option<T>, kind: PhantomData<fn(K)> },
        Started { #[pin] future: F },
        Ended,
    }
}

/// A kind of task, which knows the state that its tasks begin in.
pub trait Kind<T, F>: Sized {
    fn lazy(task: T) -> Lazy<Self, T, F>;
}

impl<F> Kind<F, F> for IsFuture {
    fn lazy(future: F) -> Lazy<Self, F, F> {
        Lazy::Started { future }
    }
}

impl<T, F> Kind<T, F> for IsFactory {
    fn lazy(factory: T) -> Lazy<Self, T, F> {
        Lazy::Unstarted { factory: Some(factory), kind: PhantomData }
    }
}

impl<T, F> Kind<T, F> for IsItem {
    fn lazy(task: T) -> Lazy<Self, T, F> {
        Lazy::Unstarted { factory: Some(task), kind: PhantomData }
    }
}

impl<K, T: Task<K, Future = F>, F> Lazy<K, T, F> {
    /// Apart from `poll`, so that its temporaries are off the stack while the future runs.
    fn start(mut self: Pin<&mut Self>) {
        if let LazyProjection::Unstarted { factory, .. } = self.as_mut().project() {
            let future = factory.take().expect("a job ends if its factory panics").start();
            self.set(Self::Started { future });
        }
    }
}

impl<K, T: Task<K, Future = F>, F: Future> Future for Lazy<K, T, F> {
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        loop {
            match self.as_mut().project() {
                LazyProjection::Unstarted { .. } => self.as_mut().start(),
                LazyProjection::Started { future } => return future.poll(cx),
                LazyProjection::Ended => unreachable!("a job that has ended is not polled"),
            }
        }
    }
}

impl<K, T: Task<K, Future = F>, F: Future> Work for Lazy<K, T, F> {
    fn clear(mut self: Pin<&mut Self>) {
        self.set(Self::Ended);
    }
}
