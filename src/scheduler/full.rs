//! The error of `try_run`.

use core::error::Error;
use core::fmt;

/// [`try_run`](super::Scheduler::try_run) found too many jobs. This holds the task, untouched.
///
/// ```
/// # use futures_settle::Scheduler;
/// let full = Scheduler::new(1).try_run(async { 7 }, 0).unwrap_err();
/// assert_eq!(full.to_string(), "the scheduler is full");
/// ```
pub struct SchedulerFull<T> {
    pub(super) task: T,
}

impl<T> SchedulerFull<T> {
    /// Hands the task back, to be run later or elsewhere.
    ///
    /// ```
    /// # use futures_settle::Scheduler;
    /// let (primary, spare) = (Scheduler::new(1), Scheduler::new(1));
    /// let full = primary.try_run(async { 7 }, 0).unwrap_err();
    /// assert_eq!(smol::block_on(spare.run(full.into_task())), 7);
    /// ```
    pub fn into_task(self) -> T {
        self.task
    }
}

impl<T> fmt::Debug for SchedulerFull<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SchedulerFull").finish_non_exhaustive()
    }
}

impl<T> fmt::Display for SchedulerFull<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the scheduler is full")
    }
}

impl<T> Error for SchedulerFull<T> {}
