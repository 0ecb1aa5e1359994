//! The congestion controller. It bounds how many attempts run, the *window*, and how far apart they
//! start, the *interval*, since it can't know which of the two the server limits.
//!
//! It is off until the first refusal. Then it is in *slow start*, where each answer widens the
//! window, until the first cut. After a cut it rises in *rounds*, by steps that begin small and grow.
//! A round ends after enough answers, or enough time without a refusal. Once the pace is far above
//! the traffic it is off again.

use super::history::{History, WAITS_IN_A_PATIENCE};
use super::traffic::Traffic;
use super::{TIMER_RESOLUTION, seconds, square_root};
use core::time::Duration;

/// The smallest factor by which too many refusals cut the pace.
pub(super) const LEAST_CUT: f64 = 1.25;

const FIRST_WINDOW: f64 = 4.0;
/// A window's worth of starts is spread over this part of the latency, so that the window fills.
const SPREAD: f64 = 0.8;
const FEWEST_ANSWERS_IN_A_ROUND: f64 = 10.0;

// These are seconds.
const LEAST_LATENCY: f64 = 0.000_125;
const LONGEST_INTERVAL: f64 = 15.0;
const SHORTEST_QUIET_ROUND: f64 = 4.0;
const LONGEST_QUIET_ROUND: f64 = 30.0;

#[derive(Default)]
pub(super) struct Pace {
    is_on: bool,
    is_in_slow_start: bool,
    window: f64,
    /// In seconds.
    interval: f64,
    next_start: Duration,
    /// The most attempts that have run at once. A cut lowers it to the new window.
    peak: usize,
    /// The number of the last attempt before the last cut.
    last_cut: u64,
    last_refusal: Duration,
    round: Round,
    /// How many more starts measure the noise, and by what factor they are slower.
    samples_left: u32,
    sample_slowdown: f64,
}

#[derive(Default)]
struct Round {
    began: Duration,
    answers: f64,
    /// The share by which the pace rises at its end.
    step: f64,
    /// In seconds. A quota shows an overshoot only once in each of its periods.
    shortest: f64,
}

impl Pace {
    pub(super) fn new() -> Self {
        let round = Round { step: 1.0, ..Round::default() };
        Self { is_in_slow_start: true, window: FIRST_WINDOW, round, ..Self::default() }
    }

    pub(super) fn is_on(&self) -> bool {
        self.is_on
    }

    pub(super) fn is_in_slow_start(&self) -> bool {
        self.is_in_slow_start
    }

    pub(super) fn is_sampling(&self) -> bool {
        self.samples_left > 0
    }

    pub(super) fn last_cut(&self) -> u64 {
        self.last_cut
    }

    pub(super) fn interval(&self) -> f64 {
        self.interval
    }

    pub(super) fn next_start(&self) -> Duration {
        self.next_start
    }

    /// About how many attempts run at once, also while the pace is off.
    pub(super) fn size(&self) -> f64 {
        self.window.min(self.peak.max(1) as f64)
    }

    /// How many attempts may run.
    pub(super) fn window(&self) -> usize {
        match (self.is_on, self.is_sampling()) {
            (false, _) => usize::MAX,
            (true, false) => self.whole_window(),
            (true, true) => self.whole_window().div_ceil(2),
        }
    }

    /// Rounds up, but not for an error of arithmetic.
    fn whole_window(&self) -> usize {
        ((self.window + 0.9999) as usize).max(1)
    }

    /// Whether the server has room for only one or two, and has said so `within` this time.
    pub(super) fn has_little_room(&self, now: Duration, within: Duration) -> bool {
        self.is_on && self.whole_window() <= 2 && now.saturating_sub(self.last_refusal) < within
    }

    pub(super) fn started(&mut self, now: Duration, running: usize) {
        self.peak = self.peak.max(running);
        let mut interval = self.interval;
        if self.is_sampling() {
            interval *= self.sample_slowdown;
            (self.samples_left, self.round.began) = (self.samples_left - 1, now);
        }
        if self.is_on {
            // Starts that a coarse timer has made late may catch up.
            let due = self.next_start.max(now.saturating_sub(TIMER_RESOLUTION));
            self.next_start = due.saturating_add(seconds(interval));
        }
    }

    /// Turns the pace on, and has the time without a refusal begin again.
    pub(super) fn refused(&mut self, now: Duration) {
        (self.is_on, self.last_refusal) = (true, now);
    }

