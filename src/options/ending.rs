use super::prelude::*;
use crate::error::Interruptible;

/// # End early
///
/// Those whose names begin with `stop` are the *stop options*. Beside `wait_out`, a throttle or an
/// option that keeps to known limits, they need an error type that is `From<Interrupted>`.
impl<P: Chain> Batch<P> {
    /// Starts no further attempt once `signal` completes. For `settle_bounded`, which then gives a
    /// [`Partial`](crate::Partial).
    ///
    /// Running attempts finish. A task that waits for a retry settles at once, with its last error.
    /// [`Partial::cut_short`](crate::Partial::cut_short) lists the tasks to resume.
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
    pub fn stop_on<F: Future>(self, signal: F) -> Batch<impl Like<with::StopOn<P, F>>>
    where
        P::Input: InOrder,
        P::Output: Settles,
        P::Paced: CanCancel<P::Error>,
    {
        let mut setup = self.into_setup().with_hook(Signal::new(signal, Shutdown::Stop));
        P::Paced::supply(&mut setup.to_error);
        Batch::<with::StopOn<P, F>>::new(setup)
    }

    /// Stops, as [`stop_on`](Self::stop_on) does, once `failures` tasks have settled with an error.
    /// 0 means 1.
    ///
    /// Unlike `try_all_bounded`, it lets running attempts finish, and keeps every result.
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// let tasks = ["x", "2", "y", "4"].iter().map(|text| async { text.parse::<u8>() });
    /// let partial = smol::block_on(tasks.settle_bounded(1).stop_after_failures(2));
    /// assert!(matches!(partial.results[..], [Err(_), Ok(2), Err(_)]));
    /// ```
    #[doc(alias = "fail_fast")]
    pub fn stop_after_failures(
        self,
        failures: usize,
    ) -> Batch<impl Like<with::StopAfterFailures<P>>>
    where
        P::Input: InOrder,
        P::Output: Settles,
        P::Paced: CanCancel<P::Error>,
    {
        let mut setup = self.into_setup();
        setup.settings.most_failures = Some(failures.max(1));
        P::Paced::supply(&mut setup.to_error);
        Batch::<with::StopAfterFailures<P>>::new(setup)
    }

    /// Stops, as [`stop_on`](Self::stop_on) does, once `failures` tasks in a row have settled with an
    /// error. 0 means 1.
    ///
    /// A success resets the count, so a revoked key stops the batch and scattered bad rows don't.
    /// Tasks count in the order in which they settle. A chain may have
    /// [`stop_after_failures`](Self::stop_after_failures) too.
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// let tasks = ["x", "2", "y", "z", "5"].iter().map(|text| async { text.parse::<u8>() });
    /// let partial = smol::block_on(tasks.settle_bounded(1).stop_after_consecutive_failures(2));
    /// assert!(matches!(partial.results[..], [Err(_), Ok(2), Err(_), Err(_)]));
    /// ```
    pub fn stop_after_consecutive_failures(
        self,
        failures: usize,
    ) -> Batch<impl Like<with::StopAfterFailures<P>>>
    where
        P::Input: InOrder,
        P::Output: Settles,
        P::Paced: CanCancel<P::Error>,
    {
        let mut setup = self.into_setup();
        setup.settings.most_failures_in_a_row = Some(failures.max(1));
        P::Paced::supply(&mut setup.to_error);
        Batch::<with::StopAfterFailures<P>>::new(setup)
    }

    /// Ends the batch when `signal` completes: unsettled tasks are dropped, and settle as
    /// [`Interrupted::Cancelled`](crate::Interrupted::Cancelled).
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
    pub fn cancel_on<F: Future>(self, signal: F) -> Batch<impl Like<with::CancelOn<P, F>>>
    where
        P::Output: Fallible,
        P::Error: Interruptible,
    {
        let setup = self.into_interrupting_setup().with_hook(Signal::new(signal, Shutdown::Cancel));
        Batch::<with::CancelOn<P, F>>::new(setup)
    }
}
