use super::prelude::*;
use crate::chain::SetupOf;
use crate::rate::Rate;
use crate::task::HasItem;

/// # Keep to known limits
///
/// An attempt starts at the first moment when all of these allow it, and only then counts against
/// any. Retries go first, and then new tasks, each in the order taken. The wait is outside
/// [`attempt_timeout`](Self::attempt_timeout).
///
/// A stop or a cancel ends every wait at once, and a task that never started settles as
/// [`Cancelled`](crate::Interrupted::Cancelled). So beside a stop option, the error type must be
/// `From<Interrupted>`.
impl<P: Chain> Batch<P> {
    /// Starts attempts, retries included, no faster than `rate`. `None` means no limit. Given
    /// twice, both apply.
    ///
    /// The rate is this batch's alone, so on a [`single`](crate::single) it paces only that call's
    /// retries. Callers share a rate through a `Throttle`.
    ///
    /// ```
    /// # use futures_settle::{IteratorExt, Rate};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
    /// let began = tokio::time::Instant::now();
    /// let batch = (0..3).map(|_| async { began.elapsed().as_secs() }).join_bounded(8);
    /// let starts = batch.rate_limit(Rate::per_minute(6)).timer(tokio::time::sleep).await;
    /// assert_eq!(starts, [0, 10, 20]);
    /// # }
    /// ```
    pub fn rate_limit(self, rate: impl Into<Option<Rate>>) -> Batch<impl Like<with::RateLimit<P>>>
    where
        P::Stops: CanCancel<P::Error>,
        P::Throttled: RatesOrThrottle,
    {
        let mut setup = self.into_paced_setup();
        setup.settings.pacing().rates.extend(rate.into());
        Batch::<with::RateLimit<P>>::new(setup)
    }

    /// Like [`rate_limit`](Self::rate_limit), but an attempt counts as `cost(&item)` starts, as
    /// with tokens a minute. It comes after [`map_task`](crate::IteratorExt::map_task).
    ///
    /// One that costs more than the burst starts when the whole burst is free, and the next waits
    /// in proportion. Cheaper tasks never overtake it. The sum in a period stays within the rate,
    /// unless that is a [`bucket`](Rate::bucket) or one attempt alone exceeds it. A
    /// [`burst`](Rate::burst) can halve the rate, when two costs just fail to fit in it.
    ///
    /// ```
    /// # use futures_settle::{IteratorExt, Rate};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
    /// let began = tokio::time::Instant::now();
    /// let tasks = [300, 100, 50].into_iter().map_task(|_| async { began.elapsed().as_secs() });
    /// let batch = tasks.join_bounded(8).rate_limit_by(Rate::per_minute(600), |tokens| *tokens);
    /// assert_eq!(batch.timer(tokio::time::sleep).await, [0, 30, 40]);
    /// # }
    /// ```
    pub fn rate_limit_by<I, F>(
        self,
        rate: impl Into<Option<Rate>>,
        cost: F,
    ) -> Batch<impl Like<with::RateLimitBy<P, F>>>
    where
        P::Task: HasItem<Item = I>,
        F: FnMut(&I) -> u32,
        P::Stops: CanCancel<P::Error>,
        P::Throttled: RatesOrThrottle,
    {
        let mut setup = self.into_paced_setup().with_hook(Cost(cost));
        setup.settings.pacing().weighted_rates.push(rate.into());
        Batch::<with::RateLimitBy<P, F>>::new(setup)
    }

    /// Lets at most `limit` tasks with equal keys be running or in backoff. 0 means 1. It comes
    /// after [`map_task`](crate::IteratorExt::map_task), once in a chain.
    ///
    /// A busy key holds up no other: the batch looks past it, as far as the
    /// [`backlog`](Self::backlog), which is then 10,000 by default. `key` is called once for each
    /// task. If the items are references, a key may borrow from what they refer to. Owned items need
    /// owned keys, such as a `String`.
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// let mut order = Vec::new();
    /// let urls = ["a.example/1", "a.example/2", "b.example/1"];
    /// let tasks = urls.iter().map_task(|_| smol::future::yield_now());
    /// let batch = tasks.join_bounded(8).limit_per_key(1, |url| url.split('/').next());
    /// smol::block_on(batch.on_progress(|progress| order.push(progress.index)));
    /// assert_eq!(order, [0, 2, 1]);
    /// ```
    pub fn limit_per_key<I, F, K>(
        self,
        limit: usize,
        key: F,
    ) -> Batch<impl Like<with::LimitPerKey<P, F, K>>>
    where
        P::Task: HasItem<Item = I>,
        F: FnMut(&I) -> K,
        K: Ord + Clone,
        P::Keyed: HasNoKeys,
        P::Stops: CanCancel<P::Error>,
    {
        let mut setup = self.into_paced_setup().with_hook(Keys::new(key));
        setup.settings.pacing().limit_per_key = Some(limit.max(1));
        Batch::<with::LimitPerKey<P, F, K>>::new(setup)
    }

