//! The count of the tasks that have settled, for `on_progress` and for the stops that count failures.

use crate::chain::Settings;
use crate::hooks::observers::Progress;
use core::num::NonZeroUsize;

pub(super) struct Tally {
    progress: Progress,
    failures_in_a_row: usize,
    most_failures: Option<NonZeroUsize>,
    most_failures_in_a_row: Option<NonZeroUsize>,
}

impl Tally {
    #[inline]
    pub(super) fn new(settings: &Settings, total: Option<usize>) -> Self {
        Self {
            progress: Progress { index: 0, attempts: 0, done: 0, failed: 0, total },
            failures_in_a_row: 0,
            most_failures: settings.most_failures,
            most_failures_in_a_row: settings.most_failures_in_a_row,
        }
    }

    #[inline]
    pub(super) fn count(&mut self, index: usize, attempts: u32, failed: bool) -> Progress {
        self.progress.done = self.progress.done.saturating_add(1);
        self.progress.failed = self.progress.failed.saturating_add(failed.into());
        self.failures_in_a_row = if failed { self.failures_in_a_row.saturating_add(1) } else { 0 };
        Progress { index, attempts, ..self.progress }
    }

    #[inline]
    pub(super) fn calls_for_a_stop(&self) -> bool {
        let has_reached =
            |count, most: Option<NonZeroUsize>| most.is_some_and(|n| count >= n.get());
        has_reached(self.progress.failed, self.most_failures)
            || has_reached(self.failures_in_a_row, self.most_failures_in_a_row)
    }
}
