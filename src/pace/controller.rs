//! Finds the gap between starts, for a limit on rate, and the width, for a limit on concurrency.
//! The latency ties the two together. Times are in seconds.

use super::GRAIN;
use super::traffic::{OUTLIER, Traffic};
use core::mem;
use core::time::Duration;

/// So many attempts run at first, and so many refusals in a row begin a hold. More would crowd a
/// small server. Fewer would start slowly, and take bad luck for an outage.
pub(crate) const FIRST_WIDTH: usize = 4;
/// Until the first refusal, a full width doubles after this silence. Less would outrun the refusals
/// of a distant server, and more would keep a slow one waiting.
const WIDENS_AFTER: Duration = Duration::from_millis(250);
/// The gap alone would let the width over this share run. Nearer to 1, the gap wastes places when
/// the latency varies. Further from it, starts go in clumps.
const FILL: f64 = 0.8;
/// The longest gap: sparing a strict server, against noticing that it has relented.
const LONGEST_GAP: f64 = 60.0;
/// The fewest attempts on which a pace is judged: reacting soon, against reacting to chance.
const ROUND: f64 = 10.0;
/// The first raise after a cut, as a share of that cut. More meets the limit again sooner, and less
/// stays below it for longer.
const FIRST_STEP: f64 = 0.015;
/// A raise grows by this share of its square root: finding a lifted limit, against overshooting.
const STEP_GROWTH: f64 = 2.5;
/// The least that a cut slows the pace by. More costs time, and less costs refusals.
const LEAST_CUT: f64 = 1.25;
/// The most. Smaller cuts that add up to it without a calm were in vain. More would follow noise
/// further down, and less would take a real limit for noise.
const MOST_CUT: f64 = 3.0;
/// The share of starts that may be refused without a cut: requests wasted, against cuts by chance.
const TOLERANCE: f64 = 0.125;
/// How many refusals beyond that share bring a cut, for the same trade.
const MOST_DEBT: f64 = 2.5;
/// So many answers in a row show that the cuts have worked. Noise gives fewer by chance, and a real
/// limit may never give more.
const CALM: u64 = 32;
/// What a refusal counts for amid noise, so that nearly half the starts may be refused. Less would
/// hide a real limit behind the noise.
const NOISE_WEIGHT: f64 = 0.28;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Mode {
    /// Each answer lets one more attempt run.
    #[default]
    Ramp,
    /// Each round of answers raises the pace by a step.
    Cut,
    /// The same, but the last cut was undone, since refusals come at any pace.
    Noise,
}

#[derive(Default)]
pub(super) struct Controller {
    pub(super) gap: f64,
    /// Before rounding up.
    width: f64,
    /// How many attempts may run though no answers have earned it. Zero after the first refusal.
    trust: usize,
    mode: Mode,
    raises: Raises,
    evidence: Evidence,
    /// The most attempts that ran at once since the last cut.
    peak: usize,
    answers_in_a_row: u64,
    /// The shortest gap that a cut has left since the last calm.
    best_gap: Option<f64>,
    holds: Holds,
}

#[derive(Default)]
struct Raises {
    /// The share by which the next round raises the pace.
    step: f64,
    /// The answers so far in this round, and the least time that it lasts.
    answers: f64,
    shortest_round: f64,
    waited_for_gap: bool,
}

/// The refusals at the present pace.
#[derive(Default)]
struct Evidence {
    /// Attempts up to this serial started at another.
    after: u64,
    refusals: f64,
    /// A refusal adds to it, and a start pays off the tolerance.
    debt: f64,
}

/// One hold is an outage. Holds that recur are a quota.
#[derive(Default)]
struct Holds {
    last_length: f64,
    answers_per_hold: f64,
    /// The answers since the last, and the sum of their gaps.
    answers: f64,
    gaps: f64,
}

impl Controller {
    pub(super) fn new(trust: usize) -> Self {
        Self { width: FIRST_WIDTH as f64, trust, ..Self::default() }
    }

    pub(super) fn at_once(&self) -> usize {
        // Through `f32`, to shed the rounding errors of a width that should be whole.
        let width = self.width as f32;
        let whole = (width as usize).saturating_add(usize::from((width as usize as f32) < width));
        whole.max(self.trust).max(1)
    }

    pub(super) fn was_cut(&self) -> bool {
        self.mode != Mode::Ramp
    }

    /// The silence after which `widen` is due, until the first refusal.
    pub(super) fn widens_after(&self) -> Option<Duration> {
        (self.trust > 0).then_some(WIDENS_AFTER)
    }

    /// Gives whether it did.
    pub(super) fn widen(&mut self) -> bool {
        if self.trust > 0 {
            self.trust = self.at_once().saturating_mul(2);
        }
        self.trust > 0
    }

    /// The refusals in a row that begin a hold. Noise and a wide pace make streaks by chance.
    pub(super) fn longest_streak(&self) -> usize {
        (FIRST_WIDTH.saturating_add((self.width * TOLERANCE) as usize) as f64 / self.weight())
            as usize
    }

    pub(super) fn started(&mut self, traffic: &Traffic, waited_for_gap: bool) {
        self.peak = self.peak.max(traffic.running);
        self.raises.waited_for_gap = waited_for_gap;
        self.evidence.debt = (self.evidence.debt - TOLERANCE).max(0.0);
    }

