//! What a refusal says about the server, and what becomes of its task.

use super::tolerance::{self, Excess};
use super::{History, Limiter, Verdict, breaker, seconds};
use core::time::Duration;

/// A server's delay counts for at most this long, so that a mistaken one is checked again.
const LONGEST_DELAY: Duration = Duration::from_secs(3600);

/// Tasks that are always refused are too rare to call for a cut this deep.
const SURE_CUT: f64 = 1.6;

impl Limiter {
    /// `delay` is the server's, or zero. A batch denies that `patience_may_end` while another of
    /// its attempts runs.
    pub(crate) fn refused(
        &mut self,
        task: &mut History,
        delay: Duration,
        patience_may_end: bool,
    ) -> Verdict {
        let (delay, jitter) = (delay.min(LONGEST_DELAY), 1.0 - self.rng.f64() / 4.0);
        let mut own_delay = Duration::ZERO;
        self.quota.refused(task.refusals() == 0);
        if self.is_down() {
            own_delay = self.refused_in_outage(task, delay, jitter);
        } else {
            // A task that was refused too often says nothing about the pace.
            let usual_share = self.tolerance.share();
            if task.is_evidence() {
                self.count_against_server(task, delay, jitter);
            } else if self.has_shown_a_limit() && task.saw_no_answer(self.traffic.answers()) {
                // Such tasks could together keep shut a server that counts refused requests.
                self.count_towards_outage(task, Duration::ZERO, jitter);
            } else {
                self.breaker.skip(task.attempt());
            }
            task.refused(Some(usual_share), self.traffic.answers());
        }
        // This refusal may have opened the circuit.
        let verdict = match task.verdict(delay, patience_may_end) {
            _ if patience_may_end && self.has_outlasted(task.patience()) => Verdict::GivesUp,
            _ if self.is_down() => Verdict::Retry(own_delay),
            Some(Verdict::SingledOut) => self.last_attempt(task, delay),
            Some(verdict) => verdict,
            None => Verdict::Retry(self.back_off(task, delay, jitter)),
        };
        if let Verdict::Retry(wait) = verdict {
            self.breaker.expect_attempt(self.now.saturating_add(wait));
        }
        verdict
    }

    /// Gives the part of `delay` that binds this task alone.
    fn refused_in_outage(&mut self, task: &mut History, delay: Duration, jitter: f64) -> Duration {
        // An outage explains a task's refusals only if others are refused too.
        let is_alone = self.breaker.has_refused_only(task);
        let ends_in_time = self.now.saturating_add(delay) <= self.end_of(task.patience());
        let is_own = is_alone && !task.is_evidence() && ends_in_time;
        let own_delay = if is_own { delay } else { Duration::ZERO };
        self.breaker.refused_in_outage(self.now, task, delay - own_delay, jitter);
        task.count_towards_outage();
        self.pace.refused(self.now);
        task.refused(is_alone.then(|| self.tolerance.share()), self.traffic.answers());
        own_delay
    }

    fn count_against_server(&mut self, task: &mut History, delay: Duration, jitter: f64) {
        self.pace.refused(self.now);
        self.traffic.refused(self.now - task.began(), self.pace.size());
        let in_a_row = self.count_towards_outage(task, delay, jitter);
        // A run of refusals may be an outage, which says nothing about the pace.
        let excess = self.tolerance.refused(task.attempt());
        let shows_a_limit = |it: &Excess| self.served_a_refused_task || it.cut >= SURE_CUT;
        let excess = excess.filter(shows_a_limit);
        if let Some(excess) = excess.filter(|_| in_a_row == 1 && self.traffic.answers() > 0) {
            self.cut(excess.cut, Duration::ZERO);
            if let Some(slowdown) = excess.slowdown_to_sample {
                self.tolerance.sample_after(self.traffic.starts());
                self.pace.sample(tolerance::SAMPLES, slowdown);
            }
        }
    }

    /// Gives how many different tasks were refused in a row.
    fn count_towards_outage(&mut self, task: &mut History, delay: Duration, jitter: f64) -> u32 {
        let in_a_row = self.breaker.refused(self.now, task, self.tolerance.run_by_chance() as u32);
        task.count_towards_outage();
        if !delay.is_zero() || self.breaker.should_open() {
            let is_contended = self.has_shown_a_limit();
            self.breaker.open(self.now, self.traffic.starts(), delay, jitter, is_contended);
        }
        in_a_row
    }

    fn has_shown_a_limit(&self) -> bool {
        !self.pace.is_in_slow_start() || self.quota.follows_an_outage()
    }

    fn back_off(&self, task: &mut History, delay: Duration, jitter: f64) -> Duration {
        let wait = task.back_off(self.now, jitter, delay);
        // At a slow pace a few refused tasks could take every start, and so hide both an outage and a
        // healthy server. Letting others go first is no backoff, and uses up no patience.
        let makes_way = self.anyone_waited && !task.is_evidence() && !task.was_passed();
        let starts = if makes_way { breaker::TASKS_IN_A_ROW } else { 0 };
        wait.max(starts * seconds(self.pace.interval()))
    }

    /// Gives a patient task that is singled out one more attempt, after a pause.
    fn last_attempt(&mut self, task: &mut History, delay: Duration) -> Verdict {
        match self.pauses.begin(self.now, task, self.traffic.answer_interval()) {
            Some(wait) => Verdict::Retry(wait.max(delay)),
            None => Verdict::SingledOut,
        }
    }
}
