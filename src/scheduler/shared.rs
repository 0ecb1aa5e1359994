//! Who runs and who waits, behind the scheduler's lock.
//!
//! A waker is foreign code, so none is cloned, woken or dropped while the lock is held.

use super::queue::{Position, Queue};
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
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

#[derive(Default)]
pub(super) struct State {
    /// A job that is taken out by anyone but itself has been given its slots, or cancelled.
    pub(super) queue: Queue,
    pub(super) paused: bool,
    /// The `idle` futures that wait, by arrival. It is empty whenever no job exists.
    pub(super) idle_watchers: BTreeMap<u64, Waker>,
    pub(super) next_watcher: u64,
    departures: usize,
}

impl State {
    /// Takes a job out of the count of those that exist.
    pub(super) fn depart(&mut self) {
        self.departures = self.departures.wrapping_add(1);
    }

    fn start_head(&mut self) -> Option<Waker> {
        if self.paused { None } else { self.queue.start_head() }
    }
}

pub(super) struct Shared {
    state: Mutex<State>,
    /// Outside the lock, which would make a job that need not wait a third slower.
    arrivals: Counter,
}

impl Shared {
    pub(super) fn new(limit: usize) -> Self {
        let state = State { queue: Queue::new(limit), ..State::default() };
        Self { state: Mutex::new(state), arrivals: Counter::new(0) }
    }

    /// How many jobs exist: those that run, those that wait, and those not yet polled.
    pub(super) fn jobs(&self, state: &State) -> usize {
        (self.arrivals.load(Relaxed) as usize).wrapping_sub(state.departures)
    }

    pub(super) fn admit(&self) -> Position {
        Position::new(self.arrivals.fetch_add(1, Relaxed))
    }

    /// The lock holds departures still, and the exchange fails if another job arrives meanwhile.
    pub(super) fn try_admit(&self, max_jobs: usize) -> Option<Position> {
        let state = self.lock();
        let arrival = self.arrivals.fetch_update(Relaxed, Relaxed, |arrivals| {
            let jobs = (arrivals as usize).wrapping_sub(state.departures);
            (jobs < max_jobs).then_some(arrivals.wrapping_add(1))
        });
        arrival.ok().map(Position::new)
    }

    /// For what can't make room or end a job. Anything else goes through `update`.
    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing under this lock panics")
    }

    /// Applies `change`, and then starts every job at the head that fits, or reports that none is left.
    pub(super) fn update<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        let mut state = self.lock();
        let changed = change(&mut state);
        if !state.idle_watchers.is_empty() && self.jobs(&state) == 0 {
            let watchers = mem::take(&mut state.idle_watchers);
            drop(state);
            watchers.into_values().for_each(Waker::wake);
            return changed;
        }
        // Mostly one job starts, and that needs no allocation.
        let Some(first) = state.start_head() else { return changed };
        let others: Vec<_> = core::iter::from_fn(|| state.start_head()).collect();
        drop(state);
        first.wake();
        others.into_iter().for_each(Waker::wake);
        changed
    }
}
