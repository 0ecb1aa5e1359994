//! Times in which patient tasks don't start, for two reasons:
//!
//! - Before a task's last attempt, so that a quota regains room for a task that costs much.
//! - On a server with little room, so that other clients get an answer: twice in a patience, and
//!   for a moment after each answer.

use super::history::History;
use super::{TIMER_RESOLUTION, seconds};
use core::time::Duration;

/// The pause before a last attempt is as long as this many answers take.
const ANSWERS_IN_A_PAUSE: f64 = 48.0;
/// The share of the time that is left to other clients.
const SHARED: f64 = 0.1;

pub(super) struct Pauses {
    /// The end of the pauses before last attempts.
    end: Duration,
    /// The end of the short pause after the latest answer.
    after_answer: Duration,
    /// A last attempt was refused despite its pause, and no refused task has been answered since.
    was_in_vain: bool,
    /// The share of half a patience by which the pauses for other clients come early.
    phase: f64,
}

impl Pauses {
    /// `random` is from 0 to 1, so that clients don't all pause together. None pauses in the first
    /// quarter of a patience, when no other client can be near giving up for its sake.
    pub(super) fn new(random: f64) -> Self {
        Self {
            end: Duration::ZERO,
            after_answer: Duration::ZERO,
            was_in_vain: false,
            phase: random * (0.5 - SHARED),
        }
    }

    /// The end of the pause that keeps `task` from starting at `start`.
    pub(super) fn end_for(
        &self,
        task: &History,
        start: Duration,
        has_little_room: bool,
    ) -> Option<Duration> {
        if !task.is_patient() || task.is_last_attempt() {
            return None;
        }
        let cycle = task.patience().as_secs_f64() / 2.0;
        let left = 1.0 - (start.as_secs_f64() / cycle + self.phase) % 1.0;
        // A task that is refused again and again is not what keeps the others out.
        let shares = has_little_room && task.is_evidence() && task.patience() != Duration::MAX;
        let for_others = (shares && left < SHARED)
            .then(|| start.saturating_add(seconds(left * cycle) + TIMER_RESOLUTION));
        let end = if has_little_room { self.end.max(self.after_answer) } else { self.end };
        for_others.max(Some(end).filter(|&end| end > start))
    }

    /// Begins a pause for a task that is singled out, and gives how long the task waits for its last
    /// attempt. If it gets none, it settles.
    pub(super) fn begin(
        &mut self,
        now: Duration,
        task: &mut History,
        answer_interval: f64,
    ) -> Option<Duration> {
        self.was_in_vain |= task.is_last_attempt();
        // Without a limit, the tasks that are refused are bad ones, and each pause only costs time.
        if task.is_last_attempt() || !task.is_patient() || self.was_in_vain {
            return None;
        }
        task.begin_last_attempt();
        let length = seconds(ANSWERS_IN_A_PAUSE * answer_interval).min(task.patience() / 8);
        let last_attempt = self.end.max(now).saturating_add(length);
        self.end = last_attempt.saturating_add(2 * TIMER_RESOLUTION);
        Some(last_attempt - now)
    }

    pub(super) fn answered(&mut self, now: Duration, task: &History) {
        self.after_answer = now.saturating_add((now - task.began()).mul_f64(SHARED));
        self.was_in_vain &= task.refusals() == 0;
    }
}