    pub(super) fn answered(&mut self, now: Duration, task: &History, traffic: &Traffic) {
        if self.is_in_slow_start {
            // A window that isn't used says nothing about the server.
            if self.window < 2.0 * self.peak as f64 {
                self.window += 1.0;
            }
            self.follow_latency(traffic.latency());
        } else if task.attempt() > self.last_cut {
            self.round.answers += 1.0;
            let in_shortest_round = self.round.shortest / self.interval;
            let enough = self.window.max(FEWEST_ANSWERS_IN_A_ROUND).max(in_shortest_round);
            if self.round.answers >= enough && !self.is_sampling() {
                self.rise(now);
            }
        }
    }

    /// In slow start, the interval only spreads the window out.
    pub(super) fn follow_latency(&mut self, latency: f64) {
        if self.is_in_slow_start {
            self.interval = SPREAD * latency / self.whole_window() as f64;
        }
    }

    /// The interval of the starts that were made, which may be far fewer than were allowed.
    pub(super) fn used_interval(&self, latency: f64) -> f64 {
        let at_once = self.whole_window().min(self.peak).max(1);
        self.interval.max(SPREAD * latency.max(LEAST_LATENCY) / at_once as f64)
    }

    /// When the round ends if no refusal comes, whether or not anything is answered. `latency` is in
    /// seconds.
    pub(super) fn next_rise(&self, patience: Duration, latency: f64) -> Duration {
        let by_patience = (patience / WAITS_IN_A_PATIENCE).as_secs_f64();
        let length = by_patience.clamp(SHORTEST_QUIET_ROUND, LONGEST_QUIET_ROUND);
        let length = length.max(self.round.shortest).max(2.0 * self.interval.max(latency));
        self.round.began.max(self.last_refusal).saturating_add(seconds(length))
    }

    pub(super) fn rise_with_time(&mut self, now: Duration, patience: Duration, latency: f64) {
        while self.is_on && self.next_rise(patience, latency) <= now {
            self.samples_left = 0;
            self.rise(self.next_rise(patience, latency));
        }
    }

    fn rise(&mut self, now: Duration) {
        let step = self.round.step;
        self.slow_by(1.0 / (1.0 + step));
        // Small steps stay near the limit that was found, and large ones soon leave one that is gone.
        let step = (step * (1.0 + 2.5 * square_root(step))).min(1.0);
        // By now the quota that was found is far behind.
        let shortest = if step < 0.25 { self.round.shortest } else { 0.0 };
        self.round = Round { began: now, answers: 0.0, step, shortest };
        if step >= 1.0 && self.window > 8.0 * self.peak.max(1) as f64 && self.interval < 0.01 {
            *self = Self { last_cut: self.last_cut, ..Self::new() };
        }
    }

    /// Slows down by `factor`, from the pace that was really used. The first step back up is 1.5% of
    /// the cut, and larger if callers are impatient, the more so from a very slow pace.
    pub(super) fn cut(
        &mut self,
        now: Duration,
        factor: f64,
        shortest_round: Duration,
        traffic: &Traffic,
        is_impatient: bool,
    ) {
        self.interval = self.used_interval(traffic.latency());
        self.window = SPREAD * traffic.latency().max(LEAST_LATENCY) / self.interval;
        self.slow_by(factor);

        let shortest = shortest_round.as_secs_f64();
        let slowness = (self.interval - 1.0).max(shortest / 4.0);
        let extra = if is_impatient { 0.005 * (1.0 + slowness) } else { 0.0 };
        let step = (0.015 * (factor.max(LEAST_CUT) - 1.0) + extra).min(1.0);
        self.round = Round { began: now, answers: 0.0, step, shortest };
        (self.is_on, self.is_in_slow_start) = (true, false);
        (self.peak, self.last_cut) = (self.peak.min(self.whole_window()), traffic.starts());
    }

    /// Has the next `starts` go slower by this factor, and in half the window.
    pub(super) fn sample(&mut self, starts: u32, slowdown: f64) {
        (self.samples_left, self.sample_slowdown) = (starts, slowdown);
    }

    fn slow_by(&mut self, factor: f64) {
        let factor = factor.min(LONGEST_INTERVAL / self.interval);
        (self.window, self.interval) = (self.window / factor, self.interval * factor);
    }
}
