//! The pace of `wait_out`: a plain value that is told what happens, and says who may start.
//!
//! 1. **The pace** is a gap between starts, for limits on rate, and a width, the attempts that may
//!    run, for limits on concurrency. The latency ties the two together.
//! 2. **Raises.** Four attempts start, and each answer lets one more run. After the first cut, each
//!    round of answers raises the pace by a step that starts small and grows.
//! 3. **Cuts.** Too many refusals cut the pace by the share that was refused. If cut after cut
//!    doesn't end them, they are noise: the cuts are undone, and refusals count for less.
//! 4. **Holds.** Refusals in a row, or a delay from the server, hold all starts. Single attempts,
//!    the probes, go ever more rarely until one is answered. Only holds that recur cut the pace.
//! 5. **A refused task** goes again after an answer. A refusal amid answers is a strike. After two
//!    strikes the task is to blame and not the pace, and after about ten it settles.
//! 6. **Patience** runs from a refusal to the next answer. Then one last attempt decides for all.
//! 7. **Pauses.** A batch that has met a limit pauses twice in each patience, for as long as a
//!    probe may wait. So another batch gets an answer in time, however little room the server has.
//! 8. **Openings.** It also leaves short openings between its starts. A refusal right after one
//!    shows that another client took it, and the next ones are wide enough to give that one a turn.

mod openings;
mod sleeps;
mod speed;
mod stopwatch;
#[cfg(test)]
mod tests;

use alloc::collections::BTreeMap;
use core::time::Duration;
use openings::Openings;
pub(crate) use sleeps::Wait;
use sleeps::{GRAIN, Sleeps};
use speed::{CALM, LONGEST_GAP, ROUND, STREAK, Speed};
use stopwatch::Stopwatch;

/// A probe waits up to this share of the hold so far, which is how late an outage's end is noticed.
const PROBE_GROWTH: f64 = 0.5;
/// At least so many probes fit in the patience. With fewer, the pauses would have to be longer.
const PROBES_PER_PATIENCE: f64 = 48.0;
/// So many strikes may be bad luck. Later ones are put down to the task, and don't cut the pace.
const UNLUCKY_STRIKES: f64 = 2.0;
/// The strikes at which a task settles, unless those that get through need several too.
const MOST_STRIKES: f64 = 11.0;
/// The fewest starts between the attempts of a task with several strikes.
const SPACING: u8 = 3;

/// What the pace remembers of one task.
#[derive(Clone, Copy, Default)]
pub(crate) struct History {
    /// Which of all the starts its latest attempt was, from 1.
    serial: u64,
    /// The stopwatch's time at that start.
    began: f64,
    /// The count of answers at its latest refusal.
    answers: u64,
    /// The count of starts from which it goes before other tasks.
    turn: u64,
    strikes: u8,
}

impl History {
    /// Every other attempt gets a double gap and the place of an answer. Otherwise one task could
    /// be the one too many each time, and settle though the server is only busy.
    fn is_favored(&self) -> bool {
        self.strikes % 2 == 0
    }
}

/// Who may start.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Turn {
    /// A new task, or an ordinary retry.
    Other,
    Refused(usize),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Open,
    /// Only probes start, which are the attempts after this serial. A delay that is put down to
    /// its task is no reason to cut.
    Hold { after: u64, may_cut: bool },
    /// Patience has run out, and the attempt after this serial decides.
    LastAttempt { after: u64 },
    /// That was refused too, so every refusal is final until something is answered.
    GivenUp,
}

