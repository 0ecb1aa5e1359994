//! The waker that the set, or the executor, has given a group.

#[cfg(test)]
use super::interleavings::{AtomicBool, AtomicWaker};
use core::sync::atomic::Ordering::{Acquire, Release};
use core::task::Waker;
use spin::Once;
#[cfg(not(test))]
use {core::sync::atomic::AtomicBool, futures::task::AtomicWaker};

/// An `AtomicWaker` alone would do, but costs six atomic operations for each wake. A future mostly
/// gets the same waker each time, though that isn't promised, and that one needs none.
#[derive(Default)]
pub(super) struct GroupWaker {
    first: Once<Waker>,
    has_changed: AtomicBool,
    latest: AtomicWaker,
}

impl GroupWaker {
    /// Says whether anything was stored, which other threads have yet to see.
    #[inline]
    pub(super) fn register(&self, waker: &Waker) -> bool {
        let is_first = !self.first.is_completed();
        let first = self.first.call_once(|| waker.clone());
        let has_changed = !is_first && (!first.will_wake(waker) || self.has_changed.load(Acquire));
        if has_changed {
            self.latest.register(waker);
            self.has_changed.store(true, Release);
        }
        is_first || has_changed
    }

    #[inline]
    pub(super) fn wake(&self) {
        if self.has_changed.load(Acquire) {
            self.latest.wake();
        } else if let Some(first) = self.first.get() {
            first.wake_by_ref();
        }
    }
}
