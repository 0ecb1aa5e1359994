//! How long a batch waits for an answer, and what follows when none comes.

use super::stopwatch::{Stopwatch, Wait};
use crate::limits::Sleeps;
use crate::pace::in_grains;
use core::time::Duration;

/// One part in so many of the patience, the last, has no probe. A longer silence opens more of the
/// servers that count refused requests, and is slower to notice that an outage has ended.
const SILENT_PART: u32 = 4;
/// Giving up is remembered at least this long. With no patience, it would be forgotten at once.
const SHORTEST_MEMORY: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Phase {
    Answered,
    /// A refusal has had no answer after it.
    Waiting,
    /// Nothing starts, in case the server opens only after a silence.
    Silent,
    /// The attempt after this serial decides.
    LastAttempt {
        after: u64,
    },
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

    /// Begins the phase afresh, or the first after it that takes any time.
    pub(super) fn enter(
        &mut self,
        phase: Phase,
        starts: u64,
        watch: &mut Stopwatch,
        timer: &mut dyn Sleeps,
    ) {
        let silence = in_grains(self.patience / SILENT_PART);
        self.phase = phase;
        let length = match phase {
            Phase::Answered => return,
            Phase::Waiting if self.patience == Duration::MAX => {
                return watch.cancel(Wait::Patience, timer);
            }
            Phase::Waiting => self.patience - silence,
            Phase::Silent => silence,
            Phase::LastAttempt { .. } | Phase::GivenUp => self.patience.max(SHORTEST_MEMORY),
        };
        if length.is_zero() {
            self.advance(starts, watch, timer);
        } else {
            watch.begin(Wait::Patience, length, timer);
        }
    }

    /// The phase's time is up.
    pub(super) fn advance(&mut self, starts: u64, watch: &mut Stopwatch, timer: &mut dyn Sleeps) {
        let next = match self.phase {
            Phase::Waiting => Phase::Silent,
            Phase::Silent => Phase::LastAttempt { after: starts },
            phase => phase,
        };
        self.enter(next, starts, watch, timer);
    }
}
