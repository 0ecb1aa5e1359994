//! Decides when the next attempt may go to a server that refuses some, and which tasks give up.
//!
//! A [`Limiter`] is a plain value that is told the time and each outcome. A batch with `wait_out`
//! owns one for each key, and a `Throttle` keeps one behind its lock. Each task carries a
//! [`History`]. [`refusals`] follows a refusal through these parts:
//!
//! | Part | Question |
//! | --- | --- |
//! | [`history`] | Is a refusal the server's doing or the task's, and how long does the task back off? |
//! | [`traffic`] | How many attempts run, and how long do they take? |
//! | [`tolerance`] | Are there more refusals than the server's usual noise? |
//! | [`pace`] | How many attempts may run, and how far apart do they start? |
//! | [`breaker`] | Is the server down, and when is the next probe? |
//! | [`quota`] | Do outages recur because a quota is spent too fast? |
//! | [`pauses`] | When do patient callers leave the server to others? |

mod breaker;
mod history;
mod pace;
mod pauses;
mod quota;
mod refusals;
#[cfg(test)]
mod tests;
mod tolerance;
mod traffic;

pub(crate) use history::History;

use breaker::Breaker;
use core::time::Duration;
use fastrand::Rng;
use pace::{LEAST_CUT, Pace};
use pauses::Pauses;
use quota::Quota;
use tolerance::Tolerance;
use traffic::Traffic;

/// The time of what never comes by itself.
pub(crate) const NEVER: Duration = Duration::MAX;

/// Timers are assumed to be no finer than this.
pub(crate) const TIMER_RESOLUTION: Duration = Duration::from_millis(1);

/// What the end of an attempt says about the server.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    Answered,
    /// Under `wait_out`, with the server's delay or zero.
    Refused(Duration),
    /// Under `adaptive`.
    Overloaded,
    /// With an error that may be a refusal, since there is no `wait_out` to tell.
    Failed,
    /// It timed out or panicked, which tells a limiter nothing.
    Dropped,
}

/// What becomes of a task that was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// It backs off for this long, and then asks for its next attempt.
    Retry(Duration),
    /// The server answers others but not this task, which settles with its refusal.
    SingledOut,
    /// Nothing was answered for its whole patience.
    GivesUp,
}

pub(crate) struct Limiter {
    now: Duration,
    /// The least patience of those who wait, or who have asked since the last start.
    patience: Duration,
    /// As of the latest `advance`.
    anyone_waited: bool,
    /// Since the pace came on. Without that, the refusals may all be of tasks that can never succeed.
    served_a_refused_task: bool,
    traffic: Traffic,
    tolerance: Tolerance,
    pace: Pace,
    breaker: Breaker,
    quota: Quota,
    pauses: Pauses,
    rng: Rng,
}

impl Default for Limiter {
    fn default() -> Self {
        #[cfg(feature = "std")]
        let mut rng = Rng::new();
        #[cfg(not(feature = "std"))]
        let mut rng = Rng::with_seed(0);
        Self {
            now: Duration::ZERO,
            patience: NEVER,
            anyone_waited: false,
            served_a_refused_task: false,
            traffic: Traffic::default(),
            tolerance: Tolerance::default(),
            pace: Pace::new(),
            breaker: Breaker::default(),
            quota: Quota::default(),
            pauses: Pauses::new(rng.f64()),
            rng,
        }
    }
}

impl Limiter {
    /// Moves the time on. `anyone_waited` says whether a task has waited since the last call.
    pub(crate) fn advance(&mut self, now: Duration, anyone_waited: bool) {
        let before = self.now;
        (self.now, self.anyone_waited) = (before.max(now), anyone_waited);
        let is_idle = !anyone_waited && !self.traffic.latest_is_running();
        if is_idle && self.breaker.stay_idle(before, self.now, self.patience) {
            self.tolerance.reset();
        }
        if !self.is_down() {
            self.pace.rise_with_time(self.now, self.patience, self.traffic.latency());
        }
        // Once the pace has recovered, earlier refusals and outages no longer count.
        if !self.pace.is_on() {
            (self.quota, self.served_a_refused_task) = (Quota::default(), false);
        }
    }

    /// A task asks for an attempt, whether or not it will wait for it.
    pub(crate) fn asked(&mut self, task: &History) {
        self.patience = self.patience.min(task.patience());
    }

    /// When `task` may start, if it goes next. Ask again at that time, and after each outcome.
    ///
    /// `least_patience` is that of the tasks that wait and have not given up.
    pub(crate) fn ready_at(&self, task: &History, least_patience: Duration) -> Duration {
        if self.is_down() {
            self.breaker.next_probe(self.patience, least_patience, task.refusals() == 0)
        } else if self.traffic.running() >= self.pace.window() {
            self.pace.next_rise(self.patience, self.traffic.latency())
        } else {
            self.pause_for(task).unwrap_or(self.pace.next_start())
        }
    }

    /// The end of the pause that `task` must wait for, though less patient ones need not.
    pub(crate) fn pause_for(&self, task: &History) -> Option<Duration> {
        let start = self.pace.next_start().max(self.now);
        // A client that this one starves makes its last probes after a whole patience.
        let has_little_room = self.pace.has_little_room(start, task.patience().saturating_mul(2));
        self.pauses.end_for(task, start, has_little_room).filter(|_| !self.is_down())
    }

