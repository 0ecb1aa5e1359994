//! Measures the latency by counting sleeps, since the timer can't tell the time. Times are in seconds.

use super::sleeps::GRAIN;

/// Enough to measure one attempt roughly. The average does the rest.
const TICKS_PER_LATENCY: f64 = 8.0;
/// The latency is averaged over this many round trips.
const ROUND_TRIPS: usize = 8;
/// An attempt that takes this many times the latency says nothing of the others.
const OUTLIER: f64 = 8.0;
/// No shorter silence is taken for a hang, since the first answer may be slow to come.
const SHORTEST_HANG: f64 = 10.0;

#[derive(Default)]
pub(super) struct Stopwatch {
    now: f64,
    /// When an attempt last started or ended.
    last_event: f64,
    latency: f64,
    samples: usize,
}

impl Stopwatch {
    /// Zero until an answer has taken a tick.
    pub(super) fn latency(&self) -> f64 {
        self.latency
    }

    /// Notes that an attempt starts or ends, and gives the time.
    pub(super) fn mark(&mut self) -> f64 {
        self.last_event = self.now;
        self.now
    }

    pub(super) fn record(&mut self, took: f64, at_once: usize) {
        let took = if self.samples == 0 { took } else { took.min(self.outlier()) };
        self.samples = self.samples.saturating_add(1).min(at_once.saturating_mul(ROUND_TRIPS));
        self.latency += (took - self.latency) / self.samples as f64;
    }

    /// Ticks lengthen in a silence, so that a long attempt costs few of them.
    pub(super) fn next_tick(&self) -> f64 {
        self.latency.max(self.silence()) / TICKS_PER_LATENCY
    }

    pub(super) fn advance(&mut self, tick: f64) {
        self.now += tick;
    }

    pub(super) fn all_hang(&self) -> bool {
        self.silence() > self.outlier().max(SHORTEST_HANG)
    }

    fn silence(&self) -> f64 {
        self.now - self.last_event
    }

    fn outlier(&self) -> f64 {
        OUTLIER * self.latency.max(GRAIN.as_secs_f64())
    }
}
