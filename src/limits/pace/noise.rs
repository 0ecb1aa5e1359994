//! Notices refusals that slowing down doesn't stop, and tolerates them for a while. Times are in seconds.
//!
//! At a real limit, the time for each accepted start stays the same until the refusals end. If it grows with the gap
//! and they go on, they have another cause, and cuts would slow the batch without end.

/// The share of starts that may be refused without a cut.
const TOLERANCE: f64 = 0.125;
/// So many answers in a row show that the refusals have ended.
pub(super) const CALM: u64 = 32;
/// The fewest starts over which to measure the time for each accepted one.
const SAMPLE: f64 = 8.0;
/// Cuts were in vain if both the gap and that time have grown by this factor.
const IN_VAIN: f64 = 1.5;
/// A cut by more than this shows a pace so far off that what was measured at it is no guide.
const FAR_OFF: f64 = 4.0;
/// The most noise that is believed, since a real limit taken for noise costs that share of the requests.
const MOST_NOISE: f64 = 0.5;
/// Tolerated on top of the noise, which comes in clumps.
const MARGIN: f64 = 0.2;
/// For how many starts noise is tolerated before it must be shown again.
const TOLERATED_STARTS: u32 = 1000;

#[derive(Default)]
pub(super) struct Noise {
    /// The share of starts that were refused when noise was found.
    share: f64,
    starts_left: u32,
    answers_in_a_row: u64,
    /// Kept from a cut until the refusals end.
    trouble: Option<Trouble>,
}

struct Trouble {
    /// The least time for each accepted start so far, and the gap that gave it.
    best_time: f64,
    best_gap: f64,
    sample: Sample,
}

#[derive(Default)]
struct Sample {
    time: f64,
    starts: f64,
    refusals: f64,
}

impl Noise {
    /// The share of starts that are taken to be refused at any pace.
    pub(super) fn share(&self) -> f64 {
        if self.starts_left > 0 { self.share } else { 0.0 }
    }

    /// The share of starts that may be refused without a cut.
    pub(super) fn tolerance(&self) -> f64 {
        if self.starts_left > 0 { self.share + MARGIN } else { TOLERANCE }
    }

    pub(super) fn started(&mut self, waited: f64) {
        self.starts_left = self.starts_left.saturating_sub(1);
        if let Some(Trouble { sample, .. }) = &mut self.trouble {
            sample.time += waited;
            sample.starts += 1.0;
        }
    }

    pub(super) fn add_time(&mut self, time: f64) {
        if let Some(Trouble { sample, .. }) = &mut self.trouble {
            sample.time += time;
        }
    }

    pub(super) fn answered(&mut self) {
        self.answers_in_a_row += 1;
        if self.answers_in_a_row >= CALM {
            self.trouble = None;
        }
    }

    pub(super) fn refused(&mut self) {
        if let Some(Trouble { sample, .. }) = &mut self.trouble {
            sample.refusals += 1.0;
        }
    }

    pub(super) fn end_calm(&mut self) {
        self.answers_in_a_row = 0;
    }

    /// Called before each cut. If the last ones were in vain, gives the gap to go back to instead.
    pub(super) fn review(&mut self, gap: f64, cut: f64) -> Option<f64> {
        self.starts_left = 0;
        if cut > FAR_OFF {
            self.trouble = None;
            return None;
        }
        let trouble = self.trouble.get_or_insert(Trouble {
            best_time: f64::INFINITY,
            best_gap: gap,
            sample: Sample::default(),
        });
        if trouble.sample.starts < SAMPLE {
            return None;
        }
        let Sample { time, starts, refusals } = core::mem::take(&mut trouble.sample);
        let time = time / (starts - refusals).max(1.0);
        if time < trouble.best_time {
            (trouble.best_time, trouble.best_gap) = (time, gap);
        } else if time > IN_VAIN * trouble.best_time && gap > IN_VAIN * trouble.best_gap {
            (self.share, self.starts_left) =
                ((refusals / starts).min(MOST_NOISE), TOLERATED_STARTS);
            return self.trouble.take().map(|trouble| trouble.best_gap);
        }
        None
    }
}
