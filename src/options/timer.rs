use super::prelude::*;
use crate::engine::Setup;
use crate::outputs::Fallible;
use crate::parts::Parts;
use crate::parts::clock::{Clock, HasTimer, Ticking, Timer, TimerTypes, Used};
use crate::parts::plan::WithClock;
use core::marker::PhantomData;
use core::time::Duration;

impl<P: Runnable> Batch<P> {
    /// Uses `sleep` for delays and timeouts, in place of the default timer from `async-io`.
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
    pub fn timer<F, S>(self, sleep: F) -> Batch<impl Like<WithClock<P, SleepingWith<P, F, S>>>>
    where
        F: FnMut(Duration) -> S,
        S: Future,
        P::Output: Fallible,
        SleepingWith<P, F, S>: Ticking,
    {
        let Setup { input, launch, output, clock: _, policy, limit } = self.into_setup();
        let clock = P::Clock::with(SleepFn(sleep, PhantomData));
        Batch::<WithClock<P, _>>::new(Setup { input, launch, output, clock, policy, limit })
    }
}

type SleepingWith<P, F, S> = <<P as Parts>::Clock as Clock>::With<SleepFn<F, S>>;

pub struct SleepFn<F, S>(F, PhantomData<fn() -> S>);

impl<F, S> TimerTypes for SleepFn<F, S> {
    type Sleep = S;
}

#[diagnostic::do_not_recommend]
impl<F, S> HasTimer for Used<SleepFn<F, S>> {}

impl<F: FnMut(Duration) -> S, S: Future> Timer for SleepFn<F, S> {
    fn sleep(&mut self, duration: Duration) -> S {
        self.0(duration)
    }
}
