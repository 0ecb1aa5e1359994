//! Finds the gap between starts, and the width, that the server bears. Times are in seconds.

use super::{sleeps::GRAIN, stopwatch::RANGE};

/// The width is this share of what the gap alone would let run. So the width is what meets a limit
/// on concurrency, however the latency varies, and the gap spreads the starts out.
const FILL: f64 = 0.8;
/// However the server refuses, it is tried this often.
pub(super) const LONGEST_GAP: f64 = 60.0;
/// The fewest attempts on which a pace is judged, for a raise or for a cut.
pub(super) const ROUND: f64 = 10.0;
/// The first raise after a cut, as a share of that cut: the deeper it was, the more of a guess.
const FIRST_STEP: f64 = 0.015;
/// A step grows by this share of its square root: slowly while the limit is near, and then fast.
const STEP_GROWTH: f64 = 2.5;
/// The least that a cut slows the pace by, which leaves room for the server's other clients.
pub(super) const HEADROOM: f64 = 1.25;
/// The share of starts that may be refused without a cut.
const TOLERANCE: f64 = 0.125;
/// How many refusals beyond that share bring a cut.
const MOST_DEBT: f64 = 2.5;
/// The refusals in a row that begin a hold. So many attempts run at first, to find a dead server.
pub(super) const STREAK: f64 = 4.0;
/// So many answers in a row show that the cuts have worked. Averages look back as far.
pub(super) const CALM: u64 = 32;
/// A pace is far off by this factor. No cut for refusals goes further, and smaller cuts that add
/// up to it without a calm were in vain.
const FAR: f64 = 3.0;
/// What a refusal counts for after that, so that nearly half the starts may be refused.
const NOISE_WEIGHT: f64 = 0.28;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    /// Nothing has been answered, so there is no gap yet.
    #[default]
    Blind,
    /// Each answer lets one more attempt run.
    Ramp,
    Cut,
    /// The last cut was undone, since the refusals come at any pace.
    Noise,
}

#[derive(Default)]
pub(super) struct Speed {
    pub(super) gap: f64,
    /// How many attempts may run, before rounding up.
    width: f64,
    stage: Stage,
    /// The share by which the next round raises the pace.
    step: f64,
    /// The answers so far in this round, and the least time that it lasts.
    round: f64,
    shortest_round: f64,
    pub(super) gap_just_ended: bool,
    waited_for_gap: bool,
    starts: u64,
    /// Attempts up to this serial started before the last cut, and say nothing of the present pace.
    stale_through: u64,
    /// The refusals since then, and the most attempts that ran at once.
    refusals: f64,
    peak: usize,
    /// A refusal adds to it, and a start pays off the tolerance.
    debt: f64,
    pub(super) streak: f64,
    answers_in_a_row: u64,
    /// The shortest gap that a cut has left since the last calm.
    best_gap: Option<f64>,
    last_hold: f64,
    answers_per_hold: f64,
    /// The answers since that hold, and the sum of their gaps.
    since_hold: (f64, f64),
}

impl Speed {
    pub(super) fn new() -> Self {
        Speed { width: STREAK, ..Speed::default() }
    }

    pub(super) fn at_once(&self) -> usize {
        // Through `f32`, to shed the rounding errors of a width that should be whole.
        let width = self.width as f32;
        (width as usize).saturating_add(usize::from((width as usize as f32) < width)).max(1)
    }

    pub(super) fn was_cut(&self) -> bool {
        matches!(self.stage, Stage::Cut | Stage::Noise)
    }

    pub(super) fn is_at_a_limit(&self) -> bool {
        self.stage == Stage::Cut
    }

    /// Whether the latest answers in a row, a few more than run at once, vouch for the pace.
    pub(super) fn is_borne(&self) -> bool {
        self.answers_in_a_row as f64 >= STREAK + self.at_once() as f64
    }

    pub(super) fn started(&mut self, serial: u64, running: usize) {
        (self.starts, self.peak) = (serial, self.peak.max(running));
        self.waited_for_gap = self.gap_just_ended;
        self.debt = (self.debt - TOLERANCE).max(0.0);
    }

