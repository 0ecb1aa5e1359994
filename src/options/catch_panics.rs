use super::prelude::*;
use crate::error::{Interrupted, Interruptible};
use crate::outputs::Fallible;
use alloc::{boxed::Box, string::String};
use core::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

impl<P: Runnable> Batch<P> {
    /// Turns a panic in a factory or its future into [`Interrupted::Panicked`] for that attempt.
    ///
    /// The error type must be `From<Interrupted>`, and the error is retried like any other. The
    /// panic hook still prints, and state that tasks share may be left half updated. A panic in a
    /// callback or in the input still propagates.
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// let tasks = [2, 0].into_iter().map(|n| async move { anyhow::Ok(10 / n) });
    /// let results = smol::block_on(tasks.settle_bounded(2).catch_panics());
    ///
    /// assert!(matches!(results[0], Ok(5)));
    /// assert!(results[1].as_ref().is_err_and(|error| error.to_string().contains("by zero")));
    /// ```
    pub fn catch_panics(self) -> Batch<impl Like<With<P, CatchPanics>>>
    where
        P::Output: Fallible,
        ErrorOf<P>: Interruptible,
    {
        self.with(CatchPanics)
    }
}

pub struct CatchPanics;

impl<E: Interruptible> Policy<E> for CatchPanics {
    fn guard<R>(run: impl FnOnce() -> R) -> Result<R, E> {
        catch_unwind(AssertUnwindSafe(run)).map_err(|payload| {
            E::interrupted(Interrupted::Panicked { message: message_of(payload) })
        })
    }
}

fn message_of(payload: Box<dyn Any + Send>) -> String {
    match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => {
            payload.downcast_ref::<&str>().copied().unwrap_or("the payload is not a string").into()
        }
    }
}