    pub(crate) fn started(&mut self, task: &mut History, least_patience: Duration) {
        self.patience = least_patience.min(task.patience());
        let attempt = self.traffic.started();
        task.started(attempt, self.now);
        if task.is_evidence() {
            self.tolerance.started(attempt);
        }
        if self.is_down() {
            self.breaker.probe_started(self.now, task, self.patience);
        } else {
            self.pace.started(self.now, self.traffic.running());
        }
    }

    /// Call it once for each attempt. `answered` or `refused` follows, if the server said anything.
    pub(crate) fn ended(&mut self, task: &History) {
        self.traffic.ended(task.attempt());
    }

    pub(crate) fn answered(&mut self, task: &History) {
        let (now, attempt) = (self.now, task.attempt());
        self.traffic.answered(now, now - task.began(), self.pace.size());
        self.pace.follow_latency(self.traffic.latency());
        self.quota.answered(self.pace.interval());
        if task.is_evidence() {
            self.tolerance.answered(attempt);
        }
        if !self.is_down() {
            self.pace.answered(now, task, &self.traffic);
            self.pauses.answered(now, task);
            // A task that gets through after so many refusals was costly, and the quota too tight.
            if task.was_starved_after(self.pace.last_cut()) && !self.pace.is_sampling() {
                self.cut(LEAST_CUT, Duration::ZERO);
            }
        }
        if let Some(length) = self.breaker.answered(now, task) {
            self.tolerance.reset();
            self.quota.outage_ended(length);
            // The outage was no time without a refusal, even if a delay kept all attempts away.
            self.pace.refused(now);
        }
        self.served_a_refused_task |= task.refusals() > 0;
        let interval = self.pace.used_interval(self.traffic.latency());
        if let Some((factor, period)) = self.quota.judge_outage(task.refusals() > 0, interval) {
            self.cut(factor, period);
        }
    }

    fn cut(&mut self, factor: f64, shortest_round: Duration) {
        self.tolerance.reset();
        let is_impatient = self.patience < history::PATIENT;
        self.pace.cut(self.now, factor, shortest_round, &self.traffic, is_impatient);
    }

    /// Whether the circuit is open, so that only probes start.
    pub(crate) fn is_down(&self) -> bool {
        self.breaker.is_open()
    }

    /// Whether a probe was refused after the outage had lasted for `patience`.
    pub(crate) fn has_outlasted(&self, patience: Duration) -> bool {
        self.breaker.has_outlasted(patience)
    }

    /// When `patience` runs out, in an outage.
    pub(crate) fn end_of(&self, patience: Duration) -> Duration {
        self.breaker.end_of(patience)
    }

    /// When the present refusals will be forgotten if nobody comes, if there are any.
    pub(crate) fn forgets_at(&self) -> Option<Duration> {
        self.breaker.forgets_at(self.patience)
    }

    /// Whether it has met a refusal, and may still hold an attempt back for that.
    pub(crate) fn is_pacing(&self) -> bool {
        self.pace.is_on()
    }

    /// How many attempts may run.
    #[cfg(any(feature = "std", feature = "tracing"))]
    pub(crate) fn window(&self) -> usize {
        self.pace.window()
    }

    pub(crate) fn running(&self) -> usize {
        self.traffic.running()
    }

    pub(crate) fn latest_is_running(&self) -> bool {
        self.traffic.latest_is_running()
    }

    /// Ends the outage and the server's delay.
    pub(crate) fn resume(&mut self) {
        self.breaker = Breaker::default();
        self.tolerance.reset();
    }

    /// How far apart attempts start.
    #[cfg(feature = "tracing")]
    pub(crate) fn interval(&self) -> Duration {
        seconds(self.pace.interval())
    }

    pub(crate) fn latency(&self) -> Duration {
        seconds(self.traffic.latency())
    }
}

/// What only a throttle asks.
#[cfg(feature = "std")]
impl Limiter {
    /// When the server's delay ends. It may be in the past.
    pub(crate) fn delay_ends(&self) -> Duration {
        self.breaker.delay_ends()
    }

    /// Whether `task` waits for a first attempt of some task to be refused, though its patience is over.
    /// Until then the outage may only be that of a few tasks that are always refused.
    pub(crate) fn awaits_a_newcomer(&self, task: &History) -> bool {
        task.is_patient() && task.refusals() == 0 && !self.breaker.has_refused_a_newcomer()
    }

    /// How long there have been refusals and no answer.
    pub(crate) fn refused_for(&self) -> Option<Duration> {
        self.breaker.refusing_since().map(|since| self.now - since)
    }

    /// Leaves this much time out of the outage, since no probe may be made in it.
    pub(crate) fn extend_patience(&mut self, time: Duration) {
        self.breaker.leave_out(time);
    }
}

/// Saturates, and makes what is negative zero.
fn seconds(seconds: f64) -> Duration {
    Duration::from_nanos((seconds * 1e9) as u64)
}

/// To three decimal places, since `f64::sqrt` needs `std`.
fn square_root(value: f64) -> f64 {
    ((value * 1e6) as u64).isqrt() as f64 / 1e3
}
