//! Measures the latency with a timer that can only sleep. Times are in seconds.

use super::sleeps::GRAIN;

const TICKS_PER_LATENCY: f64 = 8.0;
/// Stands for any latency that is too short to measure.
const LEAST_LATENCY: f64 = GRAIN.as_secs_f64() / 16.0;
/// How many round trips the latency is averaged over.
const MEMORY: usize = 8;

#[derive(Default)]
pub(super) struct Stopwatch {
    now: f64,
    last_heard: f64,
    latency: f64,
    samples: usize,
}

impl Stopwatch {
    pub(super) fn now(&self) -> f64 {
        self.now
    }

    pub(super) fn latency(&self) -> f64 {
        self.latency.max(LEAST_LATENCY)
    }

    /// The time since an attempt last started or ended.
    pub(super) fn silence(&self) -> f64 {
        self.now - self.last_heard
    }

    pub(super) fn break_silence(&mut self) {
        self.last_heard = self.now;
    }

    /// Ticks lengthen in a silence, so that a long attempt costs few of them.
    pub(super) fn next_tick(&self) -> f64 {
        self.latency.max(self.silence()) / TICKS_PER_LATENCY
    }

    pub(super) fn advance(&mut self, tick: f64) {
        self.now += tick;
    }

    pub(super) fn record(&mut self, began: f64, at_once: usize) {
        self.samples = self.samples.saturating_add(1).min(at_once.saturating_mul(MEMORY));
        self.latency += (self.now - began - self.latency) / self.samples as f64;
    }
}
