use super::claim::{Cancelled, Claim};
use crate::parts::launch::Task;
use core::cmp::Reverse;
use core::marker::PhantomData;
use core::pin::Pin;
use core::task::{Context, Poll, ready};
use core::{fmt, mem};
use futures::future::FusedFuture;
use pin_project_lite::pin_project;

pin_project! {
    /// A task that runs once a [`Scheduler`](super::Scheduler) has room for it. `T` can't be named.
    ///
    /// It asks for its slot at its first poll, and gives the task's own output. It doesn't borrow
    /// the scheduler, so it can be spawned.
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

pin_project! {
    /// A task `T` of the kind `K`, and then its future `F`.
    pub struct Work<K, T, F> {
        task: Option<T>,
        #[pin]
        future: Option<F>,
        kind: PhantomData<fn(K)>,
    }
}

impl<T> Job<T> {
    /// Lets the job go ahead of waiting jobs with a lower priority. It is 0 by default, and equal
    /// priorities go in the order of the calls to `run`.
    ///
    /// ```
    /// # use futures_settle::Scheduler;
    /// let scheduler = Scheduler::new(1);
    /// let urgent = scheduler.run(async { "a user is waiting" }).priority(10);
    /// # assert_eq!(smol::block_on(urgent), "a user is waiting");
    /// ```
    pub fn priority(mut self, priority: i32) -> Self {
        self.claim().place.priority = Reverse(priority);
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

impl<K, T: Task<K, Future = F>, F: Future> Job<Work<K, T, F>> {
    pub(super) fn new(task: T, claim: Claim) -> Self {
        Self {
            work: Work { task: Some(task), future: None, kind: PhantomData },
            claim: Some(claim),
        }
    }

    pub(super) fn poll_job(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<F::Output, Cancelled>> {
        let claim = self.as_mut().project().claim.as_mut();
        let slots = ready!(
            claim.expect("`Job` polled after it completed or panicked").poll_slots(cx.waker())
        );

        let mut ending = Ending(self);
        slots?;
        let mut work = ending.0.as_mut().project().work.project();
        if let Some(task) = work.task.take() {
            work.future.set(Some(task.start()));
        }
        let polled = work.future.as_pin_mut().expect("a job with slots has a future").poll(cx);
        if polled.is_pending() {
            mem::forget(ending);
        }
        polled.map(Ok)
    }
}

/// Ends the job as it goes out of scope, so also when the task panics and the job is kept.
struct Ending<'a, K, T, F>(Pin<&'a mut Job<Work<K, T, F>>>);

impl<K, T, F> Drop for Ending<'_, K, T, F> {
    fn drop(&mut self) {
        let job = self.0.as_mut().project();
        let _released_last = job.claim.take();
        let mut work = job.work.project();
        *work.task = None;
        work.future.set(None);
    }
}

impl<K, T: Task<K, Future = F>, F: Future> Future for Job<Work<K, T, F>> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        self.poll_job(cx).map(|output| {
            output.unwrap_or_else(|Cancelled| unreachable!("it has no cancel handle"))
        })
    }
}

impl<K, T: Task<K, Future = F>, F: Future> FusedFuture for Job<Work<K, T, F>> {
    fn is_terminated(&self) -> bool {
        self.claim.is_none()
    }
}

impl<T> fmt::Debug for Job<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut job = f.debug_struct("Job");
        if let Some(claim) = &self.claim {
            job.field("priority", &claim.place.priority.0).field("weight", &claim.weight);
        }
        job.finish_non_exhaustive()
    }
}
