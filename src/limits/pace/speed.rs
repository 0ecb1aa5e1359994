//! Finds the gap between starts that the server bears. Times are in seconds.

const FIRST_AT_ONCE: usize = 4;

pub(super) struct Speed {
    gap: f64,
    at_once: usize,
    step: f64,
    starts: u64,
    cut_at: u64,
    round: Round,
    debt: f64,
    trouble_from: u64,
    trouble: f64,
    spent: f64,
    answers: f64,
    last_hold: f64,
    least_round: f64,
    clean: u32,
    calm_gap: f64,
    noisy_until: u64,
    slack: bool,
    peak: usize,
}

#[derive(Default)]
struct Round {
    answers: usize,
    began: f64,
    spent: f64,
    peak: usize,
}

impl Speed {
    pub(super) fn new() -> Self {
        Speed {
            gap: 0.0,
            at_once: FIRST_AT_ONCE,
            step: 1.0,
            starts: 0,
            cut_at: 0,
            round: Round::default(),
            debt: 0.0,
            trouble_from: 0,
            trouble: 0.0,
            spent: 0.0,
            answers: 0.0,
            last_hold: 0.0,
            least_round: 0.0,
            clean: 0,
            calm_gap: 0.0,
            noisy_until: 0,
            slack: false,
            peak: 0,
        }
    }

    pub(super) fn gap(&self) -> f64 {
        self.gap
    }

    pub(super) fn at_once(&self) -> usize {
        self.at_once
    }

    pub(super) fn started(&mut self, serial: u64, running: usize) {
        self.starts = serial;
        self.round.spent += self.gap;
        self.spent += self.gap;
        self.round.peak = self.round.peak.max(running);
        self.debt = (self.debt - if serial < self.noisy_until { 0.4 } else { 0.125 }).max(0.0);
    }

    pub(super) fn answered(&mut self, serial: u64, now: f64, latency: f64) {
        if self.gap == 0.0 {
            self.set_gap(0.8 * latency / FIRST_AT_ONCE as f64, latency);
        }
        self.answers += 1.0;
        self.clean = self.clean.saturating_add(1);
        if self.clean as f64 >= 32.0 {
            self.calm_gap = 0.0;
        }
        if serial <= self.cut_at {
            return;
        }
        self.round.answers += 1;
        if self.cut_at == 0 {
            if self.round.peak * 2 >= self.at_once {
                self.set_gap(self.gap / (1.0 + 1.0 / self.at_once as f64), latency);
            }
            return;
        }
        if self.round.answers < self.at_once.max(6) || self.round.spent < self.least_round {
            return;
        }
        self.slack =
            self.round.peak < self.at_once && self.round.spent * 3.0 < now - self.round.began;
        self.peak = self.round.peak;
        if !self.slack {
            self.set_gap(self.gap / (1.0 + self.step), latency);
            self.step = (self.step * 1.25).min(1.0);
        }
        self.round = Round { began: now, ..Round::default() };
    }

    pub(super) fn refused(&mut self, serial: u64, may_cut: bool, now: f64, latency: f64) {
        self.clean = 0;
        if serial <= self.cut_at {
            return;
        }
        if self.debt == 0.0 {
            (self.trouble_from, self.trouble) = (serial, 0.0);
        }
        self.debt += 1.0;
        if may_cut && self.debt >= 3.5 {
            let share =
                self.trouble / (serial.abs_diff(self.trouble_from) as f64).max(self.trouble + 1.0);
            if self.calm_gap == 0.0 || share > 0.5 {
                self.calm_gap = self.gap;
            }
            if self.gap > 2.0 * self.calm_gap {
                self.noisy_until = serial + 1000;
                self.cut(self.calm_gap, now, latency);
                self.step = 1.0;
            } else {
                self.cut(self.gap * (1.0 + share), now, latency);
            }
        }
        self.trouble += 1.0;
    }

    pub(super) fn reopened(&mut self, hold: f64, now: f64, latency: f64) {
        let usual = hold.min(core::mem::replace(&mut self.last_hold, hold));
        self.debt = 0.0;
        if usual > 0.0 {
            let borne = (self.spent + usual) / self.answers.max(1.0);
            self.cut(geometric_mean(self.gap, borne).max(self.gap * 1.1), now, latency);
        }
        (self.spent, self.answers) = (0.0, 0.0);
    }

    fn cut(&mut self, gap: f64, now: f64, latency: f64) {
        let used = if self.slack { latency / self.peak.max(1) as f64 } else { 0.0 };
        self.set_gap(gap.max(used), latency);
        self.round = Round { began: now, ..Round::default() };
        (self.cut_at, self.step, self.debt, self.slack) = (self.starts, 0.01, 0.0, false);
    }

    fn set_gap(&mut self, gap: f64, latency: f64) {
        self.gap = gap.clamp(1e-12, 60.0);
        self.at_once = ((0.8 * latency / self.gap) as usize).saturating_add(1);
    }
}

/// Close enough, and `core` has no square root: a float's bits are nearly its logarithm.
fn geometric_mean(a: f64, b: f64) -> f64 {
    f64::from_bits(a.to_bits() / 2 + b.to_bits() / 2)
}
