//! The refused tasks, in the order of their turns.

use super::History;
use alloc::collections::BTreeMap;

#[derive(Default)]
pub(super) struct Held {
    by_turn: BTreeMap<(u64, u64), (usize, History)>,
}

impl Held {
    pub(super) fn insert(&mut self, task: usize, history: &History) {
        self.by_turn.insert(turn(history), (task, *history));
    }

    /// Gives whether the task was held.
    pub(super) fn remove(&mut self, history: &History) -> bool {
        self.by_turn.remove(&turn(history)).is_some()
    }

    pub(super) fn first(&self) -> Option<&(usize, History)> {
        self.by_turn.values().next()
    }

    pub(super) fn pop(&mut self) -> Option<usize> {
        self.by_turn.pop_first().map(|(_, (task, _))| task)
    }
}

/// The serial makes it unique.
fn turn(history: &History) -> (u64, u64) {
    (history.after_others, history.serial)
}
