//! Finds the pace that a busy server bears.
//!
//! A [`Pace`] is a plain value. It is told the time and what became of each attempt, and says when
//! the next may start. A time is a `Duration` since any origin, and never runs backwards. The owner
//! keeps the tasks, the timers and the patience.
//!
//! | Part | Decides |
//! | --- | --- |
//! | [`Controller`] | the *gap* between starts, and the *width*: how many attempts may run |
//! | [`Pacer`] | until when nothing starts |
//! | [`Breaker`] | when refusals *hold* all starts but single *probes*, and how often those go |
//! | [`Strikes`] | whether a refusal is the pace's fault or the task's |
//! | [`Traffic`] | nothing: it counts and times the attempts |

mod breaker;
mod controller;
mod pacer;
mod refused;
mod strikes;
#[cfg(test)]
mod tests;
mod traffic;

use breaker::Breaker;
use controller::Controller;
use core::time::Duration;
use pacer::Pacer;
use strikes::Strikes;
use traffic::Traffic;

pub(crate) use controller::FIRST_WIDTH;
pub(crate) use pacer::{GRAIN, in_grains};
pub use refused::Refused;

/// What a pace remembers of one task. A new task has the default, and keeps it across its attempts.
#[derive(Clone, Copy, Default)]
pub(crate) struct History {
    /// Which of all the starts its latest attempt was, from 1.
    serial: u64,
    began: Duration,
    /// The count of answers at its latest refusal.
    answers: u64,
    strikes: u8,
    is_last_chance: bool,
}

impl History {
    /// Which of all the starts its latest attempt was, from 1.
    pub(crate) fn serial(&self) -> u64 {
        self.serial
    }

    /// How often it was refused while others were answered.
    pub(crate) fn strikes(&self) -> u8 {
        self.strikes
    }
}

/// Refusals that no answer has followed.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Outage {
    /// When the first of them came.
    pub(crate) since: Duration,
    /// The latest time at which one of those attempts started. Once that is `since` + a patience or
    /// later, the last attempt for that patience has been refused.
    pub(crate) last_tried: Duration,
}

pub(crate) struct Pace {
    controller: Controller,
    pacer: Pacer,
    breaker: Breaker,
    strikes: Strikes,
    traffic: Traffic,
}

impl Pace {
    /// Starts with [`FIRST_WIDTH`] attempts. Probes are at most `longest_wait` apart.
    pub(crate) fn cautious(longest_wait: Duration) -> Self {
        Self::new(FIRST_WIDTH, longest_wait)
    }

    /// Holds nothing back until the first refusal. Probes are at most `longest_wait` apart.
    #[cfg_attr(not(test), allow(dead_code, reason = "a batch is always cautious"))]
    pub(crate) fn trusting(longest_wait: Duration) -> Self {
        Self::new(usize::MAX, longest_wait)
    }

    fn new(trust: usize, longest_wait: Duration) -> Self {
        Self {
            controller: Controller::new(trust),
            pacer: Pacer::default(),
            breaker: Breaker::new(longest_wait),
            strikes: Strikes::default(),
            traffic: Traffic::default(),
        }
    }

    /// When this task may start, unless the pace is told something first. It may be in the past.
    ///
    /// Ask for the task that is first in line, and let no other pass it: one with many strikes is
    /// given a lull. A refused task must let others pass, since it may always be refused. How many
    /// should vary, or a server that refuses every fourth request could pick on it.
    pub(crate) fn next_start(&self, task: &History) -> Duration {
        let rests_until = self.rests_until(task);
        if self.has_room(task) {
            return rests_until;
        }
        let silence = self.controller.widens_after().unwrap_or_else(|| self.traffic.hangs_after());
        rests_until.max(self.traffic.last_event.saturating_add(silence))
    }

    /// The part of [`next_start`](Self::next_start) that only time can lift.
    pub(crate) fn rests_until(&self, task: &History) -> Duration {
        let gaps = self.strikes.lull(task);
        if gaps == 0.0 || self.is_holding() {
            return self.pacer.until;
        }
        let gap = self.controller.gap;
        let lull = match self.strikes.makes_way(task, self.controller.was_cut()) {
            true => gaps * gap.max(self.traffic.time_per_answer).max(GRAIN.as_secs_f64()),
            false => 2.0 * gap,
        };
        let lull = in_grains(duration(lull).min(self.breaker.longest_lull()));
        self.pacer.until.max(self.traffic.last_start.saturating_add(lull))
    }

    fn has_room(&self, task: &History) -> bool {
        if self.is_holding() {
            return !self.breaker.is_probing(self.traffic.hung_through);
        }
        let goes_alone = self.strikes.is_last_chance(task)
            && self.strikes.makes_way(task, self.controller.was_cut());
        self.traffic.running < if goes_alone { 1 } else { self.controller.at_once() }
    }

    /// An attempt has started, no sooner than `next_start` allowed. It must end in one call of
    /// `answered`, `refused` or `abandoned`.
    pub(crate) fn started(&mut self, now: Duration, task: &mut History) {
        if !self.has_room(task) && !self.controller.widen() {
            self.traffic.write_off_running();
        }
        let calm_for = self.breaker.calm_for(now);
        if calm_for >= self.memory() / 2 {
            // So a limit that is still there is met again before it is forgotten.
            self.controller.raise_boldly();
        }
        if calm_for >= self.memory() {
            self.controller.forget_holds();
        }
        let waited_for_gap = self.pacer.held_back(self.traffic.last_event, now);
        task.is_last_chance = self.strikes.is_last_chance(task) && !self.is_holding();
        (task.serial, task.began) = (self.traffic.started(now), now);
        self.controller.started(&self.traffic, waited_for_gap);
        if !self.breaker.started(task.serial) {
            self.pacer.leave_gap(now, self.controller.gap);
        }
    }

