use super::claim::{Cancelled, Token};
use super::job::Job;
use super::queue::Position;
use super::shared::Shared;
use super::work::Work;
use crate::error::Interrupted;
use alloc::sync::Arc;
use core::fmt;
use core::pin::Pin;
use core::task::{Context, Poll};
use futures::future::FusedFuture;
use pin_project_lite::pin_project;

impl<T> Job<T> {
    /// Gives the job a handle that can take it out of the queue. It comes after the other options.
    ///
    /// ```
    /// # use futures_settle::{Interrupted, Scheduler};
    /// let (job, handle) = Scheduler::new(1).run(async { 7 }).cancellable();
    /// assert!(handle.cancel());
    /// assert_eq!(smol::block_on(job), Err(Interrupted::Cancelled));
    /// ```
    pub fn cancellable(mut self) -> (CancellableJob<T>, CancelHandle) {
        let claim = self.claim();
        let token = claim.token.insert(Arc::default()).clone();
        let handle = CancelHandle { shared: claim.shared.clone(), position: claim.position, token };
        (CancellableJob { job: self }, handle)
    }
}

pin_project! {
    /// A [`Job`] that gives `Err(Interrupted::Cancelled)` if its [`CancelHandle`] stops it in time.
    /// Dropping it and panics act as for any job.
    ///
    /// ```
    /// # use futures_settle::Scheduler;
    /// let (job, _handle) = Scheduler::new(1).run(async { 7 }).cancellable();
    /// assert_eq!(smol::block_on(job), Ok(7));
    /// ```
    #[must_use = "a job does nothing until it is awaited"]
    pub struct CancellableJob<T> {
        #[pin]
        job: Job<T>,
    }
}

impl<T: Work> Future for CancellableJob<T> {
    type Output = Result<T::Output, Interrupted>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.project().job.poll_job(cx).map_err(|Cancelled| Interrupted::Cancelled)
    }
}

impl<T: Work> FusedFuture for CancellableJob<T> {
    fn is_terminated(&self) -> bool {
        self.job.is_terminated()
    }
}

impl<T> fmt::Debug for CancellableJob<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("CancellableJob").field(&self.job).finish()
    }
}

/// Cancels one job while it has no slot, from any thread. Dropping the handle cancels nothing.
///
/// ```
/// # use futures_settle::Scheduler;
/// let (job, handle) = Scheduler::new(1).run(async { 7 }).cancellable();
/// assert!(std::thread::spawn(move || handle.cancel()).join().unwrap());
/// assert!(smol::block_on(job).is_err());
/// ```
#[derive(Clone)]
pub struct CancelHandle {
    shared: Arc<Shared>,
    position: Position,
    token: Arc<Token>,
}

impl CancelHandle {
    /// Cancels the job unless it has been given its slot, and says whether the task will never run.
    ///
    /// So it is also true for a job that was cancelled before, or dropped before it ran. To end a
    /// job that has its slot, drop its future.
    ///
    /// ```
    /// # use futures_settle::Scheduler;
    /// let (job, handle) = Scheduler::new(1).run(async { 7 }).cancellable();
    /// assert_eq!(smol::block_on(job), Ok(7));
    /// assert!(!handle.cancel());
    /// ```
    pub fn cancel(&self) -> bool {
        self.token.cancel(&self.shared, self.position)
    }
}

impl fmt::Debug for CancelHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CancelHandle").finish_non_exhaustive()
    }
}
