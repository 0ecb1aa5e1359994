//! A task as one future, for a scheduler's job.
//!
//! A future may be large, and a debug build gives each move of it room on the stack. So a future
//! stays where it was put, and a factory shares its room with the future that it makes.

use crate::task::Task;
use core::marker::PhantomData;
use core::pin::Pin;
use core::task::{Context, Poll};
use pin_project_lite::pin_project;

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
