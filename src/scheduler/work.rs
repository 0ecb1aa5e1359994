//! What a job runs.

use crate::parts::launch::Task;
use core::marker::PhantomData;
use core::pin::Pin;
use core::task::{Context, Poll};
use pin_project_lite::pin_project;

/// `run` returns this as an opaque type, for the reason that [`plan`](crate::parts::plan) gives.
pub trait Work: Future {
    /// Drops the task, or its future.
    fn clear(self: Pin<&mut Self>);
}

pin_project! {
    /// A task `T` of the kind `K`, which becomes its future `F` at the first poll.
    pub(super) struct Lazy<K, T, F> {
        task: Option<T>,
        #[pin]
        future: Option<F>,
        kind: PhantomData<fn(K)>,
    }
}

impl<K, T, F> Lazy<K, T, F> {
    pub(super) fn new(task: T) -> Self {
        Self { task: Some(task), future: None, kind: PhantomData }
    }
}

impl<K, T: Task<K, Future = F>, F: Future> Future for Lazy<K, T, F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let mut this = self.project();
        if let Some(task) = this.task.take() {
            this.future.set(Some(task.start()));
        }
        this.future.as_pin_mut().expect("a job that has ended is not polled").poll(cx)
    }
}

impl<K, T: Task<K, Future = F>, F: Future> Work for Lazy<K, T, F> {
    fn clear(self: Pin<&mut Self>) {
        let mut this = self.project();
        *this.task = None;
        this.future.set(None);
    }
}
