//! The refused tasks, in the order in which they go again.

use crate::pace::History;
use alloc::collections::BTreeMap;

/// What is kept for each task.
#[derive(Clone, Copy, Default)]
pub(crate) struct Record {
    pub(super) history: History,
    /// The count of starts from which it goes before other tasks.
    pub(super) turn: u64,
}

#[derive(Default)]
pub(super) struct Line(BTreeMap<(u64, u64), (usize, Record)>);

impl Line {
    pub(super) fn join(&mut self, task: usize, record: &mut Record, starts: u64) {
        let last = self.0.keys().next_back().map_or(0, |&(turn, _)| turn);
        record.turn = record.history.turn(last, starts);
        self.0.insert((record.turn, record.history.serial()), (task, *record));
    }

    /// Gives whether the task was in it.
    pub(super) fn leave(&mut self, record: &Record) -> bool {
        self.0.remove(&(record.turn, record.history.serial())).is_some()
    }

    pub(super) fn first(&self) -> Option<&(usize, Record)> {
        self.0.values().next()
    }

    pub(super) fn pop(&mut self) -> Option<usize> {
        Some(self.0.pop_first()?.1.0)
    }
}
