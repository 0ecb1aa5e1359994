//! The one trait through which the engine asks the options.

use crate::error::Interrupted;
use core::task::Waker;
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
    /// The wait before the next attempt.
    pub delay: Duration,
}

/// How far a batch has been cut short. It only ever rises.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Halt {
    No,
    /// No further attempt starts.
    Stop,
    /// Running attempts are dropped, too.
    Cancel,
}

/// An option that holds a value, which a later call replaces.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Setting {
    Backoff,
    Budget,
    FailureLimit,
    Gate,
    Timeout,
}

/// How an attempt ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Success,
    Failure,
    Overload,
}

/// A number that a lane keeps for the gate, from one hook to the next.
pub type Ticket = u64;

/// An option implements the hooks that it needs. The others compile to nothing.
pub trait Policy<E> {
    /// Whether `poll_halt` can say anything but `No`.
    const CAN_HALT: bool = false;

    /// Supplied by the options that interrupt, since only they ask for `E: From<Interrupted>`.
    const TO_ERROR: Option<fn(Interrupted) -> E> = None;

    fn unset(&mut self, _setting: Setting) {}

    /// Called once, at the first poll.
    fn begin(&mut self, _total: Option<usize>) {}

    /// Gives the batch's own waker, before any `poll_halt` of that poll.
    fn watch(&mut self, _waker: &Waker) {}

    /// Asked before every attempt.
    fn poll_halt(&mut self) -> Halt {
        Halt::No
    }

    fn admits_task(&self) -> bool {
        true
    }

    /// Asked once a retry's delay is over. After a no, it wakes `waker` when it is worth asking again.
    fn admits_retry(&mut self, _index: usize, _ticket: &mut Ticket, _waker: &Waker) -> bool {
        true
    }

    fn attempt_started(&mut self, _ticket: &mut Ticket) {}

    fn timeout(&self) -> Option<Duration> {
        None
    }

    /// Runs the task's own code.
    #[inline]
    fn guard<R>(run: impl FnOnce() -> R) -> Result<R, E> {
        Ok(run())
    }

    fn is_overload(&mut self, _error: &E) -> bool {
        false
    }

    fn attempt_ended(&mut self, _ticket: &mut Ticket, _verdict: Verdict) {}

    fn allows_retry(&mut self, _error: &E) -> bool {
        true
    }

    /// The wait after `attempt`, counted from 1.
    fn delay(&mut self, _attempt: u32, _error: &E) -> Duration {
        Duration::ZERO
    }

    fn retrying(&mut self, _retry: &Retrying<'_, E>) {}

    fn settled(&mut self, _index: usize, _attempts: u32, _failed: bool) {}
}

impl<E> Policy<E> for () {}

/// Options nest in pairs. `&` and `|` ask both sides, so their order in the chain doesn't matter.
impl<E, A: Policy<E>, B: Policy<E>> Policy<E> for (A, B) {
    const CAN_HALT: bool = A::CAN_HALT || B::CAN_HALT;

    const TO_ERROR: Option<fn(Interrupted) -> E> = match A::TO_ERROR {
        None => B::TO_ERROR,
        some => some,
    };

    fn unset(&mut self, setting: Setting) {
        self.0.unset(setting);
        self.1.unset(setting);
    }

    fn begin(&mut self, total: Option<usize>) {
        self.0.begin(total);
        self.1.begin(total);
    }

    fn watch(&mut self, waker: &Waker) {
        self.0.watch(waker);
        self.1.watch(waker);
    }

    fn poll_halt(&mut self) -> Halt {
        self.0.poll_halt().max(self.1.poll_halt())
    }

    fn admits_task(&self) -> bool {
        self.0.admits_task() & self.1.admits_task()
    }

    fn admits_retry(&mut self, index: usize, ticket: &mut Ticket, waker: &Waker) -> bool {
        self.0.admits_retry(index, ticket, waker) & self.1.admits_retry(index, ticket, waker)
    }

    fn attempt_started(&mut self, ticket: &mut Ticket) {
        self.0.attempt_started(ticket);
        self.1.attempt_started(ticket);
    }

    fn timeout(&self) -> Option<Duration> {
        self.0.timeout().or(self.1.timeout())
    }

    #[inline]
    fn guard<R>(run: impl FnOnce() -> R) -> Result<R, E> {
        A::guard(|| B::guard(run))?
    }

    fn is_overload(&mut self, error: &E) -> bool {
        self.0.is_overload(error) | self.1.is_overload(error)
    }

    fn attempt_ended(&mut self, ticket: &mut Ticket, verdict: Verdict) {
        self.0.attempt_ended(ticket, verdict);
        self.1.attempt_ended(ticket, verdict);
    }

    fn allows_retry(&mut self, error: &E) -> bool {
        self.0.allows_retry(error) & self.1.allows_retry(error)
    }

    fn delay(&mut self, attempt: u32, error: &E) -> Duration {
        self.0.delay(attempt, error).max(self.1.delay(attempt, error))
    }

    fn retrying(&mut self, retry: &Retrying<'_, E>) {
        self.0.retrying(retry);
        self.1.retrying(retry);
    }

    fn settled(&mut self, index: usize, attempts: u32, failed: bool) {
        self.0.settled(index, attempts, failed);
        self.1.settled(index, attempts, failed);
    }
}
