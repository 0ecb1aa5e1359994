//! A limit, and those who wait for it by priority and arrival. A scheduler and a throttle each keep
//! one behind their lock.

use alloc::collections::BTreeMap;
use core::cmp::Reverse;

/// Where a waiter stands: the least goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    /// Wider than a user's priority, so that there are some below them all.
    pub(crate) priority: Reverse<i64>,
    arrival: u64,
}

impl Place {
    pub(crate) fn new(arrival: impl Into<u64>) -> Self {
        Self { priority: Reverse(0), arrival: arrival.into() }
    }

    pub(crate) fn with_priority(self, priority: i32) -> Self {
        Self { priority: Reverse(priority.into()), ..self }
    }

    /// The same arrival, behind every priority and every earlier `turn`.
    pub(crate) fn aside(self, turn: u64) -> Self {
        let priority = (i64::from(i32::MIN) - 1).saturating_sub_unsigned(turn);
        Self { priority: Reverse(priority), ..self }
    }
}

pub(crate) struct Waiter<T> {
    pub(crate) weight: usize,
    pub(crate) who: T,
}

pub(crate) struct Queue<T> {
    pub(crate) limit: usize,
    /// How many have been given their slots, whether or not they know it yet.
    pub(crate) running: usize,
    slots_used: usize,
    pub(crate) waiting: BTreeMap<Place, Waiter<T>>,
}

impl<T> Queue<T> {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, running: 0, slots_used: 0, waiting: BTreeMap::new() }
    }

    pub(crate) fn free_slots(&self) -> usize {
        self.limit.saturating_sub(self.slots_used)
    }

    fn fits(&self, weight: usize) -> bool {
        self.running == 0 || weight <= self.free_slots()
    }

    fn occupy(&mut self, weight: usize) {
        self.running += 1;
        self.slots_used += weight;
    }

    /// Gives a newcomer its slots, if it fits and nothing waits ahead of it.
    pub(crate) fn try_start(&mut self, place: Place, weight: usize) -> bool {
        let starts = self.fits(weight)
            && self.waiting.first_key_value().is_none_or(|(head, _)| place < *head);
        if starts {
            self.occupy(weight);
        }
        starts
    }

    /// Takes the head out of the queue and gives it its slots, if it fits.
    pub(crate) fn start_head(&mut self) -> Option<T> {
        let weight = self.waiting.first_key_value()?.1.weight;
        if !self.fits(weight) {
            return None;
        }
        self.occupy(weight);
        self.waiting.pop_first().map(|(_, head)| head.who)
    }

    pub(crate) fn release(&mut self, weight: usize) {
        self.running -= 1;
        self.slots_used -= weight;
    }
}
