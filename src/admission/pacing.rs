//! What admission is given.

use crate::rate::Rate;
use alloc::vec::Vec;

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

/// What is worked out from a task's item.
#[derive(Default)]
pub struct Needs {
    pub(crate) key: usize,
    pub(crate) costs: Vec<u32>,
}

impl Needs {
    /// The cost at this position, or 1 for a rate that counts attempts.
    pub(super) fn cost(&self, position: Option<usize>) -> u32 {
        position.map_or(1, |position| self.costs[position])
    }
}
