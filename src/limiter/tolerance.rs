//! Tells a limit from noise, which is the share that a server refuses however slowly it is called.
//!
//! Refusals fill a leaky bucket that each start drains a little, and more so the more noise there
//! is. The pace is cut when the bucket overflows.

use super::pace::LEAST_CUT;

/// How many slow attempts measure the noise after a cut.
pub(super) const SAMPLES: u32 = 6;

/// More than this is taken for overload by many clients.
const MOST_NOISE: f64 = 0.4;
/// The share of refusals that is tolerated beyond the noise.
const ALLOWANCE: f64 = 0.125;
/// Of the bucket, without noise.
const CAPACITY: f64 = 2.5;
const FEWEST_STARTS_FOR_A_CUT: u32 = 10;
const DEEPEST_CUT: f64 = 3.0;
/// With this many starts for each answer, a limit is certain and no sample is needed.
const SURELY_A_LIMIT: f64 = 3.5;
/// How many outcomes the shares are averaged over.
const MEMORY: f64 = 16.0;

#[derive(Default)]
pub(super) struct Tolerance {
    /// The share of the latest attempts that was refused.
    share: f64,
    /// The same, of the slow attempts alone. Counting all would make every limit look like noise.
    noise: f64,
    /// The slow attempts are the `SAMPLES` that follow the one with this number.
    sample_after: Option<u64>,
    /// The bucket.
    excess: f64,
    /// The number of the first attempt since the last reset, and the counts from it on.
    first: Option<u64>,
    starts: u32,
    refusals: u32,
}

/// There were too many refusals.
pub(super) struct Excess {
    /// The factor by which the pace is to fall.
    pub(super) cut: f64,
    /// How much slower than that the sample of the noise is to go, if one is needed.
    pub(super) slowdown_to_sample: Option<f64>,
}

impl Tolerance {
    pub(super) fn share(&self) -> f64 {
        self.share
    }

    fn tolerated(&self) -> f64 {
        self.noise.min(MOST_NOISE)
    }

    /// How many refusals in a row the noise alone may well cause.
    pub(super) fn run_by_chance(&self) -> f64 {
        20.0 * self.tolerated()
    }

    /// Attempts that have already started no longer count, since the pace has changed.
    pub(super) fn reset(&mut self) {
        (self.first, self.starts, self.refusals, self.excess) = (None, 0, 0, 0.0);
    }

    pub(super) fn sample_after(&mut self, attempt: u64) {
        self.sample_after = Some(attempt);
    }

    pub(super) fn started(&mut self, attempt: u64) {
        self.first.get_or_insert(attempt);
        self.starts = self.starts.saturating_add(1);
        self.excess = (self.excess - ALLOWANCE - self.tolerated()).max(0.0);
    }

    pub(super) fn answered(&mut self, attempt: u64) {
        self.record(attempt, 0.0);
    }

    pub(super) fn refused(&mut self, attempt: u64) -> Option<Excess> {
        // An attempt from before the last cut was refused at a pace that no longer holds.
        self.first.filter(|&first| attempt >= first)?;
        self.record(attempt, 1.0);
        self.refusals = self.refusals.saturating_add(1);
        self.excess += 1.0;
        if self.excess < CAPACITY + self.run_by_chance() || self.starts < FEWEST_STARTS_FOR_A_CUT {
            return None;
        }
        let accepted = self.starts.saturating_sub(self.refusals).max(1);
        let overshoot = f64::from(self.starts) / f64::from(accepted);
        let cut = (overshoot * (1.0 - self.tolerated())).clamp(LEAST_CUT, DEEPEST_CUT);
        let to_half_of_what_was_served = 2.0 * overshoot.max(LEAST_CUT) / cut;
        let slowdown_to_sample = (overshoot < SURELY_A_LIMIT).then_some(to_half_of_what_was_served);
        Some(Excess { cut, slowdown_to_sample })
    }

    fn record(&mut self, attempt: u64, refused: f64) {
        self.share += (refused - self.share) / MEMORY;
        let is_sample = |after: u64| (after + 1..=after + u64::from(SAMPLES)).contains(&attempt);
        if self.sample_after.is_some_and(is_sample) {
            self.noise += (refused - self.noise) / MEMORY;
        } else {
            // Noise that has stopped is forgotten.
            self.noise = self.noise.min(20.0 * self.share);
        }
    }
}
