//! Finds the gap between starts, and the number of attempts at once, that the server bears. Times are in seconds.

use super::{debt::Debt, noise::Noise};

/// How many attempts run at first.
const FIRST_WIDTH: f64 = 4.0;
/// The width is this share of what the gap alone would let run. So the width is what meets a limit on concurrency,
/// however the latency varies, and the gap spreads the starts out.
const FILL: f64 = 0.8;
/// Stands for a latency too short to measure, once there have been refusals.
const LEAST_LATENCY: f64 = 1.0 / 16_000.0;
/// However the server refuses, it is tried this often.
pub(super) const LONGEST_GAP: f64 = 60.0;
/// The fewest answers between two raises, which bounds how often a narrow pace meets the limit.
const ROUND: usize = 8;
/// The first raise after a small cut, when the limit is known to be near.
const LEAST_STEP: f64 = 0.01;
/// The first raise after a deep cut, which is a guess, as a share of that cut.
const STEP_PER_CUT: f64 = 0.06;
/// Each raise is this many times the last, to find a limit that has risen.
const STEP_GROWTH: f64 = 1.15;
/// The least that a cut slows the pace by, and how far it stays under what the server accepted.
const HEADROOM: f64 = 1.1;
/// The most that the pace changes by at once, unless a hold has measured it.
const DOUBLE: f64 = 2.0;
/// After a hold, a round lasts this share of it, so that a costly limit is seldom met.
const ROUND_PER_HOLD: f64 = 0.5;

pub(super) struct Speed {
    gap: f64,
    /// How many attempts may run, before rounding up.
    width: f64,
    stage: Stage,
    /// The share by which the next round raises the pace.
    step: f64,
    round: Round,
    /// The least sum of gaps in a round.
    shortest_round: f64,
    /// The most attempts that ran at once in the round before.
    last_peak: usize,
    /// How many more of the latest starts had to wait for the gap than didn't, within a round's worth.
    pressure: isize,
    starts: u64,
    /// Attempts up to this serial started before the last cut, and say nothing of the present pace.
    stale_through: u64,
    debt: Debt,
    noise: Noise,
    last_hold: f64,
    /// The answers since that hold, and the sum of their gaps.
    since_hold: (f64, f64),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// Nothing has been answered, so there is no gap yet.
    Blind,
    /// Each answer lets one more attempt run, until the first cut.
    Ramp,
    /// The last change was a cut.
    Cut,
    /// The last change was a raise, so the pace before it was borne.
    Raised,
}

#[derive(Default)]
struct Round {
    answers: usize,
    gaps: f64,
    peak: usize,
}

impl Speed {
    pub(super) fn new() -> Self {
        Speed {
            gap: 0.0,
            width: FIRST_WIDTH,
            stage: Stage::Blind,
            step: 0.0,
            round: Round::default(),
            shortest_round: 0.0,
            last_peak: 1,
            pressure: 0,
            starts: 0,
            stale_through: 0,
            debt: Debt::default(),
            noise: Noise::default(),
            last_hold: 0.0,
            since_hold: (0.0, 0.0),
        }
    }

    pub(super) fn gap(&self) -> f64 {
        self.gap
    }

    pub(super) fn at_once(&self) -> usize {
        // Through `f32`, to shed the rounding errors of a width that should be whole.
        let width = self.width as f32;
        (width as usize).saturating_add(usize::from((width as usize as f32) < width)).max(1)
    }

    /// The share of starts that are refused at any pace.
    pub(super) fn noise(&self) -> f64 {
        self.noise.share()
    }

    pub(super) fn is_too_fast(&self) -> bool {
        self.debt.is_too_much()
    }

    /// An attempt has started outside a hold.
    pub(super) fn started(&mut self, serial: u64, running: usize, waited_for_gap: bool) {
        self.starts = serial;
        self.round.gaps += self.gap;
        self.round.peak = self.round.peak.max(running);
        self.pressure = (self.pressure + if waited_for_gap { 1 } else { -1 })
            .clamp(-(ROUND as isize), ROUND as isize);
        self.noise.started(self.gap);
        self.debt.pay(self.noise.tolerance());
    }

    pub(super) fn answered(&mut self, serial: u64, may_raise: bool, latency: f64) {
        self.since_hold = (self.since_hold.0 + 1.0, self.since_hold.1 + self.gap);
        self.noise.answered();
        match self.stage {
            Stage::Blind => {
                // The first attempts started together, which a limit on rate may refuse at any pace.
                (self.stage, self.stale_through, self.debt) =
                    (Stage::Ramp, self.starts, Debt::default());
                self.gap = FILL * latency / self.width;
                self.ramp(may_raise, latency);
            }
            Stage::Ramp => self.ramp(may_raise, latency),
            Stage::Cut | Stage::Raised if may_raise && serial > self.stale_through => {
                self.advance_round()
            }
            Stage::Cut | Stage::Raised => {}
        }
    }

