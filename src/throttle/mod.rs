//! What a whole program knows about one server.
//!
//! | Part | Job |
//! | --- | --- |
//! | [`caller`], [`permit`] | one task's permits, for `through` and for `acquire` |
//! | [`shared`] | the lock, and the watchdog |
//! | [`state`] | who gets a permit, and who is woken |
//! | [`queue`], [`overload`] | who goes next |
//! | [`admission`] | when that one may start, and who gives up |
//! | [`rates`], [`window`], [`latency`] | the limits that it asks, beside the [limiter](crate::limiter) |
//! | [`clock`] | the time, and sleeps |

mod admission;
mod caller;
mod clock;
#[cfg(test)]
mod interleavings;
mod latency;
mod overload;
mod permit;
mod queue;
mod rates;
mod shared;
mod state;
mod window;

pub(crate) use caller::Caller;
pub use permit::ThrottlePermit;
pub(crate) use shared::Origin;

use crate::limiter::NEVER;
use crate::rate::Rate;
use alloc::sync::Arc;
use alloc::vec::Vec;
use clock::Clock;
use core::fmt;
use core::ops::Sub;
use core::time::Duration;
use latency::LatencyLimit;
use shared::Shared;
use state::State;

/// All that a program knows about one server: its limit, its quotas, the pace that it bears, and
/// whether it is down.
///
/// Make one for each quota, and send every call [`through`](crate::Batch::through) it. Clones share
/// what it knows, on any thread and executor, and it spawns nothing. Callers with
/// [`wait_out`](crate::Batch::wait_out) tell it of refusals, and the pace that it finds binds all.
///
/// ```
/// use futures_settle::{IteratorExt, Throttle, single};
/// use std::{io, time::Duration};
///
/// # async fn fetch(id: u32) -> io::Result<u32> { Ok(id) }
/// # smol::block_on(async {
/// let api = Throttle::new(64);
/// let is_busy = |error: &io::Error| error.kind() == io::ErrorKind::ConnectionRefused;
///
/// // A handler goes first, and soon fails if the server is down.
/// let handler = single(|| fetch(7)).wait_out(is_busy, Duration::from_secs(2));
/// assert_eq!(handler.through(&api.with_priority(1)).await?, 7);
///
/// // An import takes what is left, and waits an outage out.
/// let import = (0..100).map_task(fetch).settle_bounded(32).retries(2);
/// let rows = import.wait_out(is_busy, Duration::from_secs(600)).through(&api).await;
/// assert!(rows.iter().all(Result::is_ok));
/// # io::Result::Ok(()) }).unwrap();
/// ```
///
/// # Two traps
///
/// - **A task that calls through its own throttle can deadlock**, once such tasks hold all the
///   permits. Send only the innermost calls through it.
/// - **A stream that isn't polled keeps its permits.** If its consumer calls through the same
///   throttle, wrap that call in [`alongside`](crate::BatchStream::alongside).
///
/// In the crate's source, `docs/throttle.md` has recipes and `docs/guarantees.md` the exact rules.
#[derive(Clone)]
#[doc(alias = "circuit breaker", alias = "rate limiter")]
pub struct Throttle {
    shared: Arc<Shared>,
    priority: i32,
    cost: u32,
    max_wait: Duration,
}

/// What a [`Throttle`] was doing when [`status`](Throttle::status) was called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ThrottleStatus {
    /// How many attempts run.
    pub running: usize,
    /// How many tasks wait for a permit.
    pub queued: usize,
    /// How long there have been refusals and no answer.
    pub refused_for: Option<Duration>,
    /// What remains of a [hold](Throttle::hold_for) or of the server's delay.
    pub held_for: Option<Duration>,
    /// How many attempts may run now: the limit, or fewer for the pace or the target latency.
    pub limit: usize,
}

impl Throttle {
    /// A throttle through which at most `limit` attempts run. 0 means 1. It follows the real clock,
    /// and holds nothing else back until the first refusal.
    ///
    /// ```
    /// let api = futures_settle::Throttle::new(64);
    /// assert_eq!(api.status().running, 0);
    /// ```
    #[cfg(all(feature = "async-io", not(target_family = "wasm")))]
    pub fn new(limit: usize) -> Self {
        use crate::timer::{DefaultTimer, Timer};

        DefaultTimer::prepare();
        Self::with_clock(limit, std::time::Instant::now, |length| DefaultTimer.sleep(length))
    }

