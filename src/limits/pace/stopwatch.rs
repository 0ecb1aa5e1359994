//! Measures the latency by counting sleeps, since the timer can't tell the time. All in seconds.

use super::sleeps::GRAIN;

/// Times are told apart within this factor of the latency: a tick is that much shorter, and an
/// attempt that is that much longer says nothing of the others.
pub(super) const RANGE: f64 = 8.0;
/// No shorter silence is taken for a hang, since the first answer may be slow to come.
const SHORTEST_HANG: f64 = 10.0;

#[derive(Default)]
pub(super) struct Stopwatch {
    now: f64,
    /// When an attempt last started or ended.
    last_event: f64,
    /// Zero until an answer has taken a tick.
    pub(super) latency: f64,
    refusal_took: f64,
}

impl Stopwatch {
    /// Notes that an attempt starts or ends, and gives the time.
    pub(super) fn mark(&mut self) -> f64 {
        self.last_event = self.now;
        self.now
    }

    /// Gives the latency, averaged over several round trips.
    pub(super) fn answered(&mut self, began: f64, answers: u64, at_once: usize) -> f64 {
        let samples = (answers as f64).min(RANGE * at_once as f64);
        let most = if answers == 1 { f64::INFINITY } else { RANGE * self.latency.max(GRAIN) };
        self.latency += ((self.mark() - began).min(most) - self.latency) / samples;
        self.latency
    }

    pub(super) fn refused(&mut self, began: f64) {
        self.refusal_took = self.mark() - began;
    }

    /// Ticks lengthen in a silence, so that a long attempt costs few of them.
    pub(super) fn next_tick(&self) -> f64 {
        self.latency.max(self.now - self.last_event) / RANGE
    }

    pub(super) fn answers_are_late(&self) -> bool {
        self.now - self.last_event > 2.0 * self.latency
    }

    pub(super) fn all_hang_after(&mut self, tick: f64) -> bool {
        self.now += tick;
        self.now - self.last_event > SHORTEST_HANG.max(RANGE * self.latency.max(self.refusal_took))
    }
}