    /// Gives each key `rate` to itself. It comes after [`limit_per_key`](Self::limit_per_key).
    /// `None` means no limit. Given twice, both apply.
    ///
    /// ```
    /// # use futures_settle::{IteratorExt, Rate};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
    /// let began = tokio::time::Instant::now();
    /// let tasks = ["a", "a", "b"].iter().map_task(|_| async { began.elapsed().as_secs() });
    /// let batch = tasks.join_bounded(8).limit_per_key(2, |host| **host);
    /// let starts = batch.rate_limit_per_key(Rate::per_second(1)).timer(tokio::time::sleep).await;
    /// assert_eq!(starts, [0, 1, 0]);
    /// # }
    /// ```
    pub fn rate_limit_per_key(
        self,
        rate: impl Into<Option<Rate>>,
    ) -> Batch<impl Like<with::RateLimitPerKey<P>>>
    where
        P::Keyed: HasKeys,
        P::Throttled: RatesOrThrottle,
    {
        let mut setup = self.into_setup();
        setup.settings.pacing().rates_per_key.extend(rate.into());
        Batch::<with::RateLimitPerKey<P>>::new(setup)
    }

    /// Lets `tasks` wait without holding a slot, so that healthy tasks run while others are in
    /// backoff. At most `limit` attempts run, and at most `limit + tasks` tasks are unsettled.
    ///
    /// It is 0 by default, and 10,000 with [`limit_per_key`](Self::limit_per_key). In
    /// [`into_ordered_stream`](Self::into_ordered_stream), waiting tasks count against the window.
    ///
    /// ```
    /// # use futures_settle::{Backoff, IteratorExt};
    /// # use std::time::Duration;
    /// let mut order = Vec::new();
    /// let tasks = ["x", "2"].iter().map_task(|text| async { text.parse::<u8>() });
    /// let batch = tasks.settle_bounded(1).retries(1).backoff(Backoff::constant(Duration::from_millis(50)));
    /// # let batch = batch.timer(smol::Timer::after);
    /// smol::block_on(batch.backlog(100).on_progress(|progress| order.push(progress.index)));
    /// assert_eq!(order, [1, 0]);
    /// ```
    pub fn backlog(self, tasks: usize) -> Batch<impl Like<with::Backlog<P>>>
    where
        P::Stops: CanCancel<P::Error>,
    {
        let mut setup = self.into_paced_setup();
        setup.settings.pacing().backlog = Some(tasks);
        Batch::<with::Backlog<P>>::new(setup)
    }

    /// Awaits `acquire()` before each attempt, and keeps its output until the attempt ends. This is
    /// how a batch shares a limit with others: a `Scheduler`, a semaphore or a rate limiter.
    ///
    /// One is awaited at a time, only while an attempt is otherwise ready, so its latency adds to
    /// a rate's spacing. The output may be anything, and an `Err` is a permit like any other. Given
    /// twice, both act, in order.
    ///
    /// It deadlocks if a task or a stream's consumer awaits the same limiter, or if two batches
    /// take two limiters in opposite orders.
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// let connections = smol::lock::Semaphore::new(2);
    /// let batch = |ids: std::ops::Range<u32>| {
    ///     ids.map(|id| async move { id }).join_bounded(8).with_permit(|| connections.acquire())
    /// };
    /// let both = smol::block_on(futures::future::join(batch(0..2), batch(2..4)));
    /// assert_eq!(both, (vec![0, 1], vec![2, 3]));
    /// ```
    pub fn with_permit<A, F, G>(self, acquire: A) -> Batch<impl Like<with::WithPermit<P, A, F, G>>>
    where
        A: FnMut() -> F,
        F: Future<Output = G>,
        P::Stops: CanCancel<P::Error>,
    {
        let setup = self.into_paced_setup().with_permit(Acquire::new(acquire));
        Batch::<with::WithPermit<P, A, F, G>>::new(setup)
    }

    pub(super) fn into_paced_setup(self) -> SetupOf<P>
    where
        P::Stops: CanCancel<P::Error>,
    {
        let mut setup = self.into_setup();
        P::Stops::supply(&mut setup.to_error);
        setup
    }
}
