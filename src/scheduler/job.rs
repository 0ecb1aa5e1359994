use super::claim::{Cancelled, Claim};
use super::work::Work;
use core::pin::Pin;
use core::task::{Context, Poll, ready};
use core::{fmt, mem};
use futures::future::FusedFuture;
use pin_project_lite::pin_project;

pin_project! {
    /// A task that runs once a [`Scheduler`](super::Scheduler) has room for it. `T` can't be named.
    ///
    /// It asks for its slot at its first poll, and gives the task's own output. It doesn't borrow
    /// the scheduler, so it can be spawned. A job made by [`acquire`](super::Scheduler::acquire)
    /// has no task, and gives its slots as a [`Permit`](super::Permit).
    ///
    /// ```
    /// # use futures_settle::Scheduler;
    /// let job = Scheduler::new(4).run(async { 7 }).priority(10).weight(2);
    /// assert_eq!(smol::block_on(smol::spawn(job)), 7);
    /// ```
    ///
    /// # Cancelling
    ///
    /// Dropping it, at any stage, drops the task and then passes its slots on.
    ///
    /// # Panics
    ///
    /// A panic in the task does the same, and propagates. Polling the job after that, or after it
    /// has completed, panics.
    #[must_use = "a job does nothing until it is awaited"]
    // Options move the job, so this keeps them from one that has been polled.
    #[project(!Unpin)]
    pub struct Job<T> {
        #[pin]
        work: T,
        // `None` once it has completed or panicked. It comes last, so the slots outlast the task.
        claim: Option<Claim>,
    }
}

impl<T> Job<T> {
    /// Lets the job go ahead of waiting jobs with a lower priority. It is 0 by default, and equal
    /// priorities go in the order in which the jobs were made.
    ///
    /// ```
    /// # use futures_settle::Scheduler;
    /// let scheduler = Scheduler::new(1);
    /// let urgent = scheduler.run(async { "a user is waiting" }).priority(10);
    /// # assert_eq!(smol::block_on(urgent), "a user is waiting");
    /// ```
    pub fn priority(mut self, priority: i32) -> Self {
        let claim = self.claim();
        claim.position = claim.position.with_priority(priority);
        self
    }

    /// Makes the job take `weight` slots in place of one. 0 means 1.
    ///
    /// Lighter jobs behind it wait until it fits. A job that outweighs the limit runs alone.
    ///
    /// ```
    /// # use futures_settle::Scheduler;
    /// let megabytes = Scheduler::new(512);
    /// let resize = megabytes.run(async { "a large image" }).weight(200);
    /// # assert_eq!(smol::block_on(resize), "a large image");
    /// ```
    pub fn weight(mut self, weight: usize) -> Self {
        self.claim().weight = weight.max(1);
        self
    }

    pub(super) fn claim(&mut self) -> &mut Claim {
        self.claim.as_mut().expect("only a job that was never pinned can be moved")
    }
}

impl<T: Work> Job<T> {
    pub(super) fn new(work: T, claim: Claim) -> Self {
        Self { work, claim: Some(claim) }
    }

    pub(super) fn poll_job(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<T::Output, Cancelled>> {
        let claim = self.as_mut().project().claim.as_mut();
        let claim = claim.expect("`Job` polled after it completed or panicked");
        let slots = ready!(claim.poll_slots(cx.waker()));

        let mut ending = Ending(self);
        slots?;
        let job = ending.0.as_mut().project();
        let Poll::Ready(mut output) = job.work.poll(cx) else {
            mem::forget(ending);
            return Poll::Pending;
        };
        T::hand_over(job.claim, &mut output);
        Poll::Ready(Ok(output))
    }
}

/// Ends the job as it goes out of scope, so also when the task panics and the job is kept.
struct Ending<'a, T: Work>(Pin<&'a mut Job<T>>);

impl<T: Work> Drop for Ending<'_, T> {
    fn drop(&mut self) {
        let job = self.0.as_mut().project();
        let _released_last = job.claim.take();
        job.work.clear();
    }
}

impl<T: Work> Future for Job<T> {
    type Output = T::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T::Output> {
        self.poll_job(cx).map(|output| {
            output.unwrap_or_else(|Cancelled| unreachable!("it has no cancel handle"))
        })
    }
}

impl<T: Work> FusedFuture for Job<T> {
    fn is_terminated(&self) -> bool {
        self.claim.is_none()
    }
}

impl<T> fmt::Debug for Job<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut job = f.debug_struct("Job");
        if let Some(claim) = &self.claim {
            job.field("priority", &claim.position.priority.0).field("weight", &claim.weight);
        }
        job.finish_non_exhaustive()
    }
}
