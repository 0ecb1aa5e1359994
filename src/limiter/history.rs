//! One task's refusals: whether they say anything about the server, and how long the task backs off.

use super::Verdict;
use core::time::Duration;

/// From this patience on, a task waits for pauses and has one before its last attempt.
pub(super) const PATIENT: Duration = Duration::from_secs(10);

/// The longest backoff, and the longest wait for a probe, is this part of a patience.
pub(super) const WAITS_IN_A_PATIENCE: u32 = 24;

const FIRST_BACKOFF: Duration = Duration::from_millis(50);
const LEAST_LONGEST_BACKOFF: Duration = Duration::from_millis(500);

// These bound `chance`. Each refusal has a chance of at least a tenth, so on a healthy server they
// stand for two, four and ten refusals.
const NO_EVIDENCE: f32 = 0.05;
const STARVED: f32 = 0.0009;
const SINGLED_OUT: f32 = 3e-10;

#[derive(Clone, Copy)]
pub(crate) struct History {
    patience: Duration,
    is_patient: bool,
    /// The number of its latest attempt. A limiter numbers all attempts from 1, as they start.
    attempt: u64,
    began: Duration,
    refusals: u32,
    /// The number of its latest attempt that was refused, or 0.
    last_refused: u64,
    /// The same, of the refusals that counted towards an outage.
    last_counted: u64,
    /// How many answers the server had given at its latest refusal.
    answers_seen: u64,
    /// Whether others were answered between its last two refusals.
    was_passed: bool,
    /// The chance that an ordinary task is refused as often as this one was, outside outages.
    chance: f32,
    /// The chance of those that had answers to others between them.
    chance_amid_answers: f32,
    /// The time that its backoffs have taken, and the attempts between them.
    waited: Duration,
    is_last_attempt: bool,
}

impl History {
    /// `longest_wait` is the most that the task waits for any one attempt, or zero if it is never to
    /// wait for a pause.
    pub(crate) fn new(patience: Duration, longest_wait: Duration) -> Self {
        Self {
            patience,
            is_patient: patience.min(longest_wait) >= PATIENT,
            attempt: 0,
            began: Duration::ZERO,
            refusals: 0,
            last_refused: 0,
            last_counted: 0,
            answers_seen: 0,
            was_passed: false,
            chance: 1.0,
            chance_amid_answers: 1.0,
            waited: Duration::ZERO,
            is_last_attempt: false,
        }
    }

    /// The task was answered, so its refusals so far no longer count.
    pub(crate) fn forget(&mut self) {
        *self = Self { is_patient: self.is_patient, ..Self::new(self.patience, Duration::ZERO) };
    }

    pub(crate) fn patience(&self) -> Duration {
        self.patience
    }

    pub(crate) fn is_patient(&self) -> bool {
        self.is_patient
    }

    pub(crate) fn attempt(&self) -> u64 {
        self.attempt
    }

    pub(crate) fn began(&self) -> Duration {
        self.began
    }

    pub(crate) fn refusals(&self) -> u32 {
        self.refusals
    }

    /// Whether its next attempt is the one after a pause, which goes before all others.
    pub(crate) fn is_last_attempt(&self) -> bool {
        self.is_last_attempt
    }

    /// Whether the outcome of its attempt says something about the server, and not only about it.
    pub(super) fn is_evidence(&self) -> bool {
        self.chance > NO_EVIDENCE
    }

    pub(super) fn was_passed(&self) -> bool {
        self.was_passed
    }

    /// Whether the server, which has given so many `answers`, gave none since it last refused this task.
    pub(super) fn saw_no_answer(&self, answers: u64) -> bool {
        answers == self.answers_seen
    }

    pub(super) fn last_counted(&self) -> u64 {
        self.last_counted
    }

    pub(super) fn count_towards_outage(&mut self) {
        self.last_counted = self.attempt;
    }

    /// Whether it was refused far more often than chance explains, last after `attempt`, while others
    /// were answered.
    pub(super) fn was_starved_after(&self, attempt: u64) -> bool {
        let is_starved = self.chance < STARVED && self.was_passed || self.is_last_attempt;
        is_starved && self.last_refused > attempt
    }

    pub(super) fn started(&mut self, attempt: u64, now: Duration) {
        (self.attempt, self.began) = (attempt, now);
    }

    /// `usual_share` is the share of all attempts that is refused, or `None` if an outage explains this.
    pub(super) fn refused(&mut self, usual_share: Option<f64>, answers: u64) {
        self.was_passed = self.refusals > 0 && answers > self.answers_seen;
        if let Some(share) = usual_share {
            let chance = share.clamp(0.1, 0.9) as f32;
            self.chance *= chance;
            if self.was_passed || self.refusals == 0 {
                self.chance_amid_answers *= chance;
            }
        }
        self.refusals = self.refusals.saturating_add(1);
        (self.last_refused, self.answers_seen) = (self.attempt, answers);
    }

    /// How the task ends after a refusal outside an outage, or `None` if it goes on.
    pub(super) fn verdict(&self, delay: Duration, patience_may_end: bool) -> Option<Verdict> {
        let is_out_of_patience =
            patience_may_end && self.refusals > 1 && self.waited >= self.patience;
        if patience_may_end && delay > self.patience || is_out_of_patience && !self.was_passed {
            return Some(Verdict::GivesUp);
        }
        let is_singled_out = self.is_last_attempt || self.chance_amid_answers < SINGLED_OUT;
        (is_singled_out || is_out_of_patience).then_some(Verdict::SingledOut)
    }

    pub(super) fn begin_last_attempt(&mut self) {
        self.is_last_attempt = true;
    }

    /// The wait before its next attempt: none at first, and then as long as all earlier ones together.
    pub(super) fn back_off(&mut self, now: Duration, jitter: f64, delay: Duration) -> Duration {
        if self.refusals > 1 {
            self.waited = self.waited.saturating_add(now - self.began);
        }
        // Only a task that may not give up yet comes here with its patience spent.
        let is_overdue = self.waited >= self.patience;
        let longest = (self.patience / WAITS_IN_A_PATIENCE).max(LEAST_LONGEST_BACKOFF);
        let usual = self.waited.max(FIRST_BACKOFF).min(longest);
        let usual = Duration::from_millis((usual.as_millis() as f64 * jitter) as u64);
        let left = self.patience.saturating_sub(self.waited);
        // Some servers count refused requests too, and open only after a silence.
        let falls_silent = self.is_patient && !self.was_passed;
        let wait = match left.saturating_sub(usual) {
            _ if self.refusals == 1 => Duration::ZERO,
            _ if is_overdue => usual,
            rest if falls_silent && rest < self.patience / 4 => left,
            _ => usual.min(left),
        };
        self.waited = self.waited.saturating_add(wait.max(delay));
        wait.max(delay)
    }
}
