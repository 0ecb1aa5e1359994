//! `wait_out` for one key: a [`Pace`], and what a batch adds to it. That is a [`Stopwatch`] to tell
//! it the time, the [`Line`] of refused tasks, the [`Countdown`] of the patience, and the pauses.

mod line;
mod patience;
mod stopwatch;
#[cfg(test)]
mod tests;

pub(super) use line::Record;
pub(crate) use stopwatch::Wait;

use super::Sleeps;
use crate::pace::{FIRST_WIDTH, GRAIN, History, Pace, in_grains};
use core::mem;
use core::time::Duration;
use line::Line;
use patience::{Countdown, Phase};
use stopwatch::Stopwatch;

/// Probes are at most this part of the patience apart, and a pause is as long. A larger part costs
/// time in pauses. A smaller one costs probes, which can keep a server shut.
const PROBES_IN_A_PATIENCE: u32 = 24;
/// However great the patience: requests in an outage, against noticing its end.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// A tick is this part of the latency, or of a longer silence: precision, against sleeps.
const TICKS_IN_A_LATENCY: u32 = 4;

/// Who may start.
pub(super) enum Turn {
    /// A new task, or an ordinary retry.
    Other,
    Refused(usize),
}

/// It is a trait object, so that only a program that calls `wait_out` links the pace.
pub(super) trait WaitsOut: Send + Sync {
    /// Who may start now. `other_waits` says that a task that isn't refused is ready to.
    fn next(&self, other_waits: bool) -> Option<Turn>;

    fn started(&mut self, record: &mut Record, timer: &mut dyn Sleeps);

    fn answered(&mut self, record: &mut Record, timer: &mut dyn Sleeps);

    /// Gives whether the task now waits in line. If not, it settles.
    fn refused(
        &mut self,
        task: usize,
        record: &mut Record,
        delay: Duration,
        timer: &mut dyn Sleeps,
    ) -> bool;

    /// A task in line has ended for another reason.
    fn withdraw(&mut self, record: &Record, timer: &mut dyn Sleeps);

    /// A task in line that must now settle with its refusal.
    fn pop_given_up(&mut self) -> Option<usize>;

    fn sleep_ended(&mut self, wait: Wait, timer: &mut dyn Sleeps);

    /// Whether the key's next task must know that patience ran out, or must wait for a delay or a probe.
    fn must_be_remembered(&self) -> bool;

    fn cancel_sleeps(&mut self, timer: &mut dyn Sleeps);
}

pub(super) struct Busy {
    pace: Pace,
    watch: Stopwatch,
    line: Line,
    countdown: Countdown,
    /// Probes take turns between refused tasks and others, since either kind may be always refused.
    probes_from_line: bool,
    pause_is_due: bool,
    /// When an attempt last ended, or started with none running.
    silent_since: Duration,
    #[cfg(feature = "tracing")]
    reported: (Duration, usize, bool),
}

impl WaitsOut for Busy {
    fn next(&self, other_waits: bool) -> Option<Turn> {
        if self.watch.runs(Wait::Rest) || self.countdown.phase == Phase::Silent {
            return None;
        }
        let refused = self.line.first().filter(|(_, record)| match self.pace.is_holding() {
            true => self.probes_from_line || !other_waits,
            false if other_waits => self.has_turn(record),
            false => self.pace.has_news_for(&record.history) || self.pace.is_quiet(self.watch.now),
        });
        let (turn, history) = match refused {
            Some(&(task, record)) => (Turn::Refused(task), record.history),
            None => (other_waits.then_some(Turn::Other)?, History::default()),
        };
        (self.pace.next_start(&history) <= self.watch.now).then_some(turn)
    }

    fn started(&mut self, record: &mut Record, timer: &mut dyn Sleeps) {
        self.probes_from_line = !self.line.leave(record) && self.pace.is_holding();
        if self.pace.running() == 0 {
            self.silent_since = self.watch.now;
        }
        self.pace.started(self.watch.now, &mut record.history);
        self.follow_pace(timer);
    }

    fn answered(&mut self, record: &mut Record, timer: &mut dyn Sleeps) {
        self.silent_since = self.watch.now;
        if self.countdown.phase == Phase::GivenUp {
            self.pace.forget_outage();
        }
        self.pace.answered(self.watch.now, &mut record.history);
        if self.pace.is_holding() {
            self.enter(Phase::Waiting, timer);
        } else if mem::replace(&mut self.countdown.phase, Phase::Answered) != Phase::Answered {
            // However idle the batch is, the pace learns when its refusals have become old.
            self.watch.begin(Wait::Patience, self.pace.memory().max(GRAIN), timer);
        }
        self.pause_if_due(timer);
        self.follow_pace(timer);
    }

    fn refused(
        &mut self,
        task: usize,
        record: &mut Record,
        delay: Duration,
        timer: &mut dyn Sleeps,
    ) -> bool {
        self.silent_since = self.watch.now;
        let was_holding = self.pace.is_holding();
        let may_go_on = self.pace.refused(self.watch.now, &mut record.history, delay);
        if self.pace.is_holding() && !was_holding {
            // The pace has dropped the gap, and so its sleep must go.
            self.watch.cancel(Wait::Rest, timer);
        }
        match self.countdown.phase {
            Phase::Answered if may_go_on || self.pace.is_holding() => {
                self.enter(Phase::Waiting, timer)
            }
            Phase::LastAttempt { after } if record.history.serial() <= after => {}
            Phase::LastAttempt { .. } | Phase::GivenUp => self.enter(Phase::GivenUp, timer),
            _ => {}
        }
        if !delay.is_zero() && !self.countdown.has_run_out() {
            // A sleep of its own keeps it exact, whatever the stopwatch says.
            self.watch.begin(Wait::Rest, delay, timer);
        }
        let waits = may_go_on && self.countdown.phase != Phase::GivenUp;
        if waits {
            self.line.join(task, record, self.pace.starts());
        }
        self.follow_pace(timer);
        waits
    }