    /// A throttle on another clock. `sleep` is called only while a caller is polled, so with tokio's
    /// all callers must run on tokio.
    ///
    /// ```
    /// # use futures_settle::Throttle;
    /// let api = Throttle::with_clock(64, tokio::time::Instant::now, tokio::time::sleep);
    /// ```
    pub fn with_clock<I, S>(
        limit: usize,
        now: impl Fn() -> I + Send + Sync + 'static,
        sleep: impl Fn(Duration) -> S + Send + Sync + 'static,
    ) -> Self
    where
        I: Copy + Sub<Output = Duration> + Send + Sync + 'static,
        S: Future + Send + 'static,
    {
        let shared = Arc::new(Shared::new(limit.max(1), Clock::new(now, sleep)));
        Self { shared, priority: 0, cost: 1, max_wait: NEVER }
    }

    /// A handle on the same throttle, whose callers have this priority. Higher ones start first, and
    /// equal ones in the order of asking, except under overload. The default is 0.
    ///
    /// ```
    /// # let api = futures_settle::Throttle::new(64);
    /// let for_handlers = api.with_priority(1);
    /// ```
    #[must_use = "this makes a new handle, and leaves the old one as it is"]
    pub fn with_priority(&self, priority: i32) -> Self {
        Self { priority, ..self.clone() }
    }

    /// A handle on the same throttle, whose attempts each cost this much under the
    /// [cost rates](Self::set_cost_rates). The default is 1, and 0 is free.
    ///
    /// ```
    /// # let api = futures_settle::Throttle::new(64);
    /// let for_a_long_prompt = api.with_cost(4000);
    /// ```
    #[must_use = "this makes a new handle, and leaves the old one as it is"]
    pub fn with_cost(&self, cost: u32) -> Self {
        Self { cost, ..self.clone() }
    }

    /// A handle on the same throttle, whose callers give up once they have waited this long for a
    /// permit. They do so at once if a hold or the server's delay lasts longer.
    ///
    /// Each attempt may wait this long. A task that gives up settles with its last error, or as
    /// [`Unavailable`](crate::Interrupted::Unavailable) if it never started.
    ///
    /// ```
    /// # let api = futures_settle::Throttle::new(64);
    /// let for_handlers = api.with_max_wait(std::time::Duration::from_millis(500));
    /// ```
    #[must_use = "this makes a new handle, and leaves the old one as it is"]
    pub fn with_max_wait(&self, max_wait: Duration) -> Self {
        Self { max_wait, ..self.clone() }
    }

    /// Changes how many attempts may run. 0 means 1. Lowering it interrupts nothing.
    ///
    /// ```
    /// # let api = futures_settle::Throttle::new(64);
    /// api.set_limit(8);
    /// ```
    pub fn set_limit(&self, limit: usize) {
        self.update(|state| state.limit = limit.max(1));
    }

    /// Finds the limit of a server that queues requests and never refuses any. `None` turns it off.
    ///
    /// The limit starts at 4. It rises while attempts are answered within `target`, and falls when
    /// they take longer, even if they are then dropped. [`set_limit`](Self::set_limit) is its
    /// ceiling. Choose two or three times what a request takes on an idle server, and more than the
    /// slowest usual one: each slow attempt lowers the limit.
    ///
    /// ```
    /// # let api = futures_settle::Throttle::new(64);
    /// api.set_target_latency(std::time::Duration::from_millis(300));
    /// assert_eq!(api.status().limit, 4);
    /// ```
    pub fn set_target_latency(&self, target: impl Into<Option<Duration>>) {
        let target = target.into();
        self.update(|state| match (&mut state.admission.latency, target) {
            (Some(latency), Some(target)) => latency.target = target,
            (latency, target) => *latency = target.map(LatencyLimit::new),
        });
    }

