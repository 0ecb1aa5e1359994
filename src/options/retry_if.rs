use super::prelude::*;
use super::retries::HasRetries;

impl<P: Runnable> Batch<P> {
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
    pub fn retry_if<F>(self, predicate: F) -> Batch<impl Like<With<P, RetryIf<F>>>>
    where
        F: FnMut(&ErrorOf<P>) -> bool,
        P::Launch: HasRetries,
    {
        self.with(RetryIf(predicate))
    }
}

pub struct RetryIf<F>(F);

impl<E, F: FnMut(&E) -> bool> Policy<E> for RetryIf<F> {
    fn allows_retry(&mut self, error: &E) -> bool {
        self.0(error)
    }
}
