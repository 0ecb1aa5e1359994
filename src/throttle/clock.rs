//! A throttle's clock, without its types. All of it is the user's code, so none runs under the lock.

use alloc::boxed::Box;
use core::ops::Sub;
use core::pin::Pin;
use core::task::{Context, Poll};
use core::time::Duration;
use futures::FutureExt;
use std::sync::{Mutex, PoisonError};

type BoxedSleep = Pin<Box<dyn Future<Output = ()> + Send>>;

pub(super) struct Clock {
    elapsed: Box<dyn Fn() -> Duration + Send + Sync>,
    sleep: Box<dyn Fn(Duration) -> BoxedSleep + Send + Sync>,
}

impl Clock {
    pub(super) fn new<I, S>(
        now: impl Fn() -> I + Send + Sync + 'static,
        sleep: impl Fn(Duration) -> S + Send + Sync + 'static,
    ) -> Self
    where
        I: Copy + Sub<Output = Duration> + Send + Sync + 'static,
        S: Future + Send + 'static,
    {
        let origin = now();
        Self {
            elapsed: Box::new(move || now() - origin),
            sleep: Box::new(move |length| Box::pin(sleep(length).map(drop))),
        }
    }

    /// Every time in this module counts from when the throttle was made.
    pub(super) fn now(&self) -> Duration {
        (self.elapsed)()
    }

    /// Keeps the `former` sleep if it has the same end, since a sleep may need several polls.
    pub(super) fn sleep(&self, now: Duration, until: Duration, former: Option<Sleep>) -> Sleep {
        former.filter(|former| former.until == until).unwrap_or_else(|| Sleep {
            until,
            future: Mutex::new((self.sleep)(until.saturating_sub(now))),
        })
    }
}

pub(super) struct Sleep {
    until: Duration,
    /// Never locked. It makes the sleep `Sync`.
    future: Mutex<BoxedSleep>,
}

impl Sleep {
    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.future.get_mut().unwrap_or_else(PoisonError::into_inner).as_mut().poll(cx)
    }
}
