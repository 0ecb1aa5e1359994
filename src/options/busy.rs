use super::prelude::*;
use core::time::Duration;

/// # Spare a busy server
impl<P: Chain> Batch<P> {
    /// Loses no task to a server that only limits its callers, or is down for less than `patience`.
    ///
    /// An error that `is_busy` accepts is a *refusal*, such as HTTP 429 or 503. A refused task is
    /// tried again, and that uses up no retries and no budget, so **a refusal must be safe to
    /// repeat**. The batch begins at its limit, and from the first refusal on finds the pace that the
    /// server bears. When four different tasks are refused in a row, or
    /// [`retry_after`](Self::retry_after) finds a delay in a refusal, only probes start. `None` turns
    /// the option off.
    ///
    /// A task settles with its refusal in two cases:
    ///
    /// - Nothing has been answered for `patience`, no attempt runs, and a last probe is refused too.
    ///   After such an outage, the other tasks get one attempt each until one is answered. So **a
    ///   patience that is shorter than the server's delay loses tasks**.
    /// - It was refused about ten times while others were answered.
    ///
    /// Every other error of a task is an answer. If an overloaded server only gets slow, add an
    /// [`attempt_timeout`](Self::attempt_timeout) and **have `is_busy` accept `TimedOut`**.
    ///
    /// A long outage fails tasks as fast as they are refused. Without a throttle, those are not
    /// [`cut_short`](crate::Settled::cut_short): to resume them, ask `is_busy` of their errors.
    /// [`stop_after_failures`](Self::stop_after_failures) keeps the rest in the input.
    ///
    /// The tasks must be such as [`retries`](Self::retries) takes. It replaces
    /// [`adaptive`](Self::adaptive). With [`limit_per_key`](Self::limit_per_key), each key has a
    /// pace and a patience of its own.
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// # use std::time::Duration;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
    /// let server = tokio::sync::Semaphore::new(3);
    /// let call = |_| async {
    ///     let Ok(_permit) = server.try_acquire() else { return Err(429) };
    ///     Ok(tokio::time::sleep(Duration::from_millis(50)).await)
    /// };
    ///
    /// let batch = (0..500).map_task(call).try_all_bounded(100);
    /// let batch = batch.wait_out(|status| *status == 429, Duration::from_secs(60));
    /// assert!(batch.timer(tokio::time::sleep).await.is_ok());
    /// # }
    /// ```
    pub fn wait_out<F>(
        self,
        is_busy: F,
        patience: impl Into<Option<Duration>>,
    ) -> Batch<impl Like<with::WaitOut<P, F>>>
    where
        F: FnMut(&P::Error) -> bool,
        P::Output: Fallible,
        Repeating<P>: Launch<P::Kind, P::Task, P::Attempt>,
        P::Stops: CanCancel<P::Error>,
    {
        let mut setup = self.into_paced_setup().with_hook(IsBusy(is_busy));
        setup.settings.patience = patience.into();
        Batch::<with::WaitOut<P, F>>::new(setup)
    }

    /// Makes `limit` a ceiling, and finds out how many attempts the server takes at once.
    /// `is_overload` says which errors mean "too many", such as HTTP 429 and 503.
    ///
    /// The batch starts with 4 attempts, runs more while they are answered and fewer when they meet
    /// overload, never less than 1. Such a task's retry waits, outside
    /// [`attempt_timeout`](Self::attempt_timeout), until the server is known to have room. Finding
    /// the capacity costs some retries, so use it with [`retries`](Self::retries). It needs no
    /// timer, but suits only a limit on concurrency: prefer [`wait_out`](Self::wait_out).
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// let server = smol::lock::Semaphore::new(3);
    /// let call = || async {
    ///     let Some(_permit) = server.try_acquire() else { return Err(503) };
    ///     smol::future::yield_now().await;
    ///     Ok(())
    /// };
    ///
    /// let batch = (0..500).map(|_| call).try_all_bounded(100).retries(3);
    /// assert!(smol::block_on(batch.adaptive(|status| *status == 503)).is_ok());
    /// ```
    pub fn adaptive<F>(self, is_overload: F) -> Batch<impl Like<with::Adaptive<P, F>>>
    where
        F: FnMut(&P::Error) -> bool,
        P::Output: Fallible,
        P::Throttled: RatesOrThrottle,
    {
        Batch::<with::Adaptive<P, F>>::new(self.into_setup().with_hook(IsOverload(is_overload)))
    }
}
