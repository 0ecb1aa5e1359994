use super::prelude::*;
use super::retries::HasRetries;
use crate::parts::policy::{Retrying, Setting};

impl<P: Runnable> Batch<P> {
    /// Shares one allowance of retries among all tasks, so that a dead server gets no retry storm.
    ///
    /// The allowance starts at `burst`, and never exceeds it. A retry takes 1, and a success adds
    /// `per_success` (NaN or a negative number means 0). With less than 1 left, a failure is final.
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// let mut attempts = 0;
    /// let tasks = (0..100).map(|_| || async { Err::<(), _>("down") });
    /// let batch = tasks.settle_bounded(8).retries(5).retry_budget(10, 0.1);
    /// smol::block_on(batch.on_progress(|progress| attempts += progress.attempts));
    /// assert_eq!(attempts, 110);
    /// ```
    pub fn retry_budget(
        self,
        burst: u32,
        per_success: f64,
    ) -> Batch<impl Like<With<P, RetryBudget>>>
    where
        P::Launch: HasRetries,
    {
        let full = u64::from(burst) * ONE_RETRY;
        // The cast saturates, and makes NaN 0. Rounding up lets three thirds pay for a retry.
        let exact = per_success * ONE_RETRY as f64;
        let per_success = (exact as u64).saturating_add(u64::from(exact % 1.0 > 0.0));
        self.without(Setting::Budget).with(RetryBudget(Some(Bucket {
            left: full,
            full,
            per_success,
        })))
    }
}

/// The bucket counts billionths, because in floating point ten tenths fall short of 1.
const ONE_RETRY: u64 = 1_000_000_000;

struct Bucket {
    left: u64,
    full: u64,
    per_success: u64,
}

pub struct RetryBudget(Option<Bucket>);

impl<E> Policy<E> for RetryBudget {
    fn unset(&mut self, setting: Setting) {
        self.0.take_if(|_| setting == Setting::Budget);
    }

    fn allows_retry(&mut self, _: &E) -> bool {
        self.0.as_ref().is_none_or(|bucket| bucket.left >= ONE_RETRY)
    }

    fn retrying(&mut self, _: &Retrying<'_, E>) {
        if let Some(bucket) = &mut self.0 {
            bucket.left -= ONE_RETRY;
        }
    }

    fn settled(&mut self, _: usize, _: u32, failed: bool) {
        if let (Some(bucket), false) = (&mut self.0, failed) {
            bucket.left = bucket.left.saturating_add(bucket.per_success).min(bucket.full);
        }
    }
}
