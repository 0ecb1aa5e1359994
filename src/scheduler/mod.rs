//! A limit that many callers share. It stands apart from the batch engine.

mod cancel;
mod claim;
mod full;
mod idle;
#[cfg(test)]
mod interleavings;
mod job;
mod permit;
mod queue;
mod shared;
mod work;

pub use cancel::{CancelHandle, CancellableJob};
pub use full::SchedulerFull;
pub use job::Job;
pub use permit::Permit;

use crate::task::Task;
use alloc::sync::Arc;
use claim::Claim;
use core::fmt;
use futures::future::FusedFuture;
use idle::Idle;
use permit::Acquire;
use shared::Shared;
use work::Work;

/// One limit for tasks that arrive one by one, from any number of callers and threads.
///
/// Clones share the limit. There is nothing to spawn: a job runs inside whoever awaits it, so jobs
/// may borrow, and differ in type. Queueing and cancelling take O(log n).
///
/// ```
/// use futures_settle::Scheduler;
///
/// let database = Scheduler::new(10);
/// let report = database.run(async { "rows" });
/// let login = database.run(async { true }).priority(10);
///
/// assert_eq!(smol::block_on(futures::future::join(report, login)), ("rows", true));
/// ```
///
/// A job *exists* from the call that makes it until it ends, is cancelled or is dropped, whether or
/// not it was polled. [`try_run`](Self::try_run) sheds load by that count, and [`idle`](Self::idle)
/// waits until it is 0.
///
/// A batch shares the limit through `.with_permit(|| scheduler.acquire())`. That wait is outside
/// `attempt_timeout`, and a stop ends it.
///
/// # Three traps
///
/// - **A job that awaits its own scheduler** deadlocks once all slots are held by such jobs. Let
///   only the innermost calls be jobs, or give each level its own scheduler.
/// - **A job keeps its slot while nobody polls it**, as in a stream whose consumer is busy. Wrap
///   the consumer's waits in [`alongside`](crate::BatchStream::alongside).
/// - **An [`attempt_timeout`](crate::Batch::attempt_timeout) around a job** counts its time in the
///   queue. Use `with_permit`, or put the timeout inside the job.
///
/// `docs/scheduler.md` in the crate's source has more on each, and lists the guarantees.
#[derive(Clone)]
pub struct Scheduler {
    shared: Arc<Shared>,
}

impl Scheduler {
    /// A scheduler with `limit` slots. 0 means 1.
    ///
    /// ```
    /// let scheduler = futures_settle::Scheduler::new(8);
    /// assert_eq!(scheduler.running(), 0);
    /// ```
    pub fn new(limit: usize) -> Self {
        Self { shared: Arc::new(Shared::new(limit.max(1))) }
    }

    /// Makes a [`Job`] of a future, or of a closure that makes one once the job has its slot.
    ///
    /// At its first poll the job starts if it fits and nothing waits ahead of it. Otherwise it queues.
    ///
    /// ```
    /// # use futures_settle::Scheduler;
    /// let scheduler = Scheduler::new(8);
    /// let text = String::from("borrowed");
    /// assert_eq!(smol::block_on(scheduler.run(|| async { text.len() })), 8);
    /// ```
    #[doc(alias = "add")]
    pub fn run<K, T, F, R>(&self, task: T) -> Job<impl Work<Output = R> + use<K, T, F, R>>
    where
        T: Task<K, Future = F>,
        F: Future<Output = R>,
    {
        let claim = Claim::new(&self.shared);
        Job::new(task.lazy(), claim)
    }

    /// As [`run`](Self::run), unless `max_jobs` jobs exist already. 0 refuses all.
    ///
    /// Every job counts as one, whatever its weight, and whether it runs, waits or has not been
    /// polled. The check and the count are one step, so callers that race can't exceed `max_jobs`.
    ///
    /// ```
    /// # use futures_settle::Scheduler;
    /// let scheduler = Scheduler::new(8);
    /// let job = scheduler.try_run(async { 1 }, 1).unwrap();
    /// assert!(scheduler.try_run(async { 2 }, 1).is_err());
    /// assert_eq!(smol::block_on(job), 1);
    /// assert!(scheduler.try_run(async { 3 }, 1).is_ok());
    /// ```
    pub fn try_run<K, T, F, R>(
        &self,
        task: T,
        max_jobs: usize,
    ) -> Result<Job<impl Work<Output = R> + use<K, T, F, R>>, SchedulerFull<T>>
    where
        T: Task<K, Future = F>,
        F: Future<Output = R>,
    {
        match Claim::try_new(&self.shared, max_jobs) {
            Some(claim) => Ok(Job::new(task.lazy(), claim)),
            None => Err(SchedulerFull { task }),
        }
    }

