//! What a whole program knows about one server.
//!
//! | Part | Job |
//! | --- | --- |
//! | [`Caller`] | one task's standing, which the engine keeps |
//! | [`shared`] | the lock, and the watchdog's sleep |
//! | [`line`] | who waits, and who is woken |
//! | [`gate`] | when the first may start, and who gives up |
//! | [`meter`], [`window`] | the rates |
//! | [`clock`] | the time, and sleeps |

mod caller;
mod clock;
mod gate;
#[cfg(test)]
mod interleavings;
mod line;
mod meter;
mod shared;
mod window;

pub(crate) use caller::Caller;

use crate::limits::Rate;
use alloc::sync::Arc;
use alloc::vec::Vec;
use clock::Clock;
use core::fmt;
use core::ops::Sub;
use core::time::Duration;
use gate::Gate;
use meter::Meters;
use shared::{Origin, Shared, State};

/// All that a program knows about one server: its limit, its quotas, the pace that it bears, and
/// whether it is down.
///
/// Make one for each server, and send every call [`through`](crate::Batch::through) it. Clones share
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
/// let handler = single(|| fetch(7)).retries(2).wait_out(is_busy, Duration::from_secs(2));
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
///   places. Send only the innermost calls through it.
/// - **A stream that isn't polled keeps its places.** If its consumer calls through the same
///   throttle, wrap that call in [`alongside`](crate::BatchStream::alongside).
///
/// In the crate's source, `docs/throttle.md` has recipes and `docs/guarantees.md` the exact rules.
#[derive(Clone)]
#[doc(alias = "circuit breaker", alias = "rate limiter")]
pub struct Throttle {
    shared: Arc<Shared>,
    priority: i32,
    cost: u32,
}

/// What a [`Throttle`] was doing when [`status`](Throttle::status) was called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ThrottleStatus {
    /// How many attempts run.
    pub running: usize,
    /// How many tasks wait for their turn.
    pub queued: usize,
    /// How long there have been refusals and no answer.
    pub refused_for: Option<Duration>,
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
        Self { shared, priority: 0, cost: 1 }
    }

    /// A handle on the same throttle, whose callers have this priority. Higher ones start first, and
    /// equal ones in the order of asking. The default is 0.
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

    /// Changes how many attempts may run. 0 means 1. Lowering it interrupts nothing.
    ///
    /// ```
    /// # let api = futures_settle::Throttle::new(64);
    /// api.set_limit(8);
    /// ```
    pub fn set_limit(&self, limit: usize) {
        self.update(|state| state.line.set_limit(limit.max(1)));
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
        self.replace_rates(Vec::from_iter(rates), |gate| &mut gate.rates);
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
        self.replace_rates(Vec::from_iter(rates), |gate| &mut gate.cost_rates);
    }

    /// Gives this much back to the cost rates, when an attempt cost less than it reserved. It takes
    /// back what was last charged, and never earns more than being idle would.
    ///
    /// ```
    /// # let (api, reserved, used) = (futures_settle::Throttle::new(64), 4000, 100);
    /// api.refund(reserved - used);
    /// ```
    pub fn refund(&self, cost: u32) {
        self.update(|state| state.gate.cost_rates.refund(cost));
    }

    /// Takes this much more from the cost rates, at once. Later attempts wait for it.
    ///
    /// ```
    /// # let (api, reserved, used) = (futures_settle::Throttle::new(64), 100, 4000);
    /// api.charge(used - reserved);
    /// ```
    pub fn charge(&self, cost: u32) {
        self.update(|State { gate, .. }| gate.cost_rates.charge(gate.now(), cost));
    }

    /// Lets nothing start for this long, as when a reply says that the quota is spent. It never
    /// shortens a hold, and uses up nobody's patience.
    ///
    /// ```
    /// # let api = futures_settle::Throttle::new(64);
    /// api.hold_for(std::time::Duration::from_secs(20));
    /// ```
    pub fn hold_for(&self, length: Duration) {
        self.update(|state| state.gate.hold_for(length));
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

    fn replace_rates(&self, rates: Vec<Rate>, which: fn(&mut Gate) -> &mut Meters) {
        self.update(|State { line, gate, .. }| {
            if which(gate).replace(&rates) {
                // The watchdog may now be far too late, and only a poll can set it again.
                line.rouse();
            }
        });
    }

    fn update<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        self.shared.update(Origin::Anywhere, change)
    }
}

fn status(State { line, gate, .. }: &State) -> ThrottleStatus {
    ThrottleStatus {
        running: line.running(),
        queued: line.queued(),
        refused_for: gate.refused_for(),
    }
}

impl fmt::Debug for Throttle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (limit, status) = self.update(|state| (state.line.limit(), status(state)));
        f.debug_struct("Throttle")
            .field("limit", &limit)
            .field("priority", &self.priority)
            .field("cost", &self.cost)
            .field("status", &status)
            .finish()
    }
}
