//! The pace of `wait_out`: who may start, given the refusals and answers so far.

mod held;
mod sleeps;
mod speed;
mod stopwatch;

use core::time::Duration;
use held::Held;
pub(crate) use sleeps::Wait;
use sleeps::{GRAIN, Sleeps};
use speed::Speed;
use stopwatch::Stopwatch;

/// A task settles when it has been refused this often, with answers in between.
const MOST_STRIKES: u8 = 12;

/// What the pace remembers of one task.
#[derive(Clone, Copy, Default)]
pub(crate) struct History {
    /// Which of all the starts its latest attempt was, from 1.
    serial: u64,
    /// The stopwatch's time at that start.
    began: f64,
    /// Its place among the held tasks at its latest refusal, or 0.
    due: u64,
    answers: u64,
    /// Its refusals, counting those with no answer in between as one.
    strikes: u8,
    refusals: u8,
}

/// Who may start.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Turn {
    /// A new task, or an ordinary retry.
    Other,
    Refused(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// Attempts start at the pace.
    Open,
    /// Only probes start.
    Hold,
    /// Patience has run out, and the next probe decides.
    LastAttempt,
    /// That was refused too, so every refusal is final.
    GivenUp,
}

pub(crate) struct Pace {
    patience: Duration,
    phase: Phase,
    speed: Speed,
    stopwatch: Stopwatch,
    sleeps: Sleeps,
    held: Held,
    starts: u64,
    others: u64,
    doubt_until: u64,
    answers: u64,
    /// Running attempts, apart from those that are taken to hang.
    running: usize,
    /// Attempts up to this serial are taken to hang.
    hung_through: u64,
    /// Gaps that have yet to be slept.
    owed: Duration,
    /// Refusals in a row.
    streak: usize,
    last_refused: u128,
    answered_since_refusal: bool,
    /// The serial of the probe that is running.
    probe: Option<u64>,
    /// Probes are the attempts after this serial.
    held_at: u64,
    /// How long probes have been waited for, since the last answer outside a hold.
    waited: Duration,
    last_probe_was_new: bool,
}

impl Pace {
    pub(crate) fn new(patience: Duration) -> Self {
        Pace {
            patience,
            phase: Phase::Open,
            speed: Speed::new(),
            stopwatch: Stopwatch::default(),
            sleeps: Sleeps::default(),
            held: Held::default(),
            starts: 0,
            others: 0,
            doubt_until: 0,
            answers: 0,
            running: 0,
            hung_through: 0,
            owed: Duration::ZERO,
            streak: 0,
            last_refused: 0,
            answered_since_refusal: true,
            probe: None,
            held_at: 0,
            waited: Duration::ZERO,
            last_probe_was_new: false,
        }
    }

    /// Who may start now. `other_waits` says that a task that isn't refused is ready to.
    pub(crate) fn next(&self, other_waits: bool) -> Option<Turn> {
        let other = other_waits.then_some(Turn::Other);
        let first = self.held.first().map(|entry| Turn::Refused(entry.task));
        if self.phase == Phase::Open {
            if self.sleeps.runs(Wait::Gap) || self.running >= self.speed.at_once() {
                return None;
            }
            return match self.held.first() {
                Some(e) if e.history.answers == self.answers && self.sleeps.runs(Wait::Probe) => {
                    other
                }
                Some(e) if e.history.due > self.others || e.history.answers == self.answers => {
                    other.or(first)
                }
                _ => first.or(other),
            };
        }
        if self.probe.is_some() || self.sleeps.runs(Wait::Probe) || self.is_delayed() {
            return None;
        }
        if self.last_probe_was_new { first.or(other) } else { other.or(first) }
    }

    /// The task that `next` allowed has started.
    pub(crate) fn started(&mut self, _task: usize, history: &mut History) {
        let was_held = self.held.remove(history);
        self.starts += 1;
        self.last_refused <<= 1;
        self.others += u64::from(!was_held);
        self.running += 1;
        (history.serial, history.began) = (self.starts, self.stopwatch.now());
        self.stopwatch.break_silence();
        if self.phase == Phase::Open {
            self.speed.started(self.starts, self.running);
            if was_held && history.answers == self.answers {
                self.wait_to_probe();
            }
        } else {
            self.probe = Some(self.starts);
            self.last_probe_was_new = !was_held;
        }
        if matches!(self.phase, Phase::Open | Phase::Hold) {
            self.leave_gap();
        }
        self.keep_ticking();
    }

