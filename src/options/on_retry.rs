use super::prelude::*;
use super::retries::HasRetries;
use crate::parts::policy::Retrying;

impl<P: Runnable> Batch<P> {
    /// Calls `callback` for each failed attempt that will be retried, before the wait.
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// let mut failed = Vec::new();
    /// let tasks = [|| async { Err::<(), _>("busy") }].into_iter();
    /// smol::block_on(tasks.settle_bounded(1).retries(2).on_retry(|retry| failed.push(retry.attempt)));
    /// assert_eq!(failed, [1, 2]);
    /// ```
    pub fn on_retry<F>(self, callback: F) -> Batch<impl Like<With<P, OnRetry<F>>>>
    where
        F: FnMut(&Retrying<'_, ErrorOf<P>>),
        P::Launch: HasRetries,
    {
        self.with(OnRetry(callback))
    }
}

pub struct OnRetry<F>(F);

impl<E, F: FnMut(&Retrying<'_, E>)> Policy<E> for OnRetry<F> {
    fn retrying(&mut self, retry: &Retrying<'_, E>) {
        self.0(retry);
    }
}
