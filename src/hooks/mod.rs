//! The caller's closures and futures.
//!
//! A chain's hooks are a list: `()`, or a pair of a list and one more entry. Every entry is asked, so
//! the order of the chain doesn't matter.

pub(crate) mod entries;
mod observers;
mod permits;

pub use observers::{Progress, Retrying};
pub(crate) use permits::{Acquire, Permits};

use crate::admission::{Admission, Needs};
use core::task::Context;
use core::time::Duration;

/// How far a batch has been cut short. It only ever rises.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shutdown {
    No,
    /// No further attempt starts.
    Stop,
    /// Running attempts are dropped, too.
    Cancel,
}

/// For tasks `T` that fail with `E`. Each entry answers one question, and leaves the rest as they are.
pub trait Hooks<T, E> {
    /// Whether a panic is an error.
    const CATCHES_PANICS: bool = false;
    /// Whether `is_overload` can say yes.
    const ADAPTS: bool = false;

    fn is_busy(&mut self, _error: &E) -> bool {
        false
    }

    fn is_overload(&mut self, _error: &E) -> bool {
        false
    }

    fn allows_retry(&mut self, _error: &E) -> bool {
        true
    }

    /// The wait that the error asks for.
    fn delay(&mut self, _error: &E) -> Duration {
        Duration::ZERO
    }

    fn retrying(&mut self, _retry: &Retrying<'_, E>) {}

    fn settled(&mut self, _progress: Progress) {}

    fn poll_shutdown(&mut self, _cx: &mut Context<'_>) -> Shutdown {
        Shutdown::No
    }

    /// Finds the task's key and costs. Called once for each task of a batch that has a queue.
    fn measure(&mut self, _task: &T, _needs: &mut Needs, _admission: &mut Admission) {}

    /// Admission has forgotten the key with this number.
    fn forget_key(&mut self, _number: usize) {}

    /// Called once for each task of a chain that has a throttle.
    #[cfg(feature = "std")]
    fn throttle(&mut self, _task: &T) -> Option<crate::Throttle> {
        None
    }
}

impl<T, E> Hooks<T, E> for () {}

impl<T, E, A: Hooks<T, E>, B: Hooks<T, E>> Hooks<T, E> for (A, B) {
    const CATCHES_PANICS: bool = A::CATCHES_PANICS || B::CATCHES_PANICS;
    const ADAPTS: bool = A::ADAPTS || B::ADAPTS;

    fn is_busy(&mut self, error: &E) -> bool {
        self.0.is_busy(error) | self.1.is_busy(error)
    }

    fn is_overload(&mut self, error: &E) -> bool {
        self.0.is_overload(error) | self.1.is_overload(error)
    }

    fn allows_retry(&mut self, error: &E) -> bool {
        self.0.allows_retry(error) & self.1.allows_retry(error)
    }

    fn delay(&mut self, error: &E) -> Duration {
        self.0.delay(error).max(self.1.delay(error))
    }

    fn retrying(&mut self, retry: &Retrying<'_, E>) {
        self.0.retrying(retry);
        self.1.retrying(retry);
    }

    fn settled(&mut self, progress: Progress) {
        self.0.settled(progress);
        self.1.settled(progress);
    }

    fn poll_shutdown(&mut self, cx: &mut Context<'_>) -> Shutdown {
        self.0.poll_shutdown(cx).max(self.1.poll_shutdown(cx))
    }

    fn measure(&mut self, task: &T, needs: &mut Needs, admission: &mut Admission) {
        self.0.measure(task, needs, admission);
        self.1.measure(task, needs, admission);
    }

    fn forget_key(&mut self, number: usize) {
        self.0.forget_key(number);
        self.1.forget_key(number);
    }

    #[cfg(feature = "std")]
    fn throttle(&mut self, task: &T) -> Option<crate::Throttle> {
        self.0.throttle(task).or(self.1.throttle(task))
    }
}
