use super::prelude::*;
use crate::backoff::Backoff;
use crate::retry_budget::RetryBudget;
use crate::retry_policy::RetryPolicy;
use core::time::Duration;

/// # Retry
///
/// The others come after [`retries`](Self::retries), [`retry_with`](Self::retry_with) or
/// [`wait_out`](Self::wait_out).
impl<P: Chain> Batch<P> {
    /// Gives each task up to `retries` more attempts. Its result is that of the last one.
    ///
    /// The tasks must come from [`map_task`](crate::IteratorExt::map_task), or be closures that can
    /// be called again. A retry starts at once unless [`backoff`](Self::backoff) or
    /// [`retry_after`](Self::retry_after) delays it.
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// let mut calls = 0;
    /// let flaky = || {
    ///     calls += 1;
    ///     std::future::ready(if calls < 3 { Err("busy") } else { Ok(calls) })
    /// };
    /// assert_eq!(smol::block_on([flaky].into_iter().settle_bounded(1).retries(2)), [Ok(3)]);
    /// ```
    pub fn retries(self, retries: u32) -> Batch<impl Like<with::Retries<P>>>
    where
        Repeating<P>: Launch<P::Kind, P::Task, P::Attempt>,
        P::Output: Fallible,
    {
        let mut setup = self.into_setup();
        setup.settings.retries = retries;
        Batch::<with::Retries<P>>::new(setup)
    }

    /// Waits before each retry, as the [`Backoff`] says. `None` means no wait.
    ///
    /// The task keeps its slot meanwhile, unless there is a [`backlog`](Self::backlog). No wait
    /// follows a last attempt.
    ///
    /// ```
    /// # use futures_settle::{Backoff, IteratorExt};
    /// # use std::time::Duration;
    /// let mut waits = Vec::new();
    /// let batch = [|| async { Err::<(), _>("busy") }]
    ///     .into_iter()
    ///     .settle_bounded(1)
    ///     .retries(3)
    ///     .backoff(Backoff::exponential(Duration::from_millis(1)))
    ///     .on_retry(|retry| waits.push(retry.delay.as_millis()));
    /// # let batch = batch.timer(smol::Timer::after);
    /// smol::block_on(batch);
    /// assert_eq!(waits, [1, 2, 4]);
    /// ```
    pub fn backoff(self, backoff: impl Into<Option<Backoff>>) -> Batch<impl Like<with::Backoff<P>>>
    where
        P::Retries: HasRetries,
    {
        let mut setup = self.into_setup();
        setup.settings.backoff = backoff.into();
        Batch::<with::Backoff<P>>::new(setup)
    }

    /// Retries only the errors that `predicate` accepts. Any other settles its task at once.
    ///
    /// Given twice, both must agree. It is not asked about a last attempt.
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// let mut retried = Vec::new();
    /// let tasks = [404, 503].into_iter().map(|status| move || async move { Err::<(), u16>(status) });
    /// let batch = tasks.settle_bounded(2).retries(1).retry_if(|status| *status >= 500);
    /// smol::block_on(batch.on_retry(|retry| retried.push(*retry.error)));
    /// assert_eq!(retried, [503]);
    /// ```
    pub fn retry_if<F>(self, predicate: F) -> Batch<impl Like<with::RetryIf<P, F>>>
    where
        F: FnMut(&P::Error) -> bool,
        P::Retries: HasRetries,
    {
        Batch::<with::RetryIf<P, F>>::new(self.into_setup().with_hook(AllowsRetry(predicate)))
    }