    /// The task's attempt ended with anything but a refusal.
    pub(crate) fn answered(&mut self, history: &mut History) {
        if self.attempt_ended(history) {
            self.stopwatch.record(history.began, self.speed.at_once());
        }
        self.answers += 1;
        if history.strikes > 1 {
            self.doubt_until = self.answers + 32.0 as u64;
        }
        self.answered_since_refusal = true;
        let (now, latency) = (self.stopwatch.now(), self.stopwatch.latency());
        self.speed.answered(history.serial, self.phase == Phase::Open, now, latency);
        if self.phase == Phase::Hold {
            if history.serial <= self.held_at || self.is_delayed() {
                return self.begin_patience();
            }
            self.speed.reopened(self.waited.as_secs_f64(), now, latency);
            if self.speed.gap() > latency {
                self.leave_gap();
            }
        }
        if self.phase != Phase::Open {
            self.streak = 0;
        }
        (self.phase, self.probe, self.waited, self.last_probe_was_new) =
            (Phase::Open, None, Duration::ZERO, false);
        self.sleeps.cancel(Wait::Probe);
        self.sleeps.cancel(Wait::Patience);
    }

    /// The task's attempt was refused. Gives whether the pace now holds the task; if not, it settles.
    pub(crate) fn refused(&mut self, task: usize, history: &mut History, delay: Duration) -> bool {
        let was_probe = self.probe == Some(history.serial);
        self.attempt_ended(history);
        if history.strikes == 0
            || history.answers < self.answers && self.phase == Phase::Open && !self.speed.troubled()
        {
            history.strikes = history.strikes.saturating_add(1);
        }
        match self.phase {
            Phase::Open => {
                let mut run = 1;
                if history.strikes <= 2.0 as u8 || self.answers < self.doubt_until {
                    self.streak = if !self.answered_since_refusal { self.streak + 1 } else { 1 };
                    let age = self.starts - history.serial;
                    if age < 128 {
                        self.last_refused |= 1 << age;
                        run = ((self.last_refused >> age).trailing_ones()
                            + (self.last_refused << (127 - age)).leading_ones()
                            - 1) as usize;
                    }
                    self.answered_since_refusal = false;
                    let fast =
                        self.stopwatch.now() - history.began < self.stopwatch.latency() / 2.0;
                    self.speed.refused(
                        history.serial,
                        run <= 1,
                        if fast { self.running } else { 0 },
                        self.stopwatch.now(),
                        self.stopwatch.latency(),
                    );
                } else {
                    self.speed.excused();
                }
                if !delay.is_zero()
                    || self.streak.max(run)
                        >= 4 + self.speed.at_once() / 8 + (self.speed.noise() * 16.0) as usize
                {
                    (self.phase, self.held_at) = (Phase::Hold, self.starts);
                }
            }
            Phase::LastAttempt if was_probe => self.phase = Phase::GivenUp,
            _ => {}
        }
        let keeps = self.phase != Phase::GivenUp
            && history.strikes < MOST_STRIKES << u8::from(self.answers < self.doubt_until);
        if keeps {
            (history.answers, history.due) =
                (self.answers, self.others + u64::from(history.refusals) % 4.0 as u64);
            history.refusals = history.refusals.wrapping_add(1);
            self.held.insert(task, history);
        }
        if self.phase == Phase::Hold || self.phase == Phase::Open && keeps {
            self.heed(delay);
            if !self.sleeps.runs(Wait::Probe) && self.probe.is_none() {
                self.wait_to_probe();
            }
            if !self.sleeps.runs(Wait::Patience) {
                self.begin_patience();
            }
        }
        keeps
    }