#[derive(Default)]
pub(crate) struct Pace {
    patience: Duration,
    phase: Phase,
    speed: Speed,
    stopwatch: Stopwatch,
    sleeps: Sleeps,
    openings: Openings,
    /// The refused tasks, by turn and serial.
    held: BTreeMap<(u64, u64), (usize, History)>,
    starts: u64,
    answers: u64,
    answered_since_start: bool,
    /// The average strikes of the latest tasks that got through.
    usual_strikes: f64,
    /// The serial of the latest refusal, and the count of answers then.
    last_refused: (u64, u64),
    /// Running attempts, apart from those up to `hung_through`, which are taken to hang.
    running: usize,
    hung_through: u64,
    /// The serial of the probe that is running.
    probe: Option<u64>,
    /// Probes take turns between held tasks and others, since either kind may be always refused.
    probe_held_next: bool,
    /// The seconds spent waiting for probes and delays since the last answer.
    waited: f64,
}

/// What a pace is told and asked. It is a trait object, so that only a program that calls
/// `wait_out` links the algorithm and its floating point.
pub(crate) trait AnyPace: Send + Sync {
    /// Who may start now. `other_waits` says that a task that isn't refused is ready to.
    fn next(&self, other_waits: bool) -> Option<Turn>;

    /// The task that `next` allowed has started.
    fn started(&mut self, history: &mut History);

    /// The task's attempt ended with anything but a refusal.
    fn answered(&mut self, history: &mut History);

    /// The task's attempt was refused. Gives whether the pace now holds it; if not, it settles.
    fn refused(&mut self, task: usize, history: &mut History, delay: Duration) -> bool;

    /// A task that the pace holds has ended for another reason.
    fn withdraw(&mut self, history: &History);

    /// A held task that must now settle with its refusal.
    fn pop_given_up(&mut self) -> Option<usize>;

    fn wait_ended(&mut self, wait: Wait);

    /// A sleep to begin in place of any of its kind, or with `None` to drop.
    fn pop_sleep(&mut self) -> Option<(Wait, Option<Duration>)>;

    /// The gap between starts, how many attempts may run, and whether all starts are held.
    #[cfg(any(feature = "tracing", test))]
    fn state(&self) -> (Duration, usize, bool);
}

impl AnyPace for Pace {
    fn next(&self, other_waits: bool) -> Option<Turn> {
        let is_full = self.running >= self.speed.at_once();
        let blocked = match self.phase {
            Phase::Open => is_full || self.sleeps.any_runs(&[Wait::Gap, Wait::Pause]),
            _ => self.probe.is_some() || self.sleeps.runs(Wait::Probe) || self.sleeps.delays(),
        };
        let other = (other_waits && !blocked).then_some(Turn::Other);
        let Some(&(task, history)) = self.held.values().next().filter(|_| !blocked) else {
            return other;
        };
        let has_news = self.answers > history.answers;
        let has_room = !history.is_favored() || self.answered_since_start;
        let is_quiet = self.running == 0 || self.stopwatch.answers_are_late();
        let goes = match self.phase {
            Phase::Open if other_waits => has_news && history.turn <= self.starts,
            Phase::Open => (has_news && has_room) || (is_quiet && !self.sleeps.runs(Wait::Probe)),
            _ => self.probe_held_next || !other_waits,
        };
        if goes { Some(Turn::Refused(task)) } else { other }
    }

    fn started(&mut self, history: &mut History) {
        let was_held = self.held.remove(&(history.turn, history.serial)).is_some();
        self.starts += 1;
        self.running += 1;
        self.answered_since_start = false;
        (history.serial, history.began) = (self.starts, self.stopwatch.mark());
        self.speed.started(self.starts, self.running);
        if self.phase != Phase::Open {
            (self.probe, self.probe_held_next) = (Some(self.starts), !was_held);
        } else if was_held && self.answers == history.answers {
            self.wait_to_probe();
        }
        if self.speed.was_cut() && !self.sleeps.runs(Wait::Run) {
            self.sleeps.begin_seconds(Wait::Run, self.longest_wait() * PROBES_PER_PATIENCE / 2.0);
        }
        let first = self.held.values().next();
        let favors = first.is_some_and(|(_, held)| held.is_favored() && held.turn <= self.starts);
        let gap = if favors { 2.0 * self.speed.gap } else { self.speed.gap };
        let opening = self.opening();
        self.sleeps.leave_gap(gap + opening);
        self.keep_ticking();
    }

