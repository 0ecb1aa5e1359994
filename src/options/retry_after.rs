use super::prelude::*;
use super::retries::HasRetries;
use crate::parts::plan::Timed;
use core::time::Duration;

impl<P: Runnable> Batch<P> {
    /// Waits as long as the error asks, such as for an HTTP `Retry-After`.
    ///
    /// The wait is the longest of this and the [`backoff`](Self::backoff).
    /// [`max_delay`](crate::Backoff::max_delay) doesn't cut it, so clamp what a server sends.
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
    pub fn retry_after<F>(self, delay: F) -> Batch<impl Like<With<Timed<P>, RetryAfter<F>>>>
    where
        F: FnMut(&ErrorOf<P>) -> Option<Duration>,
        P::Launch: HasRetries,
    {
        self.using_timer().with(RetryAfter(delay))
    }
}

pub struct RetryAfter<F>(F);

impl<E, F: FnMut(&E) -> Option<Duration>> Policy<E> for RetryAfter<F> {
    fn delay(&mut self, _: u32, error: &E) -> Duration {
        self.0(error).unwrap_or_default()
    }
}
