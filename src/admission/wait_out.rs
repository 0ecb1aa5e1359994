//! `wait_out` for one key: a [`Limiter`], and how a batch ends when its patience runs out.
//!
//! A batch's tasks have no one to come back later for them. So it makes a last probe when the
//! patience ends, even within a server's delay. If that is refused while no other attempt runs, it
//! *gives up*: the refused tasks settle, and the others get one attempt each until one is answered.

use super::stopwatch::Stopwatch;
use crate::limiter::{Ending, History, Limiter, NEVER, Verdict};
use alloc::boxed::Box;
use core::time::Duration;

/// The stopwatch may cut a patience short by this part of it.
const LAGS_IN_A_PATIENCE: u32 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Waiting,
    /// A probe has started after the end of the patience.
    LastProbe,
    HasGivenUp,
}

pub(super) struct WaitOut {
    pub(super) limiter: Limiter,
    patience: Duration,
    state: State,
}

impl WaitOut {
    pub(super) fn new(patience: Duration) -> Box<Self> {
        Box::new(Self { limiter: Limiter::default(), patience, state: State::Waiting })
    }

    pub(super) fn has_given_up(&self) -> bool {
        self.state == State::HasGivenUp
    }

    pub(super) fn advance(&mut self, now: Duration, has_tasks: bool) {
        self.limiter.advance(now, has_tasks);
        if !self.limiter.is_down() {
            self.state = State::Waiting;
        }
    }

    pub(super) fn ready_at(&self, task: &History) -> Duration {
        let usual = self.limiter.ready_at(task, self.patience);
        match self.state {
            State::Waiting => usual.min(self.limiter.end_of(self.patience)),
            // Otherwise slow refusals would overlap, and it could never give up.
            _ if self.limiter.latest_is_running() && self.limiter.has_outlasted(self.patience) => {
                NEVER
            }
            State::LastProbe => usual,
            State::HasGivenUp => Duration::ZERO,
        }
    }

    pub(super) fn started(&mut self, task: &mut History, now: Duration) {
        if self.state == State::Waiting && now >= self.limiter.end_of(self.patience) {
            self.state = State::LastProbe;
        }
        self.limiter.started(task, self.patience);
    }

    /// A refusal gets a verdict.
    pub(super) fn ended(
        &mut self,
        task: &mut History,
        ending: Ending,
        stopwatch: &mut Stopwatch,
    ) -> Option<Verdict> {
        let limiter = &mut self.limiter;
        #[cfg(feature = "tracing")]
        let before = traced(limiter);
        limiter.ended(task);
        let is_a_last_probe = task.began() >= limiter.end_of(self.patience);
        if self.state == State::LastProbe && !is_a_last_probe && limiter.running() == 0 {
            // This attempt kept the batch from giving up, so the last probe is made again.
            self.state = State::Waiting;
        }
        let mut verdict = None;
        if let Ending::Refused(delay) = ending {
            let was_down = limiter.is_down();
            verdict = Some(limiter.refused(task, delay, limiter.running() == 0));
            let lags = stopwatch.lag() > self.patience / LAGS_IN_A_PATIENCE;
            if lags || !delay.is_zero() || limiter.is_down() != was_down {
                stopwatch.restart();
            }
            if verdict == Some(Verdict::GivesUp) && limiter.is_down() {
                self.state = State::HasGivenUp;
            }
        } else if ending == Ending::Answered {
            limiter.answered(task);
            task.forget();
            if is_a_last_probe && limiter.is_down() {
                limiter.resume();
            }
        }
        stopwatch.attempt_started_or_ended(limiter.latency());
        #[cfg(feature = "tracing")]
        if traced(limiter) != before {
            let (gap, at_once, held) = traced(limiter);
            tracing::debug!(target: "futures_settle", ?gap, at_once, held, "pace changed");
        }
        verdict
    }
}

/// What the event "pace changed" tells.
#[cfg(feature = "tracing")]
fn traced(limiter: &Limiter) -> (Duration, usize, bool) {
    (limiter.interval(), limiter.window(), limiter.is_down())
}
