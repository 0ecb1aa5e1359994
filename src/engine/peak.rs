//! When to give memory back.

/// Less than this isn't worth it.
const SMALLEST: usize = 64;

/// A load that only wavers must not allocate over and over.
const FALL: usize = 4;

/// One task that outlives a burst keeps the tables' indexes as long as they then were, and each trim
/// walks those. So a later peak must be this share of the highest, or trims would take quadratic time.
const SHARE_OF_HIGHEST: usize = 4096;

/// The highest load since memory was last given back.
#[derive(Default)]
pub(super) struct Peak {
    latest: usize,
    highest: usize,
}

impl Peak {
    #[inline]
    pub(super) fn get(&self) -> usize {
        self.latest
    }

    /// Notes the load. If that has fallen far, it is the new peak, and this gives the old one.
    #[inline]
    pub(super) fn fall_to(&mut self, load: usize) -> Option<usize> {
        let peak = self.latest.max(load);
        self.latest = peak;
        if peak <= SMALLEST.max(load.saturating_mul(FALL))
            || peak <= self.highest / SHARE_OF_HIGHEST
        {
            return None;
        }
        (self.latest, self.highest) = (load, self.highest.max(peak));
        Some(peak)
    }
}