    fn answered(&mut self, history: &mut History) {
        self.attempt_ended(history);
        self.answers += 1;
        self.answered_since_start = true;
        let latency = self.stopwatch.answered(history.began, self.answers, self.speed.at_once());
        let surprise = f64::from(history.strikes) - self.usual_strikes;
        self.usual_strikes += surprise / self.answers.min(CALM) as f64;
        // An ordinary retry begins afresh.
        history.strikes = 0;
        self.speed.answered(history.serial, self.phase == Phase::Open, latency);
        if let Phase::Hold { after, may_cut } = self.phase {
            if history.serial <= after || self.sleeps.delays() {
                return self.begin_patience();
            }
            if may_cut {
                self.speed.hold_ended(self.waited, latency);
            }
            if self.speed.gap > latency {
                // The gap after the probe was at the pace from before the cut.
                self.sleeps.leave_gap(self.speed.gap);
            }
        }
        (self.phase, self.waited) = (Phase::Open, 0.0);
        self.end_probes(&[Wait::Probe, Wait::Patience]);
    }

    fn refused(&mut self, task: usize, history: &mut History, delay: Duration) -> bool {
        self.attempt_ended(history);
        self.stopwatch.refused(history.began);
        let is_open = self.phase == Phase::Open;
        // Bad luck is rare until most tasks need a second attempt, and then soon common.
        let leeway = 1.0 + 2.0 * self.usual_strikes * self.usual_strikes;
        let has_news = self.answers > core::mem::replace(&mut history.answers, self.answers);
        let blames_pace = !has_news || f64::from(history.strikes) + 1.0 <= UNLUCKY_STRIKES * leeway;
        if blames_pace && self.speed.is_borne() {
            self.openings.refused(history.serial);
        }
        let last = core::mem::replace(&mut self.last_refused, (history.serial, self.answers));
        // Quick refusals arrive among earlier attempts' answers, and slow ones in any order.
        let in_a_row = history.serial == last.0 + 1 || self.answers == last.1;
        self.speed.streak = if in_a_row { self.speed.streak } else { 0.0 } + f64::from(blames_pace);
        let is_strike = history.strikes == 0 || is_open && has_news && self.speed.streak < STREAK;
        history.strikes = history.strikes.saturating_add(is_strike.into());
        if is_open {
            self.speed.refused(history.serial, blames_pace, self.stopwatch.latency);
            // At so slow a pace, only probes are sure to meet another batch's pause.
            let is_slow = self.speed.gap > self.longest_wait();
            if self.speed.all_are_refused() || is_slow || !delay.is_zero() {
                let may_cut = blames_pace || delay.is_zero();
                self.phase = Phase::Hold { after: self.starts, may_cut };
            }
        } else if matches!(self.phase, Phase::LastAttempt { after } if history.serial > after) {
            self.phase = Phase::GivenUp;
        }

        let holds_task =
            self.phase != Phase::GivenUp && f64::from(history.strikes) < MOST_STRIKES * leeway;
        if holds_task {
            self.hold_task(task, history);
        }
        if matches!(self.phase, Phase::Hold { .. }) || (self.phase == Phase::Open && holds_task) {
            if !self.sleeps.runs(Wait::Probe) && self.probe.is_none() {
                self.wait_to_probe();
            }
            self.waited += self.sleeps.heed(delay).as_secs_f64();
            if !self.sleeps.runs(Wait::Patience) {
                self.begin_patience();
            }
        }
        holds_task
    }

    fn withdraw(&mut self, history: &History) {
        self.held.remove(&(history.turn, history.serial));
    }

    fn pop_given_up(&mut self) -> Option<usize> {
        Some(self.held.first_entry().filter(|_| self.phase == Phase::GivenUp)?.remove().0)
    }

