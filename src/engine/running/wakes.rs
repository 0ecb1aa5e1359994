//! The wakers of a group's jobs. Each sets a bit, and the first bit wakes the group's entry in the set.

use super::Slot;
use super::bits::Bits;
use crate::chain::Parts;
use crate::engine::job::Job;
use crate::sync::{Arc, Wake};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use core::task::Waker;
use futures::task::AtomicWaker;

#[derive(Default)]
pub(super) struct Wakes {
    jobs: Bits,
    timers: Bits,
    timers_while_away: Bits,
    consumer_is_away: Option<Arc<AtomicBool>>,
    entry: AtomicWaker,
}

/// The bits that were set.
pub(super) struct Woken {
    pub(super) jobs: usize,
    pub(super) timers: usize,
    pub(super) timers_while_away: usize,
}

impl Wakes {
    pub(super) fn new(consumer_is_away: Option<Arc<AtomicBool>>) -> Arc<Self> {
        Arc::new(Self { consumer_is_away, ..Self::default() })
    }

    pub(super) fn any(&self) -> bool {
        self.jobs.any() || self.timers.any()
    }

    /// Any wake that a later `any` misses reaches `waker`.
    pub(super) fn register(&self, waker: &Waker) {
        self.entry.register(waker);
    }

    #[inline]
    pub(super) fn take(&self) -> Woken {
        let (timers, timers_while_away) = (self.timers.take(), self.timers_while_away.take());
        Woken { jobs: self.jobs.take(), timers, timers_while_away }
    }
}

/// One job's wakers. Its timeouts have their own, so that the driver can tell whether an attempt
/// that is late was ever woken.
pub(super) struct Wakers {
    pub(super) job: Waker,
    timer: Option<Waker>,
}

impl Wakers {
    pub(super) fn new(wakes: &Arc<Wakes>, number: usize, has_timeouts: bool) -> Self {
        let waker = |is_timer| Arc::new(BitWaker { wakes: wakes.clone(), number, is_timer }).into();
        Self { job: waker(false), timer: has_timeouts.then(|| waker(true)) }
    }

    pub(super) fn slot<'a, P: Parts>(&'a self, job: &'a mut Job<P>) -> Slot<'a, P> {
        Slot { job, waker: &self.job, timer_waker: self.timer.as_ref().unwrap_or(&self.job) }
    }
}

struct BitWaker {
    wakes: Arc<Wakes>,
    number: usize,
    is_timer: bool,
}

impl BitWaker {
    fn set_bit(&self) {
        let wakes = &*self.wakes;
        if self.is_timer && wakes.consumer_is_away.as_ref().is_some_and(|it| it.load(Relaxed)) {
            wakes.timers_while_away.set(self.number);
        }
        if if self.is_timer { &wakes.timers } else { &wakes.jobs }.set(self.number) {
            wakes.entry.wake();
        }
    }
}

#[cfg(not(feature = "portable-atomic"))]
impl Wake for BitWaker {
    fn wake(self: Arc<Self>) {
        self.set_bit();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.set_bit();
    }
}

#[cfg(feature = "portable-atomic")]
impl Wake for BitWaker {
    fn wake(this: Arc<Self>) {
        this.set_bit();
    }

    fn wake_by_ref(this: &Arc<Self>) {
        this.set_bit();
    }
}
