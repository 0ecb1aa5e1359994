//! What the limits are given.

use super::Rate;
use super::busy::{Busy, WaitsOut};
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::time::Duration;

/// How far a batch with keys looks past a busy one, unless it is told.
const BACKLOG_WITH_KEYS: usize = 10_000;

/// The pacing options that are plain values.
#[derive(Default)]
pub(crate) struct Pacing {
    pub(crate) backlog: Option<usize>,
    pub(crate) rates: Vec<Rate>,
    /// One for each cost of a task, in order.
    pub(crate) weighted_rates: Vec<Option<Rate>>,
    pub(crate) limit_per_key: Option<usize>,
    pub(crate) rates_per_key: Vec<Rate>,
}

impl Pacing {
    pub(crate) fn backlog(&self) -> usize {
        self.backlog.unwrap_or(if self.limit_per_key.is_some() { BACKLOG_WITH_KEYS } else { 0 })
    }
}

/// The patience of `wait_out`, and the only way to the code of its pace.
#[derive(Clone, Copy)]
pub(crate) struct Patience(Duration, fn(Duration, usize) -> Box<dyn WaitsOut>);

impl Patience {
    pub(crate) fn new(patience: Duration) -> Self {
        Self(patience, |patience, key| Box::new(Busy::new(patience, key)))
    }

    pub(crate) fn length(self) -> Duration {
        self.0
    }

    pub(super) fn for_key(self, key: usize) -> Box<dyn WaitsOut> {
        self.1(self.0, key)
    }
}

/// What is worked out from a task's item.
#[derive(Default)]
pub struct Measured {
    pub(crate) key: usize,
    pub(crate) costs: Vec<u32>,
}
