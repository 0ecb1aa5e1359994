use super::prelude::*;
use crate::error::Interruptible;
use crate::timer::SleepFn;
use core::time::Duration;

/// # Bound a task
impl<P: Chain> Batch<P> {
    /// Drops an attempt that takes longer than `timeout`, and fails it with
    /// [`Interrupted::TimedOut`](crate::Interrupted::TimedOut). `None` means no timeout.
    ///
    /// The error type must be `From<Interrupted>`. The error is retried like any other, so a
    /// [`retry_if`](Self::retry_if) must accept it. Waits between attempts don't count. A result that
    /// is ready wins, so a timeout of zero allows one poll. If it passes while a stream isn't polled,
    /// an attempt that was woken meanwhile gets it afresh.
    ///
    /// For a deadline on the whole batch, give a timer to [`cancel_on`](Self::cancel_on).
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// use std::{future::pending, time::Duration};
    ///
    /// let silent = [pending::<anyhow::Result<()>>()].into_iter();
    /// let batch = silent.try_all_bounded(1).attempt_timeout(Duration::from_millis(5));
    /// # let batch = batch.timer(smol::Timer::after);
    /// assert_eq!(smol::block_on(batch).unwrap_err().to_string(), "timed out");
    /// ```
    pub fn attempt_timeout(
        self,
        timeout: impl Into<Option<Duration>>,
    ) -> Batch<impl Like<with::Timeout<P>>>
    where
        P::Output: Fallible,
        P::Error: Interruptible,
    {
        let mut setup = self.into_interrupting_setup();
        setup.settings.attempt_timeout = timeout.into();
        Batch::<with::Timeout<P>>::new(setup)
    }

    /// Bounds a task from the start of its first attempt, waits included. `None` means no timeout.
    ///
    /// A running attempt is then dropped as [`Interrupted::TimedOut`](crate::Interrupted::TimedOut), and a task that waits
    /// settles with its last error. Neither is retried. The error type must be `From<Interrupted>`.
    ///
    /// ```
    /// # use futures_settle::{Backoff, single};
    /// # use std::time::Duration;
    /// let call = single(|| async { Err::<(), _>(anyhow::anyhow!("busy")) })
    ///     .retries(u32::MAX)
    ///     .backoff(Backoff::constant(Duration::from_millis(2)))
    ///     .task_timeout(Duration::from_millis(20));
    /// # let call = call.timer(smol::Timer::after);
    /// assert_eq!(smol::block_on(call).unwrap_err().to_string(), "busy");
    /// ```
    pub fn task_timeout(
        self,
        timeout: impl Into<Option<Duration>>,
    ) -> Batch<impl Like<with::Timeout<P>>>
    where
        P::Output: Fallible,
        P::Error: Interruptible,
    {
        let mut setup = self.into_interrupting_setup();
        setup.settings.task_timeout = timeout.into();
        Batch::<with::Timeout<P>>::new(setup)
    }

    /// Turns a panic in a factory or its future into [`Interrupted::Panicked`](crate::Interrupted::Panicked) for that attempt.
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
    #[cfg(feature = "std")]
    pub fn catch_panics(self) -> Batch<impl Like<with::CatchPanics<P>>>
    where
        P::Output: Fallible,
        P::Error: Interruptible,
    {
        let setup = self.into_interrupting_setup().with_hook(PanicsAreErrors);
        Batch::<with::CatchPanics<P>>::new(setup)
    }

    /// Uses `sleep` for delays, rates and timeouts, in place of the default timer from `async-io`.
    ///
    /// It may stand anywhere in the chain. It is needed without the `async-io` feature, on wasm,
    /// and to follow tokio's paused clock. `sleep` is never called with zero, and may be called
    /// with up to `Duration::MAX`.
    ///
    /// ```
    /// # use futures_settle::{Backoff, IteratorExt};
    /// # use std::time::Duration;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
    /// let results = [|| async { Err::<(), _>("busy") }]
    ///     .into_iter()
    ///     .settle_bounded(1)
    ///     .retries(1)
    ///     .backoff(Backoff::constant(Duration::from_secs(1)))
    ///     .timer(tokio::time::sleep)
    ///     .await;
    /// assert_eq!(results, [Err("busy")]);
    /// # }
    /// ```
    pub fn timer<F, S>(self, sleep: F) -> Batch<impl Like<with::WithTimer<P, F, S>>>
    where
        F: FnMut(Duration) -> S,
        S: Future,
    {
        Batch::<with::WithTimer<P, F, S>>::new(self.into_setup().with_timer(SleepFn(sleep)))
    }

    pub(super) fn into_interrupting_setup(self) -> crate::chain::SetupOf<P>
    where
        P::Error: Interruptible,
    {
        let mut setup = self.into_setup();
        setup.to_error = Some(P::Error::interrupted);
        setup
    }
}
