use super::prelude::*;
use crate::error::{Interrupted, Interruptible};
use crate::outputs::{Cancellable, Fallible, Settles, Stoppable};
use crate::parts::input::InOrder;
use crate::parts::plan::WithOutput;
use crate::parts::policy::Halt;
use alloc::boxed::Box;
use core::pin::Pin;
use core::task::{Context, Waker};

impl<P: Runnable> Batch<P> {
    /// Ends the batch when `signal` completes: unsettled tasks are dropped, and settle as
    /// [`Interrupted::Cancelled`].
    ///
    /// `settle_bounded` then gives a [`Partial`](crate::Partial), and `try_all_bounded` gives that
    /// error. The error type must be `From<Interrupted>`. The signal is polled before every
    /// attempt, so nothing starts once it has fired. A timer makes it a deadline. Until the batch
    /// has seen the end of its input, the signal cancels it even if no task is left.
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// use std::{future::pending, time::Duration};
    ///
    /// let silent = (0..10).map(|_| pending::<anyhow::Result<()>>());
    /// let deadline = smol::Timer::after(Duration::from_millis(5));
    /// let partial = smol::block_on(silent.settle_bounded(2).cancel_on(deadline));
    ///
    /// assert!(partial.stopped);
    /// assert!(partial.results.iter().all(Result::is_err));
    /// ```
    pub fn cancel_on<F: Future>(
        self,
        signal: F,
    ) -> Batch<impl Like<With<WithOutput<P, Cancellable<P>>, CancelOn<F>>>>
    where
        P::Output: Fallible,
        ErrorOf<P>: Interruptible,
    {
        self.with_output(|_| Cancellable::<P>::default()).with(CancelOn(Signal::new(signal)))
    }

    /// Starts no further attempt once `signal` completes. For `settle_bounded`, which then gives a
    /// [`Partial`](crate::Partial).
    ///
    /// Running attempts finish. A task that waits for a retry settles at once, with its last error.
    /// An attempt that waits in a `Scheduler`'s queue counts as running.
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// let (stop, stopped) = smol::channel::bounded(1);
    /// let tasks = (0..100).map(|n| async move { u8::try_from(n) });
    /// let batch = tasks.settle_bounded(1).stop_on(stopped.recv()).on_progress(|progress| {
    ///     if progress.done == 3 {
    ///         stop.try_send(()).unwrap();
    ///     }
    /// });
    /// assert_eq!(smol::block_on(batch).results, [Ok(0), Ok(1), Ok(2)]);
    /// ```
    pub fn stop_on<F: Future>(
        self,
        signal: F,
    ) -> Batch<impl Like<With<WithOutput<P, Stoppable<P>>, StopOn<F>>>>
    where
        P::Input: InOrder,
        P::Output: Settles,
    {
        self.with_output(|_| Stoppable::<P>::default()).with(StopOn(Signal::new(signal)))
    }
}

struct Signal<F> {
    /// `None` once it has fired.
    future: Option<Pin<Box<F>>>,
    /// The batch's waker: lanes poll the signal too, but it must wake the batch and not them.
    waker: Waker,
}

impl<F: Future> Signal<F> {
    fn new(future: F) -> Self {
        Self { future: Some(Box::pin(future)), waker: Waker::noop().clone() }
    }

    fn poll(&mut self, once_fired: Halt) -> Halt {
        self.future.take_if(|future| {
            future.as_mut().poll(&mut Context::from_waker(&self.waker)).is_ready()
        });
        if self.future.is_none() { once_fired } else { Halt::No }
    }
}

pub struct CancelOn<F>(Signal<F>);

impl<E: Interruptible, F: Future> Policy<E> for CancelOn<F> {
    const CAN_HALT: bool = true;
    const TO_ERROR: Option<fn(Interrupted) -> E> = Some(E::interrupted);

    fn watch(&mut self, waker: &Waker) {
        self.0.waker.clone_from(waker);
    }

    fn poll_halt(&mut self) -> Halt {
        self.0.poll(Halt::Cancel)
    }
}

pub struct StopOn<F>(Signal<F>);

impl<E, F: Future> Policy<E> for StopOn<F> {
    const CAN_HALT: bool = true;

    fn watch(&mut self, waker: &Waker) {
        self.0.waker.clone_from(waker);
    }

    fn poll_halt(&mut self) -> Halt {
        self.0.poll(Halt::Stop)
    }
}
