//! How long a batch waits for an answer, and what follows when none comes.

use crate::pace::in_grains;
use core::time::Duration;

/// One part in so many of the patience, the last, has no probe. A longer silence opens more of the
/// servers that count refused requests, and is slower to notice that an outage has ended.
const SILENT_PART: u32 = 4;
/// Giving up is remembered at least this long. With no patience, it would be forgotten at once.
const SHORTEST_MEMORY: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Phase {
    /// No refusal awaits an answer.
    Answered,
    /// A refusal has had no answer after it.
    Waiting,
    /// Nothing starts, in case the server opens only after a silence.
    Silent,
    /// The attempt after this serial decides.
    LastAttempt { after: u64 },
    /// That was refused too, so every refusal is final.
    GivenUp,
}

pub(super) struct Countdown {
    pub(super) patience: Duration,
    pub(super) phase: Phase,
}

impl Countdown {
    pub(super) fn has_run_out(&self) -> bool {
        matches!(self.phase, Phase::LastAttempt { .. } | Phase::GivenUp)
    }

    /// How long the phase lasts, if it has an end. One that has run out is forgotten after that,
    /// if there was no attempt.
    pub(super) fn length(&self) -> Option<Duration> {
        let silence = in_grains(self.patience / SILENT_PART);
        match self.phase {
            Phase::Answered => None,
            Phase::Waiting => (self.patience != Duration::MAX).then(|| self.patience - silence),
            Phase::Silent => Some(silence),
            Phase::LastAttempt { .. } | Phase::GivenUp => Some(self.patience.max(SHORTEST_MEMORY)),
        }
    }

    /// What follows when the phase's time is up.
    pub(super) fn next_phase(&self, starts: u64) -> Phase {
        match self.phase {
            Phase::Waiting => Phase::Silent,
            Phase::Silent => Phase::LastAttempt { after: starts },
            phase => phase,
        }
    }
}
