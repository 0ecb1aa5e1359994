//! The values that a chain of calls collects.

use super::Parts;
use crate::admission::Pacing;
use crate::backoff::Backoff;
use crate::error::Interrupted;
use crate::retry_budget::RetryBudget;
use alloc::boxed::Box;
use core::time::Duration;

/// The options that are plain values.
#[derive(Default)]
pub(crate) struct Settings {
    pub(crate) limit: usize,
    pub(crate) retries: u32,
    pub(crate) backoff: Option<Backoff>,
    pub(crate) retry_budget: Option<RetryBudget>,
    pub(crate) patience: Option<Duration>,
    pub(crate) attempt_timeout: Option<Duration>,
    pub(crate) task_timeout: Option<Duration>,
    pub(crate) most_failures: Option<usize>,
    pub(crate) most_failures_in_a_row: Option<usize>,
    pub(crate) pacing: Option<Box<Pacing>>,
}

impl Settings {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit: limit.max(1), ..Self::default() }
    }

    pub(crate) fn pacing(&mut self) -> &mut Pacing {
        self.pacing.get_or_insert_default()
    }

    pub(crate) fn has_timeouts(&self) -> bool {
        self.attempt_timeout.or(self.task_timeout).is_some()
    }

    /// How many tasks may be unsettled.
    pub(crate) fn limit_with_backlog(&self) -> usize {
        self.limit.saturating_add(self.pacing.as_deref().map_or(0, Pacing::backlog))
    }
}

/// Not generic over the chain, so that a call that only sets a flag leaves it as it is.
pub(crate) struct Setup<I, T, H, A, E> {
    pub(crate) input: I,
    pub(crate) timer: T,
    pub(crate) hooks: H,
    pub(crate) permits: A,
    /// Set by the options that interrupt, since only they ask for `E: From<Interrupted>`.
    pub(crate) to_error: Option<fn(Interrupted) -> E>,
    pub(crate) settings: Settings,
}

pub(crate) type SetupOf<P> = Setup<
    <P as Parts>::Input,
    <P as Parts>::Timer,
    <P as Parts>::Hooks,
    <P as Parts>::Permits,
    <P as Parts>::Error,
>;

impl<I, T, H, A, E> Setup<I, T, H, A, E> {
    pub(crate) fn map_input<X>(self, map: impl FnOnce(I) -> X) -> Setup<X, T, H, A, E> {
        let Self { input, timer, hooks, permits, to_error, settings } = self;
        Setup { input: map(input), timer, hooks, permits, to_error, settings }
    }

    pub(crate) fn with_timer<X>(self, timer: X) -> Setup<I, X, H, A, E> {
        let Self { input, hooks, permits, to_error, settings, .. } = self;
        Setup { input, timer, hooks, permits, to_error, settings }
    }

    pub(crate) fn with_hook<X>(self, hook: X) -> Setup<I, T, (H, X), A, E> {
        let Self { input, timer, hooks, permits, to_error, settings } = self;
        Setup { input, timer, hooks: (hooks, hook), permits, to_error, settings }
    }

    pub(crate) fn with_permit<X>(self, acquire: X) -> Setup<I, T, H, (A, X), E> {
        let Self { input, timer, hooks, permits, to_error, settings } = self;
        Setup { input, timer, hooks, permits: (permits, acquire), to_error, settings }
    }
}
