//! The values that a chain of calls collects.

use super::Parts;
use crate::backoff::Backoff;
use crate::error::Interrupted;
use crate::limits::{Pacing, Patience};
use crate::retry_budget::RetryBudget;
use alloc::boxed::Box;
use core::num::NonZeroUsize;
use core::time::Duration;

/// The options that are plain values.
#[derive(Default)]
pub(crate) struct Settings {
    pub(crate) limit: usize,
    pub(crate) retries: u32,
    pub(crate) backoff: Option<Backoff>,
    pub(crate) budget: Option<RetryBudget>,
    pub(crate) patience: Option<Patience>,
    pub(crate) attempt_timeout: Option<Duration>,
    pub(crate) task_timeout: Option<Duration>,
    pub(crate) most_failures: Option<NonZeroUsize>,
    pub(crate) most_failures_in_a_row: Option<NonZeroUsize>,
    pub(crate) pacing: Option<Box<Pacing>>,
}

impl Settings {
    #[inline]
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit: limit.max(1), ..Self::default() }
    }

    pub(crate) fn pacing(&mut self) -> &mut Pacing {
        self.pacing.get_or_insert_default()
    }

    /// How many tasks may be unsettled.
    #[inline]
    pub(crate) fn limit_with_backlog(&self) -> usize {
        self.limit.saturating_add(self.pacing.as_deref().map_or(0, Pacing::backlog))
    }
}

/// Not generic over the chain, so that a call that only sets a flag leaves it as it is.
pub(crate) struct Setup<I, T, R, O, S, M, A, E> {
    pub(crate) input: I,
    pub(crate) timer: T,
    pub(crate) rules: R,
    pub(crate) observers: O,
    pub(crate) signals: S,
    pub(crate) measures: M,
    pub(crate) permits: A,
    /// Set by the options that interrupt, since only they ask for `E: From<Interrupted>`.
    pub(crate) to_error: Option<fn(Interrupted) -> E>,
    pub(crate) settings: Settings,
}

pub(crate) type SetupOf<P> = Setup<
    <P as Parts>::Input,
    <P as Parts>::Timer,
    <P as Parts>::Rules,
    <P as Parts>::Observers,
    <P as Parts>::Signals,
    <P as Parts>::Measures,
    <P as Parts>::Permits,
    <P as Parts>::Error,
>;

impl<I, T, R, O, S, M, A, E> Setup<I, T, R, O, S, M, A, E> {
    pub(crate) fn map_input<X>(self, map: impl FnOnce(I) -> X) -> Setup<X, T, R, O, S, M, A, E> {
        let Self { input, timer, rules, observers, signals, measures, permits, to_error, settings } =
            self;
        let input = map(input);
        Setup { input, timer, rules, observers, signals, measures, permits, to_error, settings }
    }

    pub(crate) fn with_timer<X>(self, timer: X) -> Setup<I, X, R, O, S, M, A, E> {
        let Self {
            input, rules, observers, signals, measures, permits, to_error, settings, ..
        } = self;
        Setup { input, timer, rules, observers, signals, measures, permits, to_error, settings }
    }

    pub(crate) fn with_rule<X>(self, rule: X) -> Setup<I, T, (R, X), O, S, M, A, E> {
        let Self {
            input, timer, observers, signals, measures, permits, to_error, settings, ..
        } = self;
        let rules = (self.rules, rule);
        Setup { input, timer, rules, observers, signals, measures, permits, to_error, settings }
    }

    pub(crate) fn with_observer<X>(self, observer: X) -> Setup<I, T, R, (O, X), S, M, A, E> {
        let Self { input, timer, rules, signals, measures, permits, to_error, settings, .. } = self;
        let observers = (self.observers, observer);
        Setup { input, timer, rules, observers, signals, measures, permits, to_error, settings }
    }

    pub(crate) fn with_signal<X>(self, signal: X) -> Setup<I, T, R, O, (S, X), M, A, E> {
        let Self { input, timer, rules, observers, measures, permits, to_error, settings, .. } =
            self;
        let signals = (self.signals, signal);
        Setup { input, timer, rules, observers, signals, measures, permits, to_error, settings }
    }

    pub(crate) fn with_measure<X>(self, measure: X) -> Setup<I, T, R, O, S, (M, X), A, E> {
        let Self { input, timer, rules, observers, signals, permits, to_error, settings, .. } =
            self;
        let measures = (self.measures, measure);
        Setup { input, timer, rules, observers, signals, measures, permits, to_error, settings }
    }

    pub(crate) fn with_permit<X>(self, acquire: X) -> Setup<I, T, R, O, S, M, (A, X), E> {
        let Self { input, timer, rules, observers, signals, measures, to_error, settings, .. } =
            self;
        let permits = (self.permits, acquire);
        Setup { input, timer, rules, observers, signals, measures, permits, to_error, settings }
    }
}
