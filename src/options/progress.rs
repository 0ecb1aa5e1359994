use super::prelude::*;

impl<P: Runnable> Batch<P> {
    /// Calls `callback` once for each task as it settles, cancelled ones too.
    ///
    /// The tasks that `try_all_bounded` drops after an error don't settle, and are not reported.
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// let mut seen = Vec::new();
    /// let tasks = (0..2).map(|n| async move { n });
    /// smol::block_on(tasks.join_bounded(2).on_progress(|p| seen.push((p.done, p.total))));
    /// assert_eq!(seen, [(1, Some(2)), (2, Some(2))]);
    /// ```
    pub fn on_progress<F>(self, callback: F) -> Batch<impl Like<With<P, OnProgress<F>>>>
    where
        F: FnMut(Progress),
    {
        self.with(OnProgress { callback, done: 0, failed: 0, total: None })
    }
}

/// A task that has just settled, and the counts so far, as [`Batch::on_progress`] reports them.
///
/// ```
/// # use futures_settle::{IteratorExt, Progress};
/// fn show(Progress { done, failed, total, .. }: Progress) {
///     eprintln!("{done} of {total:?} done, {failed} failed");
/// }
///
/// let tasks = ["1", "x"].iter().map(|text| async { text.parse::<u8>() });
/// assert_eq!(smol::block_on(tasks.settle_bounded(2).on_progress(show)).len(), 2);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The task's position in the input, from 0.
    pub index: usize,
    /// How many attempts of this task were started.
    pub attempts: u32,
    /// How many tasks have settled, this one included.
    pub done: usize,
    /// How many of those settled with an error.
    pub failed: usize,
    /// The number of tasks, if the input stated it exactly at the first poll.
    pub total: Option<usize>,
}

pub struct OnProgress<F> {
    callback: F,
    done: usize,
    failed: usize,
    total: Option<usize>,
}

impl<E, F: FnMut(Progress)> Policy<E> for OnProgress<F> {
    fn begin(&mut self, total: Option<usize>) {
        self.total = total;
    }

    fn settled(&mut self, index: usize, attempts: u32, failed: bool) {
        self.done = self.done.saturating_add(1);
        self.failed = self.failed.saturating_add(usize::from(failed));
        (self.callback)(Progress {
            index,
            attempts,
            done: self.done,
            failed: self.failed,
            total: self.total,
        });
    }
}