    /// Makes a [`Job`] with no task. It waits as any other, and then runs until the [`Permit`] that
    /// it gives is dropped.
    ///
    /// ```
    /// # use futures_settle::Scheduler;
    /// let scheduler = Scheduler::new(8);
    /// let permit = smol::block_on(scheduler.acquire().priority(10).weight(2));
    /// assert_eq!(scheduler.running(), 1);
    /// drop(permit);
    /// assert_eq!(scheduler.running(), 0);
    /// ```
    pub fn acquire(&self) -> Job<impl Work<Output = Permit> + use<>> {
        Job::new(Acquire, Claim::new(&self.shared))
    }

    /// Completes once no job exists, or none did at some moment since its first poll.
    ///
    /// It keeps no new job out, and any number may wait. It also waits for a job that was never
    /// polled, and for a permit, so don't await it while you hold either.
    ///
    /// ```
    /// # use futures::FutureExt;
    /// # let scheduler = futures_settle::Scheduler::new(8);
    /// let job = scheduler.run(async {});
    /// assert_eq!(scheduler.idle().now_or_never(), None);
    /// smol::spawn(job).detach();
    /// smol::block_on(scheduler.idle());
    /// ```
    #[doc(alias = "onIdle", alias = "drain")]
    #[must_use = "this does nothing until it is awaited"]
    pub fn idle(&self) -> impl FusedFuture<Output = ()> + fmt::Debug + Send + Sync + Unpin + use<> {
        Idle::new(self.shared.clone())
    }

    /// The number of slots.
    ///
    /// ```
    /// assert_eq!(futures_settle::Scheduler::new(8).limit(), 8);
    /// ```
    pub fn limit(&self) -> usize {
        self.shared.lock().queue.limit
    }

    /// Changes the number of slots. 0 means 1. Lowering it interrupts nothing.
    ///
    /// ```
    /// # let scheduler = futures_settle::Scheduler::new(8);
    /// scheduler.set_limit(2);
    /// ```
    pub fn set_limit(&self, limit: usize) {
        self.shared.update(|state| state.queue.limit = limit.max(1));
    }

    /// Holds back the jobs that have no slot yet, until [`resume`](Self::resume).
    ///
    /// ```
    /// # use futures::FutureExt;
    /// # let scheduler = futures_settle::Scheduler::new(8);
    /// scheduler.pause();
    /// assert_eq!(scheduler.run(async { 7 }).now_or_never(), None);
    /// ```
    pub fn pause(&self) {
        self.shared.lock().paused = true;
    }

    /// Ends a [`pause`](Self::pause), however often that was called.
    ///
    /// ```
    /// # use futures::FutureExt;
    /// # let scheduler = futures_settle::Scheduler::new(8);
    /// scheduler.pause();
    /// scheduler.resume();
    /// assert_eq!(scheduler.run(async { 7 }).now_or_never(), Some(7));
    /// ```
    pub fn resume(&self) {
        self.shared.update(|state| state.paused = false);
    }

    /// Whether a [`pause`](Self::pause) is in force.
    ///
    /// ```
    /// # let scheduler = futures_settle::Scheduler::new(8);
    /// scheduler.pause();
    /// assert!(scheduler.is_paused());
    /// ```
    pub fn is_paused(&self) -> bool {
        self.shared.lock().paused
    }

    /// How many jobs have their slots, whatever their weights.
    ///
    /// ```
    /// # let scheduler = futures_settle::Scheduler::new(8);
    /// assert_eq!(smol::block_on(scheduler.run(async { scheduler.running() }).weight(3)), 1);
    /// ```
    pub fn running(&self) -> usize {
        self.shared.lock().queue.running
    }

    /// How many jobs have been polled, and wait for a slot.
    ///
    /// ```
    /// # use futures::FutureExt;
    /// # let scheduler = futures_settle::Scheduler::new(8);
    /// scheduler.pause();
    /// let mut job = Box::pin(scheduler.run(async {}));
    /// assert_eq!(job.as_mut().now_or_never(), None);
    /// assert_eq!(scheduler.queued(), 1);
    /// ```
    pub fn queued(&self) -> usize {
        self.shared.lock().queue.waiting.len()
    }
}

impl fmt::Debug for Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The formatter may be the caller's code, so it runs after the lock is released.
        let state = self.shared.lock();
        let (limit, paused, running, queued) =
            (state.queue.limit, state.paused, state.queue.running, state.queue.waiting.len());
        drop(state);
        f.debug_struct("Scheduler")
            .field("limit", &limit)
            .field("paused", &paused)
            .field("running", &running)
            .field("queued", &queued)
            .finish()
    }
}
