use super::prelude::*;
use crate::outputs::Fallible;
use crate::parts::clock::{ClockTypes, Timer};
use core::marker::PhantomData;
use core::time::Duration;

impl<I, L: LaunchTypes, O: Output, C: Timing, H: Policy<O::Error>> Batch<Plan<I, L, O, C, H>> {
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
    pub fn timer<F, S>(self, sleep: F) -> Batch<Plan<I, L, O, C::With<SleepFn<F, S>>, H>>
    where
        F: FnMut(Duration) -> S,
        S: Future,
        O: Fallible,
    {
        self.map_clock(|_| C::with(SleepFn(sleep, PhantomData)))
    }
}

pub struct SleepFn<F, S>(F, PhantomData<fn() -> S>);

impl<F, S> ClockTypes for SleepFn<F, S> {
    type Sleep = S;
}

#[diagnostic::do_not_recommend]
impl<F: FnMut(Duration) -> S, S> Timer for SleepFn<F, S> {
    fn sleep(&mut self, duration: Duration) -> S {
        self.0(duration)
    }
}
