use super::prelude::*;
use crate::error::{Interrupted, Interruptible};
use crate::outputs::Fallible;
use crate::parts::plan::Timed;
use crate::parts::policy::Setting;
use core::time::Duration;

impl<P: Runnable> Batch<P> {
    /// Drops an attempt that takes longer than `timeout`, and fails it with
    /// [`Interrupted::TimedOut`]. `None` means no timeout.
    ///
    /// The error type must be `From<Interrupted>`. The error is retried like any other, and waits
    /// between attempts don't count. A result that is ready wins, so a timeout of zero allows one
    /// poll. For a deadline on the whole batch, give a timer to [`cancel_on`](Self::cancel_on).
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
    ) -> Batch<impl Like<With<Timed<P>, Timeout>>>
    where
        P::Output: Fallible,
        ErrorOf<P>: Interruptible,
    {
        self.without(Setting::Timeout).using_timer().with(Timeout(timeout.into()))
    }
}

pub struct Timeout(Option<Duration>);

impl<E: Interruptible> Policy<E> for Timeout {
    const TO_ERROR: Option<fn(Interrupted) -> E> = Some(E::interrupted);

    fn unset(&mut self, setting: Setting) {
        self.0.take_if(|_| setting == Setting::Timeout);
    }

    fn timeout(&self) -> Option<Duration> {
        self.0
    }
}