    pub(super) fn answered(&mut self, serial: u64, may_raise: bool, traffic: &Traffic) {
        self.holds.answers += 1.0;
        self.holds.gaps += self.gap;
        self.answers_in_a_row += 1;
        self.best_gap.take_if(|_| self.answers_in_a_row >= CALM);
        if traffic.answers == 1 {
            // The first attempts started together, which a limit on rate may refuse at any pace.
            self.forget_refusals(traffic);
        }
        // A pace that holds nothing back is untried, and isn't raised past twice what has run.
        let widest =
            if self.raises.waited_for_gap { f64::INFINITY } else { 2.0 * self.peak as f64 };
        let span = FILL * traffic.latency;
        if self.mode == Mode::Ramp {
            self.width += f64::from(u8::from(may_raise && self.width < widest));
            self.gap = span / self.at_once() as f64;
        } else if may_raise && serial > self.evidence.after {
            self.raises.answers += 1.0;
            let Raises { step, answers, shortest_round, .. } = self.raises;
            let round = self.width.max(ROUND).max(shortest_round / self.gap);
            if answers >= round && span < widest * self.gap && self.evidence.debt < MOST_DEBT {
                self.slow_by(1.0 / (1.0 + step));
                self.raises.step = (step * (1.0 + STEP_GROWTH * rough_square_root(step))).min(1.0);
            }
        }
    }

    pub(super) fn refused(
        &mut self,
        serial: u64,
        blames_pace: bool,
        streak: usize,
        traffic: &Traffic,
    ) {
        self.trust = 0;
        let starts = serial.saturating_sub(self.evidence.after) as f64;
        self.evidence.refusals += starts.min(1.0);
        if !blames_pace || starts == 0.0 {
            return;
        }
        self.evidence.debt += self.weight();
        self.answers_in_a_row = 0;
        // It takes one more to end the ramp, which is dear to end by chance.
        let is_too_much = self.evidence.debt >= MOST_DEBT + f64::from(u8::from(!self.was_cut()));
        // A streak may be an outage, which is no reason to cut.
        if is_too_much && starts >= ROUND && streak == 1 && traffic.answers > 0 {
            let factor = starts / (starts - self.evidence.refusals).max(1.0);
            self.take_up_slack(traffic);
            self.raises.shortest_round = 0.0;
            self.cut(factor.clamp(LEAST_CUT, MOST_CUT), traffic);
        }
    }

    /// A task got through only after many strikes, so there is a real limit, and the pace is over it.
    pub(super) fn starved(&mut self, serial: u64, traffic: &Traffic) {
        if serial > self.evidence.after && self.mode != Mode::Noise {
            self.best_gap = None;
            self.take_up_slack(traffic);
            self.cut(LEAST_CUT, traffic);
        }
    }

    /// A probe was answered, after a hold of this length.
    pub(super) fn hold_ended(&mut self, length: Duration, traffic: &Traffic) {
        if length.is_zero() {
            return;
        }
        self.forget_refusals(traffic);
        let Holds { last_length, answers_per_hold, answers, gaps } = mem::take(&mut self.holds);
        // Two holds may come close together by chance.
        self.holds.answers_per_hold = answers.max((answers_per_hold + answers) / 2.0);
        self.holds.last_length = length.as_secs_f64();
        let recurring = last_length.min(self.holds.last_length);
        if recurring > 0.0 {
            self.take_up_slack(traffic);
            // A limit that costs a hold to meet is met seldom.
            self.raises.shortest_round = recurring;
            // Halfway to the time for each answer, since a hold may outlast the server's need.
            let time = gaps / answers + recurring / self.holds.answers_per_hold;
            self.cut(rough_square_root(time / self.gap).max(1.0), traffic);
        }
    }

    /// Makes the next raise undo a cut, and come soon.
    pub(super) fn raise_boldly(&mut self) {
        (self.raises.step, self.raises.shortest_round) =
            (self.raises.step.max(LEAST_CUT - 1.0), 0.0);
    }

    pub(super) fn forget_holds(&mut self) {
        self.holds.last_length = 0.0;
    }

    pub(super) fn forget_refusals(&mut self, traffic: &Traffic) {
        self.evidence = Evidence { after: traffic.starts, ..Evidence::default() };
    }

    fn weight(&self) -> f64 {
        if self.mode == Mode::Noise { NOISE_WEIGHT } else { 1.0 }
    }

    /// Brings the gap and the width in line with each other and with what ran, so that a cut tells.
    fn take_up_slack(&mut self, traffic: &Traffic) {
        let span = FILL * traffic.latency.max(GRAIN.as_secs_f64() / OUTLIER);
        self.gap = self.gap.max(span / self.at_once().min(self.peak).max(1) as f64);
        self.width = span / self.gap;
    }

    fn cut(&mut self, factor: f64, traffic: &Traffic) {
        self.forget_refusals(traffic);
        self.peak = 0;
        // A gap far below the time for each answer held nothing back, so cutting it proves nothing.
        let gap = (self.gap * factor).max(traffic.time_per_answer);
        let best = self.best_gap.take().map_or(gap, |best| best.min(gap));
        if factor < MOST_CUT && self.gap > MOST_CUT * best {
            self.mode = Mode::Noise;
            (self.raises.step, self.raises.shortest_round) = (LEAST_CUT - 1.0, 0.0);
            self.slow_by(best / self.gap);
        } else {
            self.mode = Mode::Cut;
            // Earlier gaps are no guide if the pace is still far off.
            self.best_gap = (factor < MOST_CUT).then_some(best);
            self.raises.step = ((factor.max(LEAST_CUT) - 1.0) * FIRST_STEP).min(1.0);
            self.slow_by(factor);
        }
    }

    fn slow_by(&mut self, factor: f64) {
        let gap = (self.gap * factor).clamp(f64::EPSILON, LONGEST_GAP);
        (self.width, self.gap, self.raises.answers) = (self.width * self.gap / gap, gap, 0.0);
    }
}

/// Within 7%. `core` has no square root, but a float's bits are nearly its logarithm.
fn rough_square_root(number: f64) -> f64 {
    f64::from_bits(number.to_bits() / 2 + 1f64.to_bits() / 2)
}
