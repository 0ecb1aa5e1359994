//! The pace of `wait_out`: a plain value that is told of starts, answers, refusals and sleeps, and says who may start.
//!
//! 1. **The pace** is a gap between starts, for limits on rate, and a width, the number of attempts that may run, for
//!    limits on concurrency. The latency ties the two together, and they change by the same factor.
//! 2. **Raises.** Four attempts start, and each answer lets one more run. After the first cut, each round of answers
//!    raises the pace by a step that starts small and grows. A pace that holds nothing back isn't raised.
//! 3. **Cuts.** Refusals add to a debt that starts pay off. Too much debt cuts the pace to what the server accepted.
//!    If cuts only make the answers rarer, the refusals are noise: the cuts are undone, and the noise is tolerated.
//! 4. **Holds.** Several refusals in a row, or a delay from the server, hold all starts. Single attempts, the probes,
//!    go ever more rarely until one is answered. One hold is an outage, and leaves the pace as it was. Holds that recur
//!    are a quota, and move the gap toward the time for each answer, holds included.
//! 5. **A refused task** goes again after the next answer, or else after a probe's wait. A refusal with an answer since
//!    its last is a strike. From its third strike the task is to blame and not the pace, and at the twelfth it settles.
//!    But while other tasks get through after several strikes, the pace is to blame after all.
//! 6. **Patience** runs from a refusal to the next answer. When it runs out, one last attempt decides for all.
//!
//! Attempts that all stay silent for long are taken to hang, and no longer count as running: they may be waiting for a
//! task that the pace holds.

mod debt;
mod held;
mod noise;
mod sleeps;
mod speed;
mod stopwatch;
mod streak;
#[cfg(test)]
mod tests;

use core::time::Duration;
use held::Held;
use noise::CALM;
pub(crate) use sleeps::Wait;
use sleeps::{GRAIN, Sleeps};
use speed::Speed;
use stopwatch::Stopwatch;
use streak::Streak;

/// The refusals in a row that begin a hold.
const STREAK: usize = 4;
/// It takes one more for so many attempts at once, since a needless hold costs a whole round trip.
const WIDTH_PER_STREAK: usize = 8;
/// And this many more for each unit of noise, which makes streaks by chance.
const STREAK_PER_NOISE: f64 = 12.0;
/// The least wait for a probe, as a time and as a share of the latency.
const FIRST_PROBE: (f64, f64) = (0.01, 0.25);
/// A probe waits this share of the hold so far, which is how late the end of an outage may be noticed.
const PROBE_GROWTH: f64 = 0.3;
/// At least so many probes fit in the patience.
const PROBES_PER_PATIENCE: u32 = 32;
/// So many strikes may be bad luck. Later ones are put down to the task.
const UNLUCKY_STRIKES: u8 = 2;
/// The strikes at which a task settles. It takes twice as many while the pace is in doubt.
const MOST_STRIKES: u8 = 12;
/// A refused task lets 0, 1, 2 and 3 others go first, in turn. Otherwise a server that refuses every second or third
/// request could refuse the same task each time.
const PLACES: u8 = 4;

/// What the pace remembers of one task.
#[derive(Clone, Copy, Default)]
pub(crate) struct History {
    /// Which of all the starts its latest attempt was, from 1.
    serial: u64,
    /// The stopwatch's time at that start.
    began: f64,
    /// The count of answers at its latest refusal.
    answers: u64,
    /// The count of other starts at which its turn comes.
    after_others: u64,
    /// How many others it lets go first, the next time it is refused.
    place: u8,
    strikes: u8,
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
    /// Only probes start, which are the attempts after this serial.
    Hold { after: u64 },
    /// Patience has run out, and the next probe decides.
    LastAttempt,
    /// That was refused too, so every refusal is final until something is answered.
    GivenUp,
}

pub(crate) struct Pace {
    patience: Duration,
    phase: Phase,
    speed: Speed,
    streak: Streak,
    stopwatch: Stopwatch,
    sleeps: Sleeps,
    held: Held,
    starts: u64,
    /// Starts of tasks that weren't held.
    other_starts: u64,
    answers: u64,
    /// Until this count of answers no task is to blame, because one with several strikes got through.
    doubt_until: u64,
    /// Running attempts, apart from those that are taken to hang.
    running: usize,
    /// Attempts up to this serial are taken to hang.
    hung_through: u64,
    /// Gaps that don't yet add up to a sleep.
    unslept: Duration,
    /// The count of starts when a gap ended, until something else can be what lets an attempt start.
    gap_ended_at: Option<u64>,
    /// The serial of the probe that is running.
    probe: Option<u64>,
    /// Probes take turns between held tasks and others, since either kind may be always refused.
    probe_held_next: bool,
    /// The waits for probes since the server last took attempts at the pace.
    waited: Duration,
}