    fn wait_ended(&mut self, wait: Wait) {
        let length = self.sleeps.ended(wait);
        self.speed.gap_just_ended = wait == Wait::Gap;
        match wait {
            Wait::Tick => {
                // Attempts that hang may be waiting for a task that the pace keeps from starting.
                if self.stopwatch.all_hang_after(length.as_secs_f64()) {
                    (self.hung_through, self.running, self.probe) = (self.starts, 0, None);
                }
                self.keep_ticking();
            }
            Wait::Run => {
                let until_room = self.stopwatch.latency.min(self.longest_wait());
                self.sleeps.begin_seconds(Wait::Pause, until_room + self.longest_wait());
            }
            Wait::Patience => self.lose_patience(),
            _ => {}
        }
    }

    fn pop_sleep(&mut self) -> Option<(Wait, Option<Duration>)> {
        self.sleeps.pop_change()
    }

    #[cfg(any(feature = "tracing", test))]
    fn state(&self) -> (Duration, usize, bool) {
        (sleeps::duration(self.speed.gap), self.speed.at_once(), self.phase != Phase::Open)
    }
}

impl Pace {
    pub(crate) fn new(patience: Duration) -> Self {
        Pace { patience, speed: Speed::new(), ..Pace::default() }
    }

    fn attempt_ended(&mut self, history: &History) {
        self.speed.gap_just_ended = false;
        self.probe.take_if(|serial| *serial == history.serial);
        self.running -= usize::from(history.serial > self.hung_through);
    }

    /// Tasks with several strikes go apart, so that the others' refusals still show a limit, and at
    /// uneven steps, so that a server that refuses every third request can't pick on one.
    fn hold_task(&mut self, task: usize, history: &mut History) {
        let last = self.held.keys().next_back().map_or(0, |&(turn, _)| turn);
        let last = last.clamp(self.starts, self.starts + ROUND as u64);
        let step = u64::from(SPACING + history.strikes % SPACING);
        history.turn = if history.strikes > 1 { last + step } else { self.starts };
        self.held.insert((history.turn, history.serial), (task, *history));
    }

    /// The seconds to leave free after the latest start, beyond its gap.
    fn opening(&mut self) -> f64 {
        self.openings.started(self.starts, self.running >= self.speed.at_once().max(2));
        if !self.speed.is_at_a_limit() || self.phase != Phase::Open {
            return 0.0;
        }
        self.openings
            .after(self.starts, &self.speed, self.stopwatch.latency)
            .min(self.longest_wait())
    }

    fn keep_ticking(&mut self) {
        if self.running > 0 && !self.sleeps.runs(Wait::Tick) {
            self.sleeps.begin_seconds(Wait::Tick, self.stopwatch.next_tick());
        }
    }

    fn longest_wait(&self) -> f64 {
        (self.patience.as_secs_f64() / PROBES_PER_PATIENCE).min(LONGEST_GAP)
    }

    fn wait_to_probe(&mut self) {
        let wait = self.speed.gap.max(PROBE_GROWTH * self.waited).max(GRAIN);
        // It nears the longest but never settles, so it can't keep in step with another batch.
        let wait = wait * self.longest_wait() / (wait + self.longest_wait());
        self.waited += wait;
        self.sleeps.begin_seconds(Wait::Probe, wait);
    }

    fn begin_patience(&mut self) {
        match self.patience {
            Duration::ZERO => self.lose_patience(),
            Duration::MAX => {}
            patience => self.sleeps.begin(Wait::Patience, patience),
        }
    }

    fn lose_patience(&mut self) {
        self.phase = Phase::LastAttempt { after: self.starts };
        self.end_probes(&[Wait::Probe, Wait::Delay, Wait::LaterDelay]);
    }

    fn end_probes(&mut self, waits: &[Wait]) {
        (self.probe, self.probe_held_next) = (None, false);
        waits.iter().for_each(|&wait| self.sleeps.begin(wait, Duration::ZERO));
    }
}
