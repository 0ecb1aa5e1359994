//! Who runs and who waits, behind the scheduler's lock.
//!
//! A waker is foreign code, so none is cloned, woken or dropped while the lock is held.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::mem;
#[cfg(all(not(test), target_has_atomic = "64"))]
use core::sync::atomic::AtomicU64 as Counter;
// Here the count wraps, and once in 2^32 jobs, new ones overtake those that wait.
#[cfg(all(not(test), not(target_has_atomic = "64")))]
use core::sync::atomic::AtomicU32 as Counter;
use core::sync::atomic::Ordering::Relaxed;
use core::task::Waker;
#[cfg(test)]
use loom::sync::{Mutex, MutexGuard, atomic::AtomicU64 as Counter};
#[cfg(not(test))]
use std::sync::{Mutex, MutexGuard};

/// A job's place in the queue: the least goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub(super) priority: Reverse<i32>,
    arrival: u64,
}

impl Place {
    fn new(arrival: impl Into<u64>) -> Self {
        Self { priority: Reverse(0), arrival: arrival.into() }
    }
}

pub(super) struct Waiter {
    pub(super) weight: usize,
    pub(super) waker: Waker,
}

pub(super) struct Queue {
    pub(super) limit: usize,
    pub(super) paused: bool,
    pub(super) running: usize,
    slots_used: usize,
    /// A job that is taken out by anyone but itself has been given its slots, or cancelled.
    pub(super) waiting: BTreeMap<Place, Waiter>,
    /// The `idle` futures that wait, by arrival. It is empty whenever no job exists.
    pub(super) idle_watchers: BTreeMap<u64, Waker>,
    pub(super) next_watcher: u64,
    departures: usize,
}

impl Queue {
    /// Takes a job out of the count of those that exist.
    pub(super) fn depart(&mut self) {
        self.departures = self.departures.wrapping_add(1);
    }

    fn fits(&self, weight: usize) -> bool {
        !self.paused && (self.running == 0 || weight <= self.limit.saturating_sub(self.slots_used))
    }

    fn occupy(&mut self, weight: usize) {
        self.running += 1;
        self.slots_used += weight;
    }

    /// Gives a newcomer its slots, if it fits and nothing waits ahead of it.
    pub(super) fn try_start(&mut self, place: Place, weight: usize) -> bool {
        let starts = self.fits(weight)
            && self.waiting.first_key_value().is_none_or(|(head, _)| place < *head);
        if starts {
            self.occupy(weight);
        }
        starts
    }

    pub(super) fn release(&mut self, weight: usize) {
        self.running -= 1;
        self.slots_used -= weight;
    }

    fn start_head(&mut self) -> Option<Waker> {
        let weight = self.waiting.first_key_value()?.1.weight;
        if !self.fits(weight) {
            return None;
        }
        self.occupy(weight);
        self.waiting.pop_first().map(|(_, head)| head.waker)
    }
}

pub(super) struct Shared {
    queue: Mutex<Queue>,
    /// Outside the lock, which would make a job that need not wait a third slower.
    arrivals: Counter,
}

impl Shared {
    pub(super) fn new(limit: usize) -> Self {
        let queue = Queue {
            limit,
            paused: false,
            running: 0,
            slots_used: 0,
            waiting: BTreeMap::new(),
            idle_watchers: BTreeMap::new(),
            next_watcher: 0,
            departures: 0,
        };
        Self { queue: Mutex::new(queue), arrivals: Counter::new(0) }
    }

    /// How many jobs exist: those that run, those that wait, and those not yet polled.
    pub(super) fn jobs(&self, queue: &Queue) -> usize {
        (self.arrivals.load(Relaxed) as usize).wrapping_sub(queue.departures)
    }

    pub(super) fn admit(&self) -> Place {
        Place::new(self.arrivals.fetch_add(1, Relaxed))
    }

    /// The lock holds departures still, and the exchange fails if another job arrives meanwhile.
    pub(super) fn try_admit(&self, max_jobs: usize) -> Option<Place> {
        let queue = self.lock();
        let arrival = self.arrivals.fetch_update(Relaxed, Relaxed, |arrivals| {
            let jobs = (arrivals as usize).wrapping_sub(queue.departures);
            (jobs < max_jobs).then_some(arrivals.wrapping_add(1))
        });
        arrival.ok().map(Place::new)
    }

    /// For what can't make room or end a job. Anything else goes through `update`.
    pub(super) fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().expect("nothing under this lock panics")
    }

    /// Applies `change`, and then starts every job at the head that fits, or reports that none is left.
    pub(super) fn update<R>(&self, change: impl FnOnce(&mut Queue) -> R) -> R {
        let mut queue = self.lock();
        let changed = change(&mut queue);
        if !queue.idle_watchers.is_empty() && self.jobs(&queue) == 0 {
            let watchers = mem::take(&mut queue.idle_watchers);
            drop(queue);
            watchers.into_values().for_each(Waker::wake);
            return changed;
        }
        // Mostly one job starts, and that needs no allocation.
        let Some(first) = queue.start_head() else { return changed };
        let others: Vec<_> = core::iter::from_fn(|| queue.start_head()).collect();
        drop(queue);
        first.wake();
        others.into_iter().for_each(Waker::wake);
        changed
    }
}
