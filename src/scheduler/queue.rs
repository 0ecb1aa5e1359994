//! A limit, and the jobs that wait for it by priority and arrival.

use alloc::collections::BTreeMap;
use core::cmp::Reverse;
use core::task::Waker;

/// Where a waiter stands: the least goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position {
    pub(super) priority: Reverse<i32>,
    arrival: u64,
}

impl Position {
    pub(super) fn new(arrival: impl Into<u64>) -> Self {
        Self { priority: Reverse(0), arrival: arrival.into() }
    }

    pub(super) fn with_priority(self, priority: i32) -> Self {
        Self { priority: Reverse(priority), ..self }
    }
}

pub(super) struct Waiter {
    pub(super) weight: usize,
    pub(super) waker: Waker,
}

#[derive(Default)]
pub(super) struct Queue {
    pub(super) limit: usize,
    /// How many have been given their slots, whether or not they know it yet.
    pub(super) running: usize,
    slots_used: usize,
    pub(super) waiting: BTreeMap<Position, Waiter>,
}

impl Queue {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    fn free_slots(&self) -> usize {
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
    pub(super) fn try_start(&mut self, position: Position, weight: usize) -> bool {
        let starts = self.fits(weight)
            && self.waiting.first_key_value().is_none_or(|(head, _)| position < *head);
        if starts {
            self.occupy(weight);
        }
        starts
    }

    /// Takes the head out of the queue and gives it its slots, if it fits.
    pub(super) fn start_head(&mut self) -> Option<Waker> {
        let weight = self.waiting.first_key_value()?.1.weight;
        if !self.fits(weight) {
            return None;
        }
        self.occupy(weight);
        self.waiting.pop_first().map(|(_, head)| head.waker)
    }

    pub(super) fn release(&mut self, weight: usize) {
        self.running -= 1;
        self.slots_used -= weight;
    }
}
