//! The refused tasks, in the order of their turns.

use super::History;
use alloc::collections::BTreeMap;

#[derive(Default)]
pub(super) struct Held {
    /// By the start from which a task is due, and then by its refused attempt, which is unique.
    tasks: BTreeMap<(u64, u64), Entry>,
}

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) task: usize,
    pub(super) history: History,
}

impl Held {
    pub(super) fn insert(&mut self, task: usize, history: &History) {
        self.tasks.insert((history.due, history.serial), Entry { task, history: *history });
    }

    pub(super) fn remove(&mut self, history: &History) -> bool {
        self.tasks.remove(&(history.due, history.serial)).is_some()
    }

    pub(super) fn first(&self) -> Option<&Entry> {
        self.tasks.values().next()
    }

    pub(super) fn pop(&mut self) -> Option<usize> {
        self.tasks.pop_first().map(|(_, entry)| entry.task)
    }
}
