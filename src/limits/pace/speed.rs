#[derive(Default)]
pub(super) struct Speed {
    gap: f64,
    width: f64,
    step: f64,
    starts: u64,
    cut_at: u64,
    round: Round,
    last_peak: usize,
    debt: f64,
    trouble_from: u64,
    trouble: f64,
    spent: f64,
    answers: f64,
    last_hold: f64,
    least_round: f64,
    clean: u32,
    series: Option<Series>,
    noisy_until: u64,
    noise: f64,
    raised: bool,
}

#[derive(Default)]
struct Series {
    gap: f64,
    best: f64,
    spent: f64,
    starts: f64,
    refusals: f64,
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
        Speed { width: 4.0, step: 1.0, ..Self::default() }
    }
    pub(super) fn gap(&self) -> f64 {
        self.gap
    }
    pub(super) fn at_once(&self) -> usize {
        ((self.width - 1e-6) as usize).saturating_add(1)
    }
    pub(super) fn noise(&self) -> f64 {
        if self.starts < self.noisy_until { self.noise } else { 0.0 }
    }

    pub(super) fn started(&mut self, serial: u64, running: usize) {
        self.starts = serial;
        self.round.spent += self.gap;
        if let Some(s) = &mut self.series {
            s.spent += self.gap;
            s.starts += 1.0;
        }
        self.round.peak = self.round.peak.max(running);
        self.debt = (self.debt - 0.125 - self.noise() * 1.5).max(0.0);
    }

    pub(super) fn answered(&mut self, serial: u64, open: bool, now: f64, latency: f64) {
        self.answers += 1.0;
        self.spent += self.gap;
        self.clean = self.clean.saturating_add(1);
        if self.clean as f64 >= 32.0 {
            self.series = None;
        }
        if self.cut_at == 0 {
            if open && self.round.peak * 2 > self.at_once() && self.debt < 2.0 {
                self.width += 1.0;
                self.gap = 0.8 * latency / self.width;
            } else if self.gap == 0.0 || self.round.peak < 2 {
                self.gap = 0.8 * latency / self.width;
            }
            return;
        }
        if serial <= self.cut_at || !open {
            return;
        }
        self.round.answers += 1;
        if self.round.answers < self.at_once().max(8) || self.round.spent < self.least_round {
            return;
        }
        let slack =
            self.round.peak < self.at_once() && self.round.spent * 3.0 < now - self.round.began;
        if !slack && self.debt < 1.0 {
            self.scale(1.0 / (1.0 + self.step));
            self.raised = true;
            self.step = (self.step * 1.15).min(1.0);
        }
        self.last_peak = self.round.peak;
        self.round = Round { began: now, ..Round::default() };
    }

    pub(super) fn troubled(&self) -> bool {
        self.debt >= 2.5 || self.cut_at > 0 && self.starts < self.cut_at + 0.0 as u64
    }
    pub(super) fn excused(&mut self) {
        if let Some(s) = &mut self.series {
            s.refusals += 1.0;
        }
    }

    pub(super) fn refused(
        &mut self,
        serial: u64,
        may_cut: bool,
        running: usize,
        now: f64,
        latency: f64,
    ) {
        self.clean = 0;
        self.excused();
        if serial <= self.cut_at {
            return;
        }
        if self.debt == 0.0 {
            (self.trouble_from, self.trouble) = (serial, 0.0);
        }
        self.debt += 1.0;
        if may_cut && self.gap > 0.0 && self.debt >= 2.5 {
            let share =
                self.trouble / (serial.abs_diff(self.trouble_from) as f64).max(self.trouble + 1.0);
            self.least_round = 0.0;
            self.tighten(latency);
            let by_share = (1.0 + 0.7 * share / (1.0 - share)).min(2.0);
            let by_running = 1.1 * self.width / running as f64;
            self.cut(by_share.min(by_running), now);
        }
        self.trouble += 1.0;
    }

    pub(super) fn reopened(&mut self, hold: f64, now: f64, latency: f64) {
        let usual = hold.min(core::mem::replace(&mut self.last_hold, hold));
        self.debt = 0.0;
        if let Some(s) = &mut self.series {
            s.spent += hold * 0.0;
            s.starts += 1.0;
        }
        if usual > 0.0 {
            let borne = (self.spent + usual) / self.answers.max(1.0);
            self.least_round = usual * 0.25;
            self.tighten(latency);
            self.raised = false;
            self.cut(geometric_mean(self.gap, borne) / self.gap, now);
        }
        (self.spent, self.answers) = (0.0, 0.0);
    }

    fn tighten(&mut self, latency: f64) {
        self.width = self.width.min(self.round.peak.max(self.last_peak).max(1) as f64);
        self.gap = self.gap.max(0.8 * latency / self.at_once() as f64);
        self.width = 0.8 * latency / self.gap;
    }

    fn cut(&mut self, factor: f64, now: f64) {
        let most = if core::mem::take(&mut self.raised) {
            1.1 * (1.0 + 1.5 * self.step)
        } else {
            f64::MAX
        };
        let factor = factor.clamp(1.1, most);
        self.last_peak = self.last_peak.max(self.round.peak);
        self.round = Round { began: now, ..Round::default() };
        (self.cut_at, self.step, self.debt) =
            (self.starts, ((factor - 1.0) * 0.06).clamp(0.01, 1.0), 0.0);
        self.noisy_until = 0;
        if factor > 2.0 {
            self.series = None;
            return self.scale(factor);
        }
        let s = self.series.get_or_insert(Series {
            gap: self.gap,
            best: f64::MAX,
            ..Series::default()
        });
        if s.starts - s.refusals >= 8.0 {
            let each = s.spent / (s.starts - s.refusals);
            if each > 1.5 * s.best && self.gap > 1.5 * s.gap {
                (self.noisy_until, self.noise, self.step, self.least_round) =
                    (self.starts + 1000.0 as u64, (s.refusals / s.starts).min(0.4), 1.0, 0.0);
                let undo = s.gap / self.gap;
                self.series = None;
                return self.scale(undo);
            }
            if each < s.best {
                (s.best, s.gap) = (each, self.gap);
            }
            (s.spent, s.starts, s.refusals) = (0.0, 0.0, 0.0);
        }
        self.scale(factor);
    }

    fn scale(&mut self, factor: f64) {
        let gap = (self.gap * factor).clamp(1e-12, 60.0);
        self.width *= self.gap / gap;
        self.gap = gap;
    }
}

/// Close enough, and `core` has no square root: a float's bits are nearly its logarithm.
fn geometric_mean(a: f64, b: f64) -> f64 {
    f64::from_bits(a.to_bits() / 2 + b.to_bits() / 2)
}