impl Pace {
    pub(crate) fn new(patience: Duration) -> Self {
        Pace {
            patience,
            phase: Phase::Open,
            speed: Speed::new(),
            streak: Streak::default(),
            stopwatch: Stopwatch::default(),
            sleeps: Sleeps::default(),
            held: Held::default(),
            starts: 0,
            other_starts: 0,
            answers: 0,
            doubt_until: 0,
            running: 0,
            hung_through: 0,
            unslept: Duration::ZERO,
            gap_ended_at: None,
            probe: None,
            probe_held_next: false,
            waited: Duration::ZERO,
        }
    }

    /// Who may start now. `other_waits` says that a task that isn't refused is ready to.
    pub(crate) fn next(&self, other_waits: bool) -> Option<Turn> {
        let blocked = match self.phase {
            Phase::Open => self.sleeps.runs(Wait::Gap) || self.running >= self.speed.at_once(),
            _ => self.probe.is_some() || self.sleeps.runs(Wait::Probe) || self.is_delayed(),
        };
        if blocked {
            return None;
        }
        let other = other_waits.then_some(Turn::Other);
        let Some(&(task, history)) = self.held.first() else { return other };
        let goes_first = match self.phase {
            Phase::Open if self.answered_since(&history) => {
                history.after_others <= self.other_starts
            }
            Phase::Open if self.sleeps.runs(Wait::Probe) => return other,
            Phase::Open => false,
            _ => self.probe_held_next,
        };
        if goes_first || !other_waits { Some(Turn::Refused(task)) } else { other }
    }

    /// The task that `next` allowed has started.
    pub(crate) fn started(&mut self, _task: usize, history: &mut History) {
        let was_held = self.held.remove(history);
        self.starts += 1;
        self.other_starts += u64::from(!was_held);
        self.running += 1;
        self.streak.started();
        (history.serial, history.began) = (self.starts, self.stopwatch.mark());
        if self.phase == Phase::Open {
            self.speed.started(self.starts, self.running, self.gap_ended_at.is_some());
            if was_held && !self.answered_since(history) {
                self.wait_to_probe();
            }
        } else {
            (self.probe, self.probe_held_next) = (Some(self.starts), !was_held);
        }
        self.leave_gap();
        self.keep_ticking();
    }

    /// The task's attempt ended with anything but a refusal.
    pub(crate) fn answered(&mut self, history: &mut History) {
        let took = self.attempt_ended(history);
        self.stopwatch.record(took, self.speed.at_once());
        self.answers += 1;
        self.streak.answered();
        if history.strikes >= UNLUCKY_STRIKES {
            self.doubt_until = self.answers + CALM;
        }
        // An ordinary retry begins afresh.
        history.strikes = 0;

        let latency = self.stopwatch.latency();
        self.speed.answered(history.serial, self.phase == Phase::Open, latency);
        if let Phase::Hold { after } = self.phase {
            if history.serial <= after || self.is_delayed() {
                return self.begin_patience();
            }
            self.speed.hold_ended(self.waited.as_secs_f64(), latency);
            if self.speed.gap() > latency {
                // The gap after the probe was at the pace from before the cut.
                self.leave_gap();
            }
        }
        (self.phase, self.probe, self.probe_held_next, self.waited) =
            (Phase::Open, None, false, Duration::ZERO);
        self.sleeps.cancel(Wait::Probe);
        self.sleeps.cancel(Wait::Patience);
    }

