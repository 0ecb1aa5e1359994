use super::prelude::*;
use crate::error::Interruptible;
use crate::task::HasItem;
use crate::throttle::Throttle;

/// # Share a server with other callers
///
/// A chain has one of these, and its error type must be `From<Interrupted>`. Rates are then set on
/// the throttle, and [`adaptive`](Self::adaptive) gives way to [`wait_out`](Self::wait_out).
impl<P: Chain> Batch<P> {
    /// Has every attempt, retries too, wait for a permit from `throttle`. The batch doesn't borrow it.
    ///
    /// A task that waits takes one of the batch's `limit` slots, and has that of
    /// [`with_permit`](Self::with_permit) already. The wait is outside
    /// [`attempt_timeout`](Self::attempt_timeout) and inside [`task_timeout`](Self::task_timeout).
    ///
    /// With [`wait_out`](Self::wait_out), the throttle hears of refusals, and finds one pace for all
    /// its callers. A task whose patience runs out is [`cut_short`](crate::Settled::cut_short). It
    /// settles with its last error, or as [`Unavailable`](crate::Interrupted::Unavailable) if it
    /// never started.
    ///
    /// ```
    /// # use futures_settle::{IteratorExt, Throttle, single};
    /// # use tokio::time::{Duration, Instant, sleep};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
    /// let api = Throttle::with_clock(2, Instant::now, sleep);
    /// let call = || async { anyhow::Ok(sleep(Duration::from_secs(1)).await) };
    ///
    /// let began = Instant::now();
    /// let batch = (0..3).map(|_| call).try_all_bounded(8).through(&api);
    /// let (all, one) = tokio::join!(batch, single(call).through(&api));
    /// assert!(all.is_ok() && one.is_ok() && began.elapsed().as_secs() == 2);
    /// # }
    /// ```
    pub fn through(
        self,
        throttle: &Throttle,
    ) -> Batch<impl Like<with::Through<P, Throttle>> + use<P>>
    where
        P::Output: Fallible,
        P::Error: Interruptible,
        P::Throttled: HasOneThrottle,
        P::Rated: RatesOrThrottle,
    {
        let setup = self.into_interrupting_setup().with_hook(throttle.clone());
        Batch::<with::Through<P, Throttle>>::new(setup)
    }

    /// Like [`through`](Self::through), but each task has a handle of its own: for its cost, its
    /// priority or its host. It comes after [`map_task`](crate::IteratorExt::map_task).
    ///
    /// `throttle` is called once for each task. With a throttle for each host, add
    /// [`limit_per_key`](Self::limit_per_key), or the tasks of a slow host can take every slot.
    ///
    /// ```
    /// # use futures_settle::{IteratorExt, Rate, Throttle};
    /// # use tokio::time::{Instant, sleep};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
    /// let api = Throttle::with_clock(8, Instant::now, sleep);
    /// api.set_cost_rates([Rate::per_minute(600)]);
    ///
    /// let began = Instant::now();
    /// let tasks = [300, 100, 50].into_iter().map_task(|_| async { anyhow::Ok(began.elapsed().as_secs()) });
    /// let starts = tasks.try_all_bounded(8).through_by(|tokens| api.with_cost(*tokens)).await;
    /// assert_eq!(starts.unwrap(), [0, 30, 40]);
    /// # }
    /// ```
    pub fn through_by<I, F>(self, throttle: F) -> Batch<impl Like<with::Through<P, ThrottleOf<F>>>>
    where
        P::Task: HasItem<Item = I>,
        F: FnMut(&I) -> Throttle,
        P::Output: Fallible,
        P::Error: Interruptible,
        P::Throttled: HasOneThrottle,
        P::Rated: RatesOrThrottle,
    {
        let setup = self.into_interrupting_setup().with_hook(ThrottleOf(throttle));
        Batch::<with::Through<P, ThrottleOf<F>>>::new(setup)
    }
}
