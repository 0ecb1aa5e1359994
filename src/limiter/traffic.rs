//! Counts and averages of the attempts so far. Lengths of time are seconds.

use core::time::Duration;

#[derive(Default)]
pub(super) struct Traffic {
    starts: u64,
    answers: u64,
    running: usize,
    latest_is_running: bool,
    latency: Average,
    answer_interval: Average,
    last_answer: Duration,
}

impl Traffic {
    pub(super) fn starts(&self) -> u64 {
        self.starts
    }

    pub(super) fn answers(&self) -> u64 {
        self.answers
    }

    pub(super) fn running(&self) -> usize {
        self.running
    }

    pub(super) fn latest_is_running(&self) -> bool {
        self.latest_is_running
    }

    /// How long an answer takes.
    pub(super) fn latency(&self) -> f64 {
        self.latency.mean
    }

    /// How far apart the answers come.
    pub(super) fn answer_interval(&self) -> f64 {
        self.answer_interval.mean
    }

    /// Gives the attempt its number.
    pub(super) fn started(&mut self) -> u64 {
        self.running += 1;
        self.starts += 1;
        self.latest_is_running = true;
        self.starts
    }

    pub(super) fn ended(&mut self, attempt: u64) {
        self.running -= 1;
        self.latest_is_running &= attempt != self.starts;
    }

    /// A slow refusal fills the window as a slow answer does. A quick one says nothing about answers.
    pub(super) fn refused(&mut self, took: Duration, window: f64) {
        if self.answers > 0 && took.as_secs_f64() > self.latency() {
            self.latency.add(took.as_secs_f64(), 8.0 * window.max(1.0));
        }
    }

    /// `window` is about how many attempts run at once. The latency is that of eight such rounds.
    pub(super) fn answered(&mut self, now: Duration, took: Duration, window: f64) {
        self.latency.add(took.as_secs_f64(), 8.0 * window.max(1.0));
        if self.answers > 0 {
            self.answer_interval.add((now - self.last_answer).as_secs_f64(), 32.0);
        }
        (self.answers, self.last_answer) = (self.answers + 1, now);
    }
}

/// A moving average that one outlier, such as an idle night, can't upset.
#[derive(Default)]
struct Average {
    mean: f64,
    samples: f64,
}

impl Average {
    fn add(&mut self, sample: f64, most_samples: f64) {
        let most = if self.samples == 0.0 { sample } else { 8.0 * self.mean.max(0.001) };
        self.samples = (self.samples + 1.0).min(most_samples);
        self.mean += (sample.min(most) - self.mean) / self.samples;
    }
}
