use crate::backoff::Backoff;
use crate::hooks::Hooks;
use crate::retry_budget::RetryBudget;
use crate::sync::Arc;
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::fmt;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use core::time::Duration;

/// Retry options as a value, for a field of a client. Give it to
/// [`retry_with`](crate::Batch::retry_with).
///
/// Its methods mean what they do on a [`Batch`](crate::Batch), but all clones and uses of a policy
/// share one budget. `wait_out`, timeouts and the timer are not part of it: add those to each chain.
///
/// ```
/// use futures_settle::{Backoff, RetryPolicy, single};
/// use std::time::Duration;
///
/// #[derive(Clone, Debug)]
/// struct Client {
///     policy: RetryPolicy<u16>,
/// }
///
/// impl Client {
///     async fn get(&self, path: &str) -> Result<String, u16> {
///         let call = single(|| send(path)).retry_with(&self.policy);
/// #       let call = call.timer(smol::Timer::after);
///         call.await
///     }
/// }
///
/// let policy = RetryPolicy::new(3)
///     .backoff(Backoff::exponential(Duration::from_millis(100)))
///     .retry_if(|status| *status >= 500)
///     .retry_budget(20, 0.1);
/// # async fn send(_: &str) -> Result<String, u16> { Err(404) }
/// assert_eq!(smol::block_on(Client { policy }.get("/gone")), Err(404));
/// ```
#[must_use]
pub struct RetryPolicy<E> {
    pub(crate) retries: u32,
    backoff: Option<Backoff>,
    /// Counted only for seeded jitter.
    uses: Option<Arc<AtomicUsize>>,
    pub(crate) budget: Option<RetryBudget>,
    pub(crate) rules: SharedRules<E>,
}

impl<E> RetryPolicy<E> {
    /// Gives each task up to `retries` more attempts.
    pub fn new(retries: u32) -> Self {
        Self { retries, backoff: None, uses: None, budget: None, rules: SharedRules(None) }
    }

    /// As [`Batch::backoff`](crate::Batch::backoff).
    pub fn backoff(self, backoff: impl Into<Option<Backoff>>) -> Self {
        let backoff = backoff.into().unwrap_or(Backoff::constant(Duration::ZERO));
        Self { uses: backoff.is_seeded().then(Arc::default), backoff: Some(backoff), ..self }
    }

    /// As [`Batch::retry_if`](crate::Batch::retry_if).
    pub fn retry_if(self, predicate: impl Fn(&E) -> bool + Send + Sync + 'static) -> Self {
        let predicate = Arc::from(Box::new(predicate) as Box<Closure<E, bool>>);
        self.with_rules(|rules| rules.retry_if.push(predicate))
    }

    /// As [`Batch::retry_after`](crate::Batch::retry_after).
    pub fn retry_after(
        self,
        delay: impl Fn(&E) -> Option<Duration> + Send + Sync + 'static,
    ) -> Self {
        let delay = Arc::from(Box::new(delay) as Box<Closure<E, Option<Duration>>>);
        self.with_rules(|rules| rules.retry_after.push(delay))
    }

    /// As [`Batch::retry_budget`](crate::Batch::retry_budget), but shared by every batch that uses
    /// this policy or a later clone of it, on any thread.
    ///
    /// It is guarded by a spin lock, so in firmware don't share it between executors that interrupt
    /// each other.
    pub fn retry_budget(self, burst: u32, per_success: f64) -> Self {
        Self { budget: Some(RetryBudget::new(burst, per_success)), ..self }
    }

    /// The backoff for one more use. Callers that drew the same delays would retry in step.
    pub(crate) fn next_backoff(&self) -> Option<Backoff> {
        let number = self.uses.as_deref().map_or(0, count_up);
        Some(self.backoff.as_ref()?.for_use(number))
    }

    fn with_rules(self, add: impl FnOnce(&mut Rules<E>)) -> Self {
        let mut rules = Rules { retry_if: Vec::new(), retry_after: Vec::new() };
        if let Some(earlier) = &self.rules.0 {
            rules.retry_if.clone_from(&earlier.retry_if);
            rules.retry_after.clone_from(&earlier.retry_after);
        }
        add(&mut rules);
        Self { rules: SharedRules(Some(Arc::new(rules))), ..self }
    }
}

#[cfg(target_has_atomic = "ptr")]
fn count_up(count: &AtomicUsize) -> usize {
    count.fetch_add(1, Relaxed)
}

/// An interrupt between the two steps gives two uses the same draws. A lock could hang it.
#[cfg(not(target_has_atomic = "ptr"))]
fn count_up(count: &AtomicUsize) -> usize {
    let number = count.load(Relaxed);
    count.store(number.wrapping_add(1), Relaxed);
    number
}

impl<E> Clone for RetryPolicy<E> {
    fn clone(&self) -> Self {
        Self {
            retries: self.retries,
            backoff: self.backoff.clone(),
            uses: self.uses.clone(),
            budget: self.budget.clone(),
            rules: self.rules.clone(),
        }
    }
}

impl<E> fmt::Debug for RetryPolicy<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RetryPolicy")
            .field("retries", &self.retries)
            .field("backoff", &self.backoff)
            .finish_non_exhaustive()
    }
}

type Closure<E, R> = dyn Fn(&E) -> R + Send + Sync;

/// A policy's closures, which a batch takes without allocating.
pub struct SharedRules<E>(Option<Arc<Rules<E>>>);

struct Rules<E> {
    retry_if: Vec<Arc<Closure<E, bool>>>,
    retry_after: Vec<Arc<Closure<E, Option<Duration>>>>,
}

impl<E> Clone for SharedRules<E> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T, E> Hooks<T, E> for SharedRules<E> {
    fn allows_retry(&mut self, error: &E) -> bool {
        let predicates = self.0.iter().flat_map(|rules| &rules.retry_if);
        // Not `all`, which would leave some unasked.
        predicates.filter(|allows| !allows(error)).count() == 0
    }

    fn delay(&mut self, error: &E) -> Duration {
        let delays = self.0.iter().flat_map(|rules| &rules.retry_after);
        delays.filter_map(|delay| delay(error)).max().unwrap_or_default()
    }
}
