//! A limit that many callers share. It stands apart from the batch engine.

mod cancel;
mod claim;
#[cfg(test)]
mod interleavings;
mod job;
mod queue;
mod work;

pub use cancel::{CancelHandle, CancellableJob};
pub use job::Job;

use crate::parts::launch::Task;
use alloc::sync::Arc;
use claim::Claim;
use core::fmt;
use queue::Shared;
use work::{Kind, Work};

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
/// # Three traps
///
/// - **A job that awaits its own scheduler** deadlocks once all slots are held by such jobs. Let
///   only the innermost calls be jobs, or give each level its own scheduler.
/// - **A job keeps its slot while nobody polls it**, as in a stream whose consumer is busy. Wrap
///   the consumer's waits in [`alongside`](crate::BatchStream::alongside).
/// - **An [`attempt_timeout`](crate::Batch::attempt_timeout) around a job** counts its time in the
///   queue. Put the timeout inside the job.
///
/// `docs/scheduler.md` in the crate's source shows each, and a limit per host.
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
        K: Kind<T, F>,
    {
        let claim = Claim::new(self.shared.clone());
        Job::new(K::lazy(task), claim)
    }

    /// Changes the number of slots. 0 means 1. Lowering it interrupts nothing.
    ///
    /// ```
    /// # let scheduler = futures_settle::Scheduler::new(8);
    /// scheduler.set_limit(2);
    /// ```
    pub fn set_limit(&self, limit: usize) {
        self.shared.update(|queue| queue.limit = limit.max(1));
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
        self.shared.update(|queue| queue.paused = false);
    }

    /// How many jobs have their slots, whatever their weights.
    ///
    /// ```
    /// # let scheduler = futures_settle::Scheduler::new(8);
    /// assert_eq!(smol::block_on(scheduler.run(async { scheduler.running() }).weight(3)), 1);
    /// ```
    pub fn running(&self) -> usize {
        self.shared.lock().running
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
        self.shared.lock().waiting.len()
    }
}

impl fmt::Debug for Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The formatter may be the caller's code, so it runs after the lock is released.
        let queue = self.shared.lock();
        let (limit, paused, running, queued) =
            (queue.limit, queue.paused, queue.running, queue.waiting.len());
        drop(queue);
        f.debug_struct("Scheduler")
            .field("limit", &limit)
            .field("paused", &paused)
            .field("running", &running)
            .field("queued", &queued)
            .finish()
    }
}