    /// Nothing ran for this long, while a refused task waited.
    pub(super) fn stood_idle(&mut self, time: f64) {
        self.noise.add_time(time);
    }

    /// A refusal that is put down to its task.
    pub(super) fn excused(&mut self) {
        self.noise.refused();
    }

    /// A refusal that is put down to the pace. `accepted` is how many attempts the server is working on, if known.
    pub(super) fn refused(
        &mut self,
        serial: u64,
        may_cut: bool,
        accepted: Option<usize>,
        latency: f64,
    ) {
        self.noise.refused();
        self.noise.end_calm();
        if serial <= self.stale_through {
            return;
        }
        self.debt.add(serial);
        if may_cut && self.stage != Stage::Blind && self.debt.is_too_much() {
            self.take_up_slack(latency);
            let mut factor = self.debt.overshoot(serial).min(DOUBLE);
            if let Some(accepted) = accepted {
                // A quick refusal frees its place for another, so refusals overstate how far the width is over.
                factor = factor.min(HEADROOM * self.width / accepted as f64);
            }
            if self.stage == Stage::Raised {
                factor = factor.min(HEADROOM * (1.0 + self.step));
            }
            self.shortest_round = 0.0;
            self.cut(factor);
        }
    }

    /// A probe was answered, after this long a hold.
    pub(super) fn hold_ended(&mut self, hold: f64, latency: f64) {
        self.debt = Debt::default();
        self.noise.started(hold);
        let (answers, gaps) = core::mem::take(&mut self.since_hold);
        // One long hold is an outage. Only what recurs is the price of the pace.
        let recurring = hold.min(core::mem::replace(&mut self.last_hold, hold));
        if recurring > 0.0 {
            self.take_up_slack(latency);
            self.shortest_round = recurring * ROUND_PER_HOLD;
            // Halfway, since a hold may last longer than the server needed.
            self.cut(rough_square_root((gaps + recurring) / answers / self.gap));
        }
    }

    fn ramp(&mut self, may_raise: bool, latency: f64) {
        let widens =
            may_raise && (self.pressure > 0 || self.round.peak as f64 * DOUBLE > self.width);
        self.width += f64::from(u8::from(widens));
        let gap = FILL * latency / self.width;
        if widens || gap * DOUBLE < self.gap {
            self.gap = gap;
        }
    }

    fn advance_round(&mut self) {
        self.round.answers += 1;
        if self.round.answers < self.at_once().max(ROUND) || self.round.gaps < self.shortest_round {
            return;
        }
        self.last_peak = core::mem::take(&mut self.round).peak;
        // A pace that holds nothing back hasn't been tried.
        if (self.pressure > 0 || self.last_peak >= self.at_once()) && !self.debt.is_too_much() {
            self.set_gap(self.gap / (1.0 + self.step));
            (self.stage, self.step) = (Stage::Raised, (self.step * STEP_GROWTH).min(DOUBLE - 1.0));
        }
    }

    /// Brings the gap and the width in line with the tighter of them, and with what ran, so that a cut tells at once.
    fn take_up_slack(&mut self, latency: f64) {
        self.last_peak = self.last_peak.max(self.round.peak).max(1);
        let span = FILL * latency.max(LEAST_LATENCY);
        self.gap = self.gap.max(span / self.at_once().min(self.last_peak) as f64);
        self.width = span / self.gap;
    }

    fn cut(&mut self, factor: f64) {
        let factor = factor.max(HEADROOM);
        (self.stage, self.stale_through) = (Stage::Cut, self.starts);
        (self.round, self.debt) = Default::default();
        if let Some(gap) = self.noise.review(self.gap, factor) {
            (self.step, self.shortest_round) = (DOUBLE - 1.0, 0.0);
            self.set_gap(gap);
        } else {
            self.step = ((factor - 1.0) * STEP_PER_CUT).clamp(LEAST_STEP, DOUBLE - 1.0);
            self.set_gap(self.gap * factor);
        }
    }

    fn set_gap(&mut self, gap: f64) {
        let gap = gap.clamp(f64::EPSILON, LONGEST_GAP);
        self.width *= self.gap / gap;
        self.gap = gap;
    }
}

/// Within 7%. `core` has no square root, but a float's bits are nearly its logarithm.
fn rough_square_root(number: f64) -> f64 {
    f64::from_bits(number.to_bits() / 2 + 1f64.to_bits() / 2)
}
