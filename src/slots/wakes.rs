//! The wakers of a group of slots. This is the only part of a batch that other threads touch.

use super::bits::Bits;
use super::group_waker::GroupWaker;
use crate::storage::GROUP;
use crate::sync::{Arc, Wake};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use core::task::Waker;

#[derive(Default)]
pub(super) struct Wakes {
    /// A bit for each slot that has been woken since the last `take`.
    woken: Bits,
    /// The slot that was woken first. It only decides where a turn begins, so it may be stale.
    first: AtomicUsize,
    /// Woken by that first slot. The others find the word set, and leave it at that.
    group: GroupWaker,
}

impl Wakes {
    pub(super) fn waker(wakes: &Arc<Self>, slot: usize) -> Waker {
        Arc::new(SlotWaker { wakes: wakes.clone(), bit: slot % GROUP }).into()
    }

    /// From here on, a wake either shows in `any` or finds `waker`.
    #[inline]
    pub(super) fn register(&self, waker: &Waker) {
        if self.group.register(waker) {
            self.synchronize();
        }
    }

    /// Has `any` see every wake so far.
    #[inline]
    pub(super) fn synchronize(&self) {
        self.woken.synchronize();
    }

    /// Sets a slot's bit, and says whether it was the first.
    #[inline]
    pub(super) fn mark(&self, slot: usize) -> bool {
        let is_first = self.woken.set(slot % GROUP);
        if is_first {
            self.first.store(slot % GROUP, Relaxed);
        }
        is_first
    }

    #[inline]
    pub(super) fn any(&self) -> bool {
        self.woken.any()
    }

    /// The bits of the woken slots, and the one to begin with.
    #[inline]
    pub(super) fn take(&self) -> (usize, usize) {
        (self.woken.take_all(), self.first.load(Relaxed))
    }

    pub(super) fn take_one(&self, slot: usize) -> bool {
        self.woken.take(slot % GROUP)
    }
}

struct SlotWaker {
    wakes: Arc<Wakes>,
    bit: usize,
}

impl SlotWaker {
    #[inline]
    fn set_bit(&self) {
        if self.wakes.mark(self.bit) {
            self.wakes.group.wake();
        }
    }
}

#[cfg(not(feature = "portable-atomic"))]
impl Wake for SlotWaker {
    fn wake(self: Arc<Self>) {
        self.set_bit();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.set_bit();
    }
}

#[cfg(feature = "portable-atomic")]
impl Wake for SlotWaker {
    fn wake(this: Arc<Self>) {
        this.set_bit();
    }

    fn wake_by_ref(this: &Arc<Self>) {
        this.set_bit();
    }
}