    fn withdraw(&mut self, record: &Record, timer: &mut dyn Sleeps) {
        self.line.leave(record);
        self.follow_pace(timer);
    }

    fn pop_given_up(&mut self) -> Option<usize> {
        if self.countdown.phase == Phase::GivenUp { self.line.pop() } else { None }
    }

    fn sleep_ended(&mut self, wait: Wait, timer: &mut dyn Sleeps) {
        self.watch.ended(wait);
        let is_idle = self.pace.running() == 0 && self.line.first().is_none();
        match wait {
            Wait::Patience if self.countdown.has_run_out() && is_idle => {
                self.countdown.phase = Phase::Answered;
                self.pace.forget_outage();
            }
            Wait::Patience => self.enter(self.countdown.next_phase(self.pace.starts()), timer),
            Wait::Run => self.pause_is_due = true,
            Wait::Tick | Wait::Rest => {}
        }
        self.follow_pace(timer);
    }

    fn must_be_remembered(&self) -> bool {
        self.countdown.has_run_out() || self.pace.is_holding() && self.watch.runs(Wait::Rest)
    }

    fn cancel_sleeps(&mut self, timer: &mut dyn Sleeps) {
        for wait in [Wait::Tick, Wait::Patience, Wait::Run, Wait::Rest] {
            self.watch.cancel(wait, timer);
        }
    }
}

impl Busy {
    pub(super) fn new(patience: Duration, key: usize) -> Self {
        let pace = Pace::cautious(longest_wait(patience));
        Self {
            #[cfg(feature = "tracing")]
            reported: pace.state(),
            pace,
            watch: Stopwatch::new(key),
            line: Line::default(),
            countdown: Countdown { patience, phase: Phase::Answered },
            probes_from_line: false,
            pause_is_due: false,
            silent_since: Duration::ZERO,
        }
    }

    /// Begins the phase afresh, or the first after it that takes any time.
    fn enter(&mut self, phase: Phase, timer: &mut dyn Sleeps) {
        self.countdown.phase = phase;
        match self.countdown.length() {
            None => self.watch.cancel(Wait::Patience, timer),
            Some(Duration::ZERO) => {
                self.enter(self.countdown.next_phase(self.pace.starts()), timer)
            }
            Some(length) => self.watch.begin(Wait::Patience, length, timer),
        }
    }

    /// Whether this refused task goes before the others.
    fn has_turn(&self, record: &Record) -> bool {
        record.turn <= self.pace.starts() && self.pace.has_news_for(&record.history)
    }

    /// A batch at a limit pauses twice in each patience, for as long as a probe may wait. So another
    /// batch gets an answer in time, however little room the server has.
    fn pause_if_due(&mut self, timer: &mut dyn Sleeps) {
        let now = self.watch.now;
        if mem::take(&mut self.pause_is_due) && self.pace.is_at_a_limit(now) {
            let wait = longest_wait(self.countdown.patience);
            self.pace.rest(now, in_grains(wait + self.pace.latency().min(wait)));
        }
        // The run counts from before the limit is found, since another batch may be waiting already.
        if !self.watch.runs(Wait::Run) && self.pace.remembers_a_refusal(now) {
            self.watch.begin(Wait::Run, (self.pace.memory() / 2).max(GRAIN), timer);
        }
    }

    /// Begins the sleeps that the pace now needs.
    fn follow_pace(&mut self, timer: &mut dyn Sleeps) {
        if self.countdown.has_run_out() {
            self.pace.hurry();
            self.watch.cancel(Wait::Rest, timer);
        }
        let first = self.line.first().filter(|(_, record)| self.has_turn(record));
        let history = first.map_or_else(History::default, |(_, record)| record.history);
        self.watch.rest_until(self.pace.rests_until(&history), timer);
        if !self.watch.runs(Wait::Tick) && self.needs_ticks() {
            let now = self.watch.now;
            let tick = self.pace.latency().max(now - self.silent_since) / TICKS_IN_A_LATENCY;
            let until_start = self.pace.next_start(&history).saturating_sub(now);
            // The width may be due to double, or its attempts to be written off.
            let is_full = !until_start.is_zero() && !self.watch.runs(Wait::Rest);
            let tick = if is_full { tick.min(until_start) } else { tick };
            self.watch.begin(Wait::Tick, in_grains(tick).max(GRAIN), timer);
        }
        #[cfg(feature = "tracing")]
        if self.reported != self.pace.state() {
            self.reported = self.pace.state();
            let (gap, at_once, held) = self.reported;
            tracing::debug!(target: "futures_settle", ?gap, at_once, held, "pace changed");
        }
    }

    /// A few calls to a healthy server aren't timed, since the pace can't hold them back.
    fn needs_ticks(&self) -> bool {
        let fewest_running = if self.pace.has_met_a_refusal() { 1 } else { FIRST_WIDTH };
        self.pace.running() >= fewest_running
            || self.line.first().is_some() && !self.pace.is_holding()
    }
}

fn longest_wait(patience: Duration) -> Duration {
    (patience / PROBES_IN_A_PATIENCE).min(LONGEST_WAIT)
}
