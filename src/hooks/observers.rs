//! What `on_retry` and `on_progress` are told.

use core::time::Duration;

/// A failed attempt that is about to be retried, as [`on_retry`](crate::Batch::on_retry) sees it.
///
/// ```
/// # use futures_settle::{IteratorExt, Retrying};
/// fn log(retry: &Retrying<&str>) {
///     eprintln!("task {} failed with {}; again in {:?}", retry.index, retry.error, retry.delay);
/// }
///
/// let tasks = [|| async { Err::<(), _>("busy") }].into_iter();
/// let results = smol::block_on(tasks.settle_bounded(1).retries(2).on_retry(log));
/// assert_eq!(results, [Err("busy")]);
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct Retrying<'a, E> {
    /// The task's position in the input, from 0.
    pub index: usize,
    /// The attempt that failed, from 1.
    pub attempt: u32,
    /// What it failed with.
    pub error: &'a E,
    /// The wait before the next attempt. After a refusal it is the server's delay, or zero if that
    /// gave none, and the pace may add to it.
    pub delay: Duration,
    /// Whether the error was a refusal under [`wait_out`](crate::Batch::wait_out).
    pub refused: bool,
}

/// A task that has just settled, and the counts so far, as [`on_progress`](crate::Batch::on_progress) reports them.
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
