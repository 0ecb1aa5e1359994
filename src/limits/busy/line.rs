//! The refused tasks, in the order in which they go again.

use crate::pace::History;
use alloc::collections::BTreeMap;

/// The fewest starts between tasks with several strikes. With fewer they would fill the pace, and
/// hide what the server does with the others. With more they would wait longer.
const SPACING: u8 = 3;
/// Turns are given out at most so many starts ahead: keeping many such tasks apart, against letting
/// them pile up.
const FURTHEST: u64 = 10;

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
        let strikes = record.history.strikes();
        // Uneven steps, so that a server that refuses every third request can't pick on one task.
        let step = u64::from(SPACING + strikes % SPACING);
        record.turn =
            if strikes > 1 { last.clamp(starts, starts + FURTHEST) + step } else { starts };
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
