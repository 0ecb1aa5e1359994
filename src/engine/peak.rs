//! When to give memory back.

/// Less than this isn't worth it.
const SMALLEST: usize = 64;

/// A load that only wavers must not allocate over and over.
const FALL: usize = 4;

/// The highest load since memory was last given back.
#[derive(Default)]
pub(super) struct Peak(usize);

impl Peak {
    #[inline]
    pub(super) fn get(&self) -> usize {
        self.0
    }

    /// Notes the load. If that has fallen far, it is the new peak.
    #[inline]
    pub(super) fn has_fallen(&mut self, load: usize) -> bool {
        let has_fallen = self.0 > SMALLEST.max(load.saturating_mul(FALL));
        self.0 = if has_fallen { load } else { self.0.max(load) };
        has_fallen
    }
}
