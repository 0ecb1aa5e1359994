//! Tells a task that the server always refuses from one that is unlucky, or costly.
//!
//! A refusal amid answers is a strike. The more strikes a task has, the longer the *lull* before its
//! attempt, in which nothing starts and the server regains room. Its last chance it has alone.

use super::History;
use super::traffic::LOOK_BACK;

/// The lull at each count of strikes, in the times that an answer takes up. The last is the last
/// chance. Longer ones save costlier tasks, and each task that is always refused wastes them all.
const LULLS: [u8; 11] = [0, 0, 2, 0, 4, 0, 12, 0, 32, 0, 96];
/// So many strikes may be bad luck, and count against the pace. With more, tasks that are always
/// refused would cut it. With fewer, a real limit would be blamed on the tasks.
const UNLUCKY: usize = 2;
/// A task that is answered after so many was starved. With fewer, chance would cut the pace.
const STARVED: usize = 4;
/// The fewest starts between tasks with several strikes. With fewer they would fill the pace, and
/// hide what the server does with the others. With more they would wait longer.
const SPACING: u8 = 3;
/// Turns are given out at most so many starts ahead: keeping many such tasks apart, against letting
/// them pile up.
const FURTHEST: u64 = 10;

impl History {
    /// The count of starts from which this refused task goes before others, given the `last` such
    /// turn of any task.
    pub(crate) fn turn(&self, last: u64, starts: u64) -> u64 {
        // Uneven steps, so that a server that refuses every third request can't pick on one task.
        let step = u64::from(SPACING + self.strikes % SPACING);
        if self.strikes > 1 { last.clamp(starts, starts + FURTHEST) + step } else { starts }
    }
}

#[derive(Default)]
pub(super) struct Strikes {
    /// The average of the latest tasks that got through.
    usual: f64,
    /// A task has used up its strikes, and no refused task has been answered since.
    lulls_are_vain: bool,
}

impl Strikes {
    /// Bad luck is rare until most tasks need a second attempt, and then soon common. So strikes
    /// then count for less.
    fn weigh(&self, strikes: u8) -> usize {
        (f64::from(strikes) / (1.0 + 2.0 * self.usual * self.usual) + 0.1) as usize
    }

    pub(super) fn may_be_bad_luck(&self, task: &History) -> bool {
        self.weigh(task.strikes) < UNLUCKY
    }

    pub(super) fn is_last_chance(&self, task: &History) -> bool {
        self.weigh(task.strikes) >= LULLS.len() - 1
    }

    pub(super) fn lull(&self, task: &History) -> f64 {
        LULLS[self.weigh(task.strikes).min(LULLS.len() - 1)].into()
    }

    /// Whether the others wait out this task's lull. They don't for a server with no limit in sight.
    pub(super) fn makes_way(&self, task: &History, was_cut: bool) -> bool {
        self.weigh(task.strikes) >= STARVED && (was_cut || !self.lulls_are_vain)
    }

    /// Gives whether the task was starved.
    pub(super) fn answered(&mut self, task: &mut History, answers: u64) -> bool {
        // An ordinary retry begins afresh.
        let strikes = core::mem::take(&mut task.strikes);
        let was_starved = self.weigh(strikes) >= STARVED;
        self.usual += (f64::from(strikes) - self.usual) / answers.min(LOOK_BACK) as f64;
        self.lulls_are_vain &= strikes == 0;
        was_starved
    }

    /// Gives whether the task may go again.
    pub(super) fn refused(&mut self, task: &mut History, is_amid_answers: bool) -> bool {
        task.strikes = task.strikes.saturating_add((is_amid_answers || task.strikes == 0).into());
        let is_out = is_amid_answers && task.is_last_chance;
        self.lulls_are_vain |= is_out;
        !is_out
    }
}