    /// The attempt ended with anything but a refusal.
    pub(crate) fn answered(&mut self, now: Duration, task: &mut History) {
        self.traffic.answered(now, task, self.controller.at_once());
        self.controller.answered(task.serial, !self.is_holding(), &self.traffic);
        if self.strikes.answered(task, self.traffic.answers) && !self.is_holding() {
            self.controller.starved(task.serial, &self.traffic);
        }
        if let Some(hold) = self.breaker.answered(now, task.serial) {
            self.controller.hold_ended(hold, &self.traffic);
            self.pacer
                .leave_gap(now, self.controller.gap - now.saturating_sub(task.began).as_secs_f64());
        }
    }

    /// The attempt was refused, and the server asked for `delay`, which may be zero. Gives whether
    /// the task may go again. If not, the server refuses that very task, which should settle.
    #[must_use]
    pub(crate) fn refused(&mut self, now: Duration, task: &mut History, delay: Duration) -> bool {
        let (has_news, was_holding) = (self.has_news_for(task), self.is_holding());
        task.answers = self.traffic.answers;
        self.traffic.refused(now, task);
        let blames_pace = !has_news || self.strikes.may_be_bad_luck(task);
        let streak = self.breaker.refused(now, task, blames_pace);
        let is_amid_answers = has_news && !was_holding && streak < FIRST_WIDTH;
        let goes_on = self.strikes.refused(task, is_amid_answers);
        if !was_holding {
            self.controller.refused(task.serial, blames_pace, streak, &self.traffic);
            // At so slow a pace, only probes are sure to meet another client's pause.
            let is_slow = duration(self.controller.gap) > self.breaker.longest_wait;
            if streak >= self.controller.longest_streak() || is_slow || !delay.is_zero() {
                // A delay that is put down to its task says nothing of the pace.
                self.breaker.trip(self.traffic.starts, blames_pace || delay.is_zero());
                // Probes don't keep to the gap, which may be longer than another client's pause.
                self.pacer = Pacer::default();
            }
        }
        let wait = self.breaker.wait_to_probe(now, task.serial, self.controller.gap, delay);
        self.pacer.rest(now, wait);
        goes_on
    }

    /// The attempt was dropped or panicked, which says nothing of the server.
    #[cfg_attr(not(test), allow(dead_code, reason = "a batch sees every attempt end"))]
    pub(crate) fn abandoned(&mut self, task: &History) {
        self.traffic.abandoned(task);
        self.breaker.attempt_ended(task.serial);
    }

    /// Lets nothing start for this long.
    pub(crate) fn rest(&mut self, now: Duration, length: Duration) {
        self.pacer.rest(now, length);
    }

    /// For the last attempt of a patience: holds all starts, and makes a probe due now, even within
    /// the server's delay. A probe that is running is still waited for.
    pub(crate) fn hurry(&mut self) {
        self.breaker.hurry(self.traffic.starts);
        self.pacer = Pacer::default();
    }

    /// Ends the outage and the hold, and leaves the pace as it was before them.
    pub(crate) fn forget_outage(&mut self) {
        self.breaker = Breaker::new(self.breaker.longest_wait);
        self.pacer = Pacer::default();
        self.controller.forget_refusals(&self.traffic);
        self.controller.forget_holds();
    }

    #[cfg_attr(not(test), allow(dead_code, reason = "a batch counts its patience in sleeps"))]
    pub(crate) fn outage(&self) -> Option<Outage> {
        self.breaker.outage
    }

    /// When the last of the server's delays ends. It may be in the past.
    #[cfg_attr(not(test), allow(dead_code, reason = "a batch sleeps out each delay"))]
    pub(crate) fn delay_ends(&self) -> Duration {
        self.breaker.delay_ends
    }

    /// Whether only probes start. That can outlast an outage: only a probe's answer ends it.
    pub(crate) fn is_holding(&self) -> bool {
        self.breaker.is_holding()
    }

    /// Whether anything has been answered since this task was refused.
    pub(crate) fn has_news_for(&self, task: &History) -> bool {
        self.traffic.answers > task.answers
    }

    /// Whether the pace has been cut, and the latest refusal is not yet forgotten.
    pub(crate) fn is_at_a_limit(&self, now: Duration) -> bool {
        self.controller.was_cut() && self.remembers_a_refusal(now)
    }

    pub(crate) fn remembers_a_refusal(&self, now: Duration) -> bool {
        self.has_met_a_refusal() && self.breaker.calm_for(now) < self.memory()
    }

    pub(crate) fn has_met_a_refusal(&self) -> bool {
        self.controller.widens_after().is_none()
    }

    /// How long a refusal is remembered.
    pub(crate) fn memory(&self) -> Duration {
        self.breaker.memory()
    }

    pub(crate) fn starts(&self) -> u64 {
        self.traffic.starts
    }

    /// The attempts that run, apart from those that are taken to hang.
    pub(crate) fn running(&self) -> usize {
        self.traffic.running
    }

    pub(crate) fn latency(&self) -> Duration {
        duration(self.traffic.latency)
    }

    /// Whether no answer is to be expected soon.
    pub(crate) fn is_quiet(&self, now: Duration) -> bool {
        self.traffic.is_quiet(now)
    }

    /// The gap between starts, how many attempts may run, and whether only probes start.
    #[cfg(any(feature = "tracing", test))]
    pub(crate) fn state(&self) -> (Duration, usize, bool) {
        (duration(self.controller.gap), self.controller.at_once(), self.is_holding())
    }
}

/// Saturates at both ends.
fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX)
}