    pub(super) fn answered(&mut self, serial: u64, may_raise: bool, latency: f64) {
        self.since_hold = (self.since_hold.0 + 1.0, self.since_hold.1 + self.gap);
        self.answers_in_a_row += 1;
        self.best_gap.take_if(|_| self.answers_in_a_row >= CALM);
        if self.stage == Stage::Blind {
            // The first attempts started together, which a limit on rate may refuse at any pace.
            self.stage = Stage::Ramp;
            self.forget_refusals();
        }
        // A pace that holds nothing back is untried, and isn't raised past twice what has run.
        let widest = if self.waited_for_gap { f64::INFINITY } else { 2.0 * self.peak as f64 };
        if self.stage == Stage::Ramp {
            self.width += f64::from(u8::from(may_raise && self.width < widest));
            self.gap = FILL * latency / self.width;
        } else if may_raise && serial > self.stale_through {
            self.round += 1.0;
            let fewest = self.width.max(ROUND).max(self.shortest_round / self.gap);
            if self.round >= fewest && FILL * latency < widest * self.gap && self.debt < MOST_DEBT {
                self.slow_by(1.0 / (1.0 + self.step));
                self.step =
                    (self.step * (1.0 + STEP_GROWTH * rough_square_root(self.step))).min(1.0);
            }
        }
    }

    pub(super) fn refused(&mut self, serial: u64, blames_pace: bool, latency: f64) {
        let starts = serial.saturating_sub(self.stale_through) as f64;
        self.refusals += starts.min(1.0);
        if !blames_pace || starts == 0.0 {
            return;
        }
        (self.debt, self.answers_in_a_row) = (self.debt + self.weight(), 0);
        // It takes one more to end the ramp, which is dear to end by chance.
        let is_too_much = self.debt >= MOST_DEBT + f64::from(u8::from(self.stage == Stage::Ramp));
        // A streak may be an outage, which is no reason to cut.
        if is_too_much && starts >= ROUND && self.streak == 1.0 && self.stage != Stage::Blind {
            self.take_up_slack(latency);
            self.shortest_round = 0.0;
            self.cut((starts / (starts - self.refusals).max(1.0)).clamp(HEADROOM, FAR));
        }
    }

    pub(super) fn all_are_refused(&self) -> bool {
        // A wide pace makes streaks by chance.
        self.streak * self.weight() >= STREAK + (self.width * TOLERANCE) as u64 as f64
    }

    /// A probe was answered, after this long a hold.
    pub(super) fn hold_ended(&mut self, hold: f64, latency: f64) {
        self.forget_refusals();
        let (answers, gaps) = core::mem::take(&mut self.since_hold);
        // Two holds may come close together by chance.
        self.answers_per_hold = answers.max((self.answers_per_hold + answers) / 2.0);
        // One long hold is an outage. Only what recurs is the price of the pace.
        let recurring = hold.min(core::mem::replace(&mut self.last_hold, hold));
        if recurring > 0.0 {
            self.take_up_slack(latency);
            // A limit that costs a hold to meet is met seldom.
            self.shortest_round = recurring;
            // Halfway to the time for each answer, since a hold may outlast the server's need.
            let time = gaps / answers + recurring / self.answers_per_hold;
            self.cut(rough_square_root(time / self.gap).max(1.0));
        }
    }

    fn weight(&self) -> f64 {
        if self.stage == Stage::Noise { NOISE_WEIGHT } else { 1.0 }
    }

    /// Brings the gap and the width in line with each other and with what ran, so that a cut tells.
    fn take_up_slack(&mut self, latency: f64) {
        let span = FILL * latency.max(GRAIN / RANGE);
        self.gap = self.gap.max(span / self.at_once().min(self.peak).max(1) as f64);
        self.width = span / self.gap;
    }

    fn cut(&mut self, factor: f64) {
        self.forget_refusals();
        let best = self.best_gap.take().unwrap_or(f64::INFINITY).min(self.gap * factor);
        if factor < FAR && self.gap > FAR * best {
            (self.stage, self.step, self.shortest_round) = (Stage::Noise, HEADROOM - 1.0, 0.0);
            self.slow_by(best / self.gap);
        } else {
            // Earlier gaps are no guide if the pace is still far off.
            self.best_gap = (factor < FAR).then_some(best);
            (self.stage, self.step) =
                (Stage::Cut, ((factor.max(HEADROOM) - 1.0) * FIRST_STEP).min(1.0));
            self.slow_by(factor);
        }
        self.peak = 0;
    }

    fn forget_refusals(&mut self) {
        (self.stale_through, self.refusals, self.debt) = (self.starts, 0.0, 0.0);
    }

    fn slow_by(&mut self, factor: f64) {
        let gap = (self.gap * factor).clamp(f64::EPSILON, LONGEST_GAP);
        (self.width, self.gap, self.round) = (self.width * self.gap / gap, gap, 0.0);
    }
}

/// Within 7%. `core` has no square root, but a float's bits are nearly its logarithm.
fn rough_square_root(number: f64) -> f64 {
    f64::from_bits(number.to_bits() / 2 + 1f64.to_bits() / 2)
}