    /// Waits as long as the error asks, such as for an HTTP `Retry-After`.
    ///
    /// The wait is the longest of this and the [`backoff`](Self::backoff).
    /// [`max_delay`](crate::Backoff::max_delay) doesn't cut it, so clamp what a server sends.
    /// Under [`wait_out`](Self::wait_out), the delay of a refusal holds back every start.
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// # use std::time::Duration;
    /// struct Busy { retry_after: Option<Duration> }
    ///
    /// let a_year = Duration::from_secs(365 * 24 * 3600);
    /// let longest = Duration::from_millis(5);
    /// let batch = [|| async { Err::<(), _>(Busy { retry_after: Some(a_year) }) }]
    ///     .into_iter()
    ///     .settle_bounded(1)
    ///     .retries(1)
    ///     .retry_after(|busy| Some(busy.retry_after?.min(longest)))
    ///     .on_retry(|retry| assert_eq!(retry.delay, longest));
    /// # let batch = batch.timer(smol::Timer::after);
    /// assert!(smol::block_on(batch)[0].is_err());
    /// ```
    pub fn retry_after<F>(self, delay: F) -> Batch<impl Like<with::RetryAfter<P, F>>>
    where
        F: FnMut(&P::Error) -> Option<Duration>,
        P::Retries: HasRetries,
    {
        Batch::<with::RetryAfter<P, F>>::new(self.into_setup().with_hook(Delay(delay)))
    }

    /// Shares one allowance of retries among all tasks, so that a dead server gets no retry storm.
    ///
    /// The allowance starts at `burst`, and never exceeds it. A retry takes 1, and a success adds
    /// `per_success` (NaN or a negative number means 0). With less than 1 left, a failure is final.
    ///
    /// An empty budget fails tasks as fast as they come, so a short outage can fail a whole batch.
    /// Pair it with [`stop_after_failures`](Self::stop_after_failures), which leaves the rest in
    /// the input, or with [`wait_out`](Self::wait_out), whose refusals cost the budget nothing.
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// let mut attempts = 0;
    /// let tasks = (0..100).map(|_| || async { Err::<(), _>("down") });
    /// let batch = tasks.settle_bounded(8).retries(5).retry_budget(10, 0.1);
    /// smol::block_on(batch.on_progress(|progress| attempts += progress.attempts));
    /// assert_eq!(attempts, 110);
    /// ```
    pub fn retry_budget(self, burst: u32, per_success: f64) -> Self
    where
        P::Retries: HasRetries,
    {
        let mut setup = self.into_setup();
        setup.settings.retry_budget = Some(RetryBudget::new(burst, per_success));
        Self::new(setup)
    }

    /// Stands for the calls that made `policy`. The batch doesn't borrow it.
    ///
    /// Retry options that follow act as if given twice, for this batch alone. It needs a
    /// [`timer`](Self::timer), whether or not the policy has delays.
    ///
    /// ```
    /// # use futures_settle::{IteratorExt, RetryPolicy};
    /// let policy = RetryPolicy::new(2).retry_if(|status| *status == 503);
    /// let mut attempts = Vec::new();
    /// let tasks = [503, 404].into_iter().map_task(|status| async move { Err::<(), u16>(status) });
    /// let batch = tasks.settle_bounded(1).retry_with(&policy);
    /// # let batch = batch.timer(smol::Timer::after);
    /// smol::block_on(batch.on_progress(|progress| attempts.push(progress.attempts)));
    /// assert_eq!(attempts, [3, 1]);
    /// ```
    pub fn retry_with(
        self,
        policy: &RetryPolicy<P::Error>,
    ) -> Batch<impl Like<with::RetryWith<P>> + use<P>>
    where
        Repeating<P>: Launch<P::Kind, P::Task, P::Attempt>,
        P::Output: Fallible,
    {
        let mut setup = self.into_setup().with_hook(policy.rules.clone());
        let settings = &mut setup.settings;
        settings.retries = policy.retries;
        settings.backoff = policy.next_backoff().or(settings.backoff.take());
        settings.retry_budget = policy.budget.clone().or(settings.retry_budget.take());
        Batch::<with::RetryWith<P>>::new(setup)
    }

    /// Calls `callback` for each failed attempt that will be retried, before the wait.
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// let mut failed = Vec::new();
    /// let tasks = [|| async { Err::<(), _>("busy") }].into_iter();
    /// smol::block_on(tasks.settle_bounded(1).retries(2).on_retry(|retry| failed.push(retry.attempt)));
    /// assert_eq!(failed, [1, 2]);
    /// ```
    pub fn on_retry<F>(self, callback: F) -> Batch<impl Like<with::OnRetry<P, F>>>
    where
        F: FnMut(&Retrying<'_, P::Error>),
        P::Retries: HasRetries,
    {
        Batch::<with::OnRetry<P, F>>::new(self.into_setup().with_hook(OfRetries(callback)))
    }
}