    /// A task that the pace holds has ended for another reason.
    pub(crate) fn withdraw(&mut self, _task: usize, history: &History) {
        self.held.remove(history);
    }

    /// A held task that must now settle with its refusal.
    pub(crate) fn pop_given_up(&mut self) -> Option<usize> {
        if self.phase == Phase::GivenUp { self.held.pop() } else { None }
    }

    pub(crate) fn wait_ended(&mut self, wait: Wait) {
        let length = self.sleeps.ended(wait);
        match wait {
            Wait::Tick => self.tick(length),
            Wait::Patience => self.lose_patience(),
            Wait::Gap | Wait::Probe | Wait::Delay | Wait::LaterDelay => {}
        }
    }

    /// A sleep to begin in place of any of its kind, or with `None` to drop.
    pub(crate) fn pop_sleep(&mut self) -> Option<(Wait, Option<Duration>)> {
        self.sleeps.pop_change()
    }

    /// The gap between starts, how many attempts may run, and whether all starts are held.
    #[cfg(any(feature = "tracing", test))]
    pub(crate) fn state(&self) -> (Duration, usize, bool) {
        (duration(self.speed.gap()), self.speed.at_once(), self.phase != Phase::Open)
    }

    /// Gives whether the attempt still counted as running.
    fn attempt_ended(&mut self, history: &History) -> bool {
        self.probe.take_if(|serial| *serial == history.serial);
        self.stopwatch.break_silence();
        let counted = history.serial > self.hung_through;
        self.running -= usize::from(counted);
        counted
    }

    fn leave_gap(&mut self) {
        self.owed += duration(self.speed.gap());
        let sleep = whole_grains(self.owed);
        self.owed -= sleep;
        self.sleeps.begin(Wait::Gap, sleep);
    }

    fn keep_ticking(&mut self) {
        if self.running > 0 && !self.sleeps.runs(Wait::Tick) {
            self.sleeps
                .begin(Wait::Tick, whole_grains(duration(self.stopwatch.next_tick())).max(GRAIN));
        }
    }

    fn tick(&mut self, length: Duration) {
        self.stopwatch.advance(length.as_secs_f64());
        if !self.sleeps.runs(Wait::Gap) {
            self.owed = Duration::ZERO;
        }
        if self.stopwatch.silence() > (8.0 * self.stopwatch.latency()).max(10.0) {
            (self.hung_through, self.running, self.probe) = (self.starts, 0, None);
        }
        self.keep_ticking();
    }

    fn wait_to_probe(&mut self) {
        let wait = duration(
            (self.speed.gap() * 1.0)
                .max(self.stopwatch.latency() * 0.25)
                .max(0.01)
                .max(self.waited.as_secs_f64() * 0.3),
        );
        let wait = wait.min(self.patience / 32.0 as u32).max(GRAIN);
        self.waited = self.waited.saturating_add(wait.max(self.sleeps.length(Wait::Delay)));
        self.sleeps.begin(Wait::Probe, wait);
    }

    fn is_delayed(&self) -> bool {
        self.sleeps.runs(Wait::Delay) || self.sleeps.runs(Wait::LaterDelay)
    }

    fn heed(&mut self, delay: Duration) {
        if delay >= self.sleeps.length(Wait::Delay) {
            self.sleeps.begin(Wait::Delay, delay);
        } else if !delay.is_zero() {
            self.sleeps.begin(Wait::LaterDelay, delay.max(self.sleeps.length(Wait::LaterDelay)));
        }
    }

    fn begin_patience(&mut self) {
        match self.patience {
            Duration::ZERO => self.lose_patience(),
            Duration::MAX => {}
            patience => self.sleeps.begin(Wait::Patience, patience),
        }
    }

    fn lose_patience(&mut self) {
        (self.phase, self.probe) = (Phase::LastAttempt, None);
        for wait in [Wait::Probe, Wait::Delay, Wait::LaterDelay] {
            self.sleeps.cancel(wait);
        }
    }
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
}

fn whole_grains(time: Duration) -> Duration {
    time - Duration::new(0, time.subsec_nanos() % GRAIN.subsec_nanos())
}
