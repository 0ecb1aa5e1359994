//! The waker that the set has given a group.

#[cfg(test)]
use super::interleavings::{AtomicBool, AtomicWaker};
use core::sync::atomic::Ordering::{Acquire, Release};
use core::task::Waker;
use spin::Once;
#[cfg(not(test))]
use {core::sync::atomic::AtomicBool, futures::task::AtomicWaker};

/// An `AtomicWaker` alone would do, but costs six atomic operations for each wake. A set gives a
/// future the same waker each time, though it doesn't promise to, and that one needs none.
#[derive(Default)]
pub(super) struct GroupWaker {
    first: Once<Waker>,
    has_changed: AtomicBool,
    latest: AtomicWaker,
}

impl GroupWaker {
    /// The group's word must be taken after this. A wake then either is in it, or finds `waker`.
    #[inline]
    pub(super) fn register(&self, waker: &Waker) {
        let first = self.first.call_once(|| waker.clone());
        if !first.will_wake(waker) || self.has_changed.load(Acquire) {
            self.latest.register(waker);
            self.has_changed.store(true, Release);
        }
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