    /// Replaces the rates that count attempts, by the rules of
    /// [`rate_limit`](crate::Batch::rate_limit), also for those that wait.
    ///
    /// What was spent under the old rates stays spent, so setting the same again changes nothing.
    ///
    /// ```
    /// # use futures_settle::Rate;
    /// # let api = futures_settle::Throttle::new(64);
    /// api.set_rates([Rate::per_second(10), Rate::per_minute(300).burst(300)]);
    /// api.set_rates(None);
    /// ```
    pub fn set_rates(&self, rates: impl IntoIterator<Item = Rate>) {
        let rates = Vec::from_iter(rates);
        self.update(|state| state.admission.rates.replace(&rates));
    }

    /// As [`set_rates`](Self::set_rates), for the rates that count [costs](Self::with_cost), by the
    /// rules of [`rate_limit_by`](crate::Batch::rate_limit_by).
    ///
    /// ```
    /// # use futures_settle::Rate;
    /// # let api = futures_settle::Throttle::new(64);
    /// api.set_cost_rates([Rate::per_minute(60_000).bucket(8000)]);
    /// ```
    pub fn set_cost_rates(&self, rates: impl IntoIterator<Item = Rate>) {
        let rates = Vec::from_iter(rates);
        self.update(|state| state.admission.cost_rates.replace(&rates));
    }

    /// Gives this much back to the cost rates, when an attempt cost less than it reserved. Call it
    /// before that attempt ends.
    ///
    /// It comes off the oldest charge that isn't refunded yet, from that of the oldest running attempt
    /// on. A rate that has already made up for that charge gives nothing, so a refund never frees what
    /// another caller spent.
    ///
    /// ```
    /// # let (api, reserved, used) = (futures_settle::Throttle::new(64), 4000, 100);
    /// api.refund(reserved - used);
    /// ```
    pub fn refund(&self, cost: u32) {
        self.update(|State { admission, .. }| admission.cost_rates.refund(admission.now, cost));
    }

    /// Takes this much more from the cost rates, at once. Later attempts wait for it.
    ///
    /// ```
    /// # let (api, reserved, used) = (futures_settle::Throttle::new(64), 100, 4000);
    /// api.charge(used - reserved);
    /// ```
    pub fn charge(&self, cost: u32) {
        self.update(|State { admission, .. }| admission.cost_rates.charge(admission.now, cost));
    }

    /// Lets nothing start for this long, as when a reply says that the quota is spent. It never
    /// shortens a hold, and uses up nobody's patience.
    ///
    /// ```
    /// # let api = futures_settle::Throttle::new(64);
    /// api.hold_for(std::time::Duration::from_secs(20));
    /// ```
    pub fn hold_for(&self, length: Duration) {
        self.update(|state| state.admission.hold_for(length));
    }

    /// Ends any [hold](Self::hold_for), server's delay and outage now. The pace stays as it was, and
    /// so does the backoff of a task that was refused again and again.
    ///
    /// ```
    /// # let api = futures_settle::Throttle::new(64);
    /// api.hold_for(std::time::Duration::MAX);
    /// api.resume();
    /// assert_eq!(api.status().held_for, None);
    /// ```
    pub fn resume(&self) {
        self.update(|state| state.admission.resume());
    }

    /// What it is doing now, for a health check or a metric.
    ///
    /// ```
    /// # let api = futures_settle::Throttle::new(64);
    /// let is_down = api.status().refused_for.is_some_and(|time| time.as_secs() >= 5);
    /// assert!(!is_down);
    /// ```
    pub fn status(&self) -> ThrottleStatus {
        self.update(|state| status(state))
    }

    fn update<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        self.shared.update(Origin::Anywhere, change)
    }
}

fn status(state: &State) -> ThrottleStatus {
    let admission = &state.admission;
    ThrottleStatus {
        running: state.running,
        queued: state.queued(),
        refused_for: admission.limiter.refused_for(),
        held_for: admission.held_until().checked_sub(admission.now).filter(|left| !left.is_zero()),
        limit: state.limit.min(admission.limit()),
    }
}

impl fmt::Debug for Throttle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (limit, status) = self.update(|state| (state.limit, status(state)));
        f.debug_struct("Throttle")
            .field("limit", &limit)
            .field("priority", &self.priority)
            .field("cost", &self.cost)
            .field("status", &status)
            .finish()
    }
}
