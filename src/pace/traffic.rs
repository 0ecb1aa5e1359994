//! Counts and times the attempts. Averages are in seconds.

use super::{GRAIN, History, duration};
use core::time::Duration;

/// A time this many times its average is an outlier. Less would follow a real change slowly, and
/// more would let one stuck attempt skew the average.
pub(super) const OUTLIER: f64 = 8.0;
/// The round trips that the latency is averaged over: steadiness against following a change.
const ROUND_TRIPS: f64 = 8.0;
/// The answers that other averages look back over, for the same trade.
pub(super) const LOOK_BACK: u64 = 32;
/// No shorter silence is taken for a hang. Less would crowd a server that is slow to give its first
/// answer, and more would stall tasks that wait for each other.
const SHORTEST_HANG: f64 = 10.0;

#[derive(Default)]
pub(super) struct Traffic {
    pub(super) starts: u64,
    pub(super) answers: u64,
    /// Leaves out the attempts up to `hung_through`.
    pub(super) running: usize,
    pub(super) hung_through: u64,
    pub(super) last_start: Duration,
    last_answer: Duration,
    /// When an attempt last started or ended.
    pub(super) last_event: Duration,
    pub(super) latency: f64,
    pub(super) time_per_answer: f64,
    refusal_took: f64,
}

impl Traffic {
    /// Gives the attempt's serial.
    pub(super) fn started(&mut self, now: Duration) -> u64 {
        (self.last_start, self.last_event) = (now, now);
        self.running += 1;
        self.starts += 1;
        self.starts
    }

    pub(super) fn answered(&mut self, now: Duration, task: &History, at_once: usize) {
        let took = self.ended(now, task);
        self.answers += 1;
        if self.answers == 1 {
            self.latency = took;
        } else {
            let samples = (self.answers as f64).min(ROUND_TRIPS * at_once as f64);
            average(&mut self.latency, took, samples);
            let interval = now.saturating_sub(self.last_answer).as_secs_f64();
            average(&mut self.time_per_answer, interval, (self.answers - 1).min(LOOK_BACK) as f64);
        }
        self.last_answer = now;
    }

    pub(super) fn refused(&mut self, now: Duration, task: &History) {
        self.refusal_took = self.ended(now, task);
    }

    pub(super) fn abandoned(&mut self, task: &History) {
        self.running -= usize::from(task.serial > self.hung_through);
    }

    /// Gives how long the attempt took.
    fn ended(&mut self, now: Duration, task: &History) -> f64 {
        self.abandoned(task);
        self.last_event = now;
        now.saturating_sub(task.began).as_secs_f64()
    }

    pub(super) fn is_quiet(&self, now: Duration) -> bool {
        self.running == 0 || now.saturating_sub(self.last_event).as_secs_f64() > 2.0 * self.latency
    }

    /// The silence after which the running attempts are taken to hang.
    pub(super) fn hangs_after(&self) -> Duration {
        duration(SHORTEST_HANG.max(OUTLIER * self.latency.max(self.refusal_took)))
    }

    /// Attempts that hang may be waiting for a task that the pace keeps from starting.
    pub(super) fn write_off_running(&mut self) {
        (self.hung_through, self.running) = (self.starts, 0);
    }
}

fn average(mean: &mut f64, sample: f64, samples: f64) {
    *mean += (sample.min(OUTLIER * mean.max(GRAIN.as_secs_f64())) - *mean) / samples;
}