    /// The task's attempt was refused. Gives whether the pace now holds the task; if not, it settles.
    pub(crate) fn refused(&mut self, task: usize, history: &mut History, delay: Duration) -> bool {
        if self.phase == Phase::LastAttempt && self.probe == Some(history.serial) {
            self.phase = Phase::GivenUp;
        }
        let took = self.attempt_ended(history);
        let others_get_through =
            self.phase == Phase::Open && self.answered_since(history) && !self.speed.is_too_fast();
        history.strikes =
            history.strikes.saturating_add(u8::from(others_get_through || history.strikes == 0));
        let in_doubt = self.answers < self.doubt_until;

        if self.phase == Phase::Open {
            let mut all_are_refused = false;
            if history.strikes <= UNLUCKY_STRIKES || in_doubt {
                all_are_refused = self.blame_pace(history.serial, took);
            } else {
                self.speed.excused();
            }
            if all_are_refused || !delay.is_zero() {
                self.phase = Phase::Hold { after: self.starts };
            }
        }

        let most_strikes = if in_doubt { 2 * MOST_STRIKES } else { MOST_STRIKES };
        let holds_task = self.phase != Phase::GivenUp && history.strikes < most_strikes;
        if holds_task {
            (history.answers, history.after_others) =
                (self.answers, self.other_starts + u64::from(history.place));
            history.place = (history.place + 1) % PLACES;
            self.held.insert(task, history);
        }
        if matches!(self.phase, Phase::Hold { .. }) || (self.phase == Phase::Open && holds_task) {
            if !self.sleeps.runs(Wait::Probe) && self.probe.is_none() {
                self.wait_to_probe();
            }
            self.heed(delay);
            if !self.sleeps.runs(Wait::Patience) {
                self.begin_patience();
            }
        }
        holds_task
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
            Wait::Gap => self.gap_ended_at = Some(self.starts),
            Wait::Tick => self.tick(length),
            Wait::Patience => self.lose_patience(),
            Wait::Probe if self.phase == Phase::Open && self.running == 0 => {
                self.speed.stood_idle(length.as_secs_f64())
            }
            Wait::Probe | Wait::Delay | Wait::LaterDelay => {}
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

    fn answered_since(&self, history: &History) -> bool {
        self.answers > history.answers
    }

    /// Gives how long the attempt took.
    fn attempt_ended(&mut self, history: &History) -> f64 {
        self.probe.take_if(|serial| *serial == history.serial);
        self.gap_ended_at.take_if(|starts| history.serial <= *starts);
        self.running -= usize::from(history.serial > self.hung_through);
        self.stopwatch.mark() - history.began
    }

    /// Gives whether everything is being refused.
    fn blame_pace(&mut self, serial: u64, took: f64) -> bool {
        let (starts_in_a_row, since_answer) = self.streak.refused(self.starts - serial);
        let latency = self.stopwatch.latency();
        // If refusals are quick, what is still running was accepted.
        let accepted = (took < latency / 2.0).then_some(self.running);
        // A streak may be an outage, which is no reason to cut.
        self.speed.refused(serial, starts_in_a_row == 1, accepted, latency);
        let by_chance = self.speed.at_once() / WIDTH_PER_STREAK
            + (self.speed.noise() * STREAK_PER_NOISE) as usize;
        starts_in_a_row.max(since_answer) >= STREAK + by_chance
    }

    /// Gaps shorter than the timer can keep to are saved up, so their starts go in groups.
    fn leave_gap(&mut self) {
        self.unslept += duration(self.speed.gap());
        let sleep = whole_grains(self.unslept);
        self.unslept -= sleep;
        if !sleep.is_zero() {
            self.sleeps.begin(Wait::Gap, sleep);
        }
    }

    fn keep_ticking(&mut self) {
        if self.running > 0 && !self.sleeps.runs(Wait::Tick) {
            self.sleeps
                .begin(Wait::Tick, whole_grains(duration(self.stopwatch.next_tick())).max(GRAIN));
        }
    }

    fn tick(&mut self, length: Duration) {
        self.stopwatch.advance(length.as_secs_f64());
        self.gap_ended_at = None;
        if !self.sleeps.runs(Wait::Gap) {
            // That time has passed without a sleep.
            self.unslept = Duration::ZERO;
        }
        if self.stopwatch.all_hang() {
            (self.hung_through, self.running, self.probe) = (self.starts, 0, None);
        }
        self.keep_ticking();
    }

    fn wait_to_probe(&mut self) {
        let least =
            self.speed.gap().max(FIRST_PROBE.0).max(FIRST_PROBE.1 * self.stopwatch.latency());
        let wait =
            duration(least.max(PROBE_GROWTH * self.waited.as_secs_f64()).min(speed::LONGEST_GAP));
        let wait = wait.min(self.patience / PROBES_PER_PATIENCE).max(GRAIN);
        self.waited = self.waited.saturating_add(wait);
        self.sleeps.begin(Wait::Probe, wait);
    }

    fn is_delayed(&self) -> bool {
        self.sleeps.runs(Wait::Delay) || self.sleeps.runs(Wait::LaterDelay)
    }

    fn heed(&mut self, delay: Duration) {
        let longest = self.sleeps.length(Wait::Delay);
        let counted = longest.max(self.sleeps.length(Wait::Probe));
        self.waited = self.waited.saturating_add(delay.saturating_sub(counted));
        if delay >= longest {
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
        // Another task goes if there is one, since the held ones may be always refused.
        (self.phase, self.probe, self.probe_held_next) = (Phase::LastAttempt, None, false);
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
