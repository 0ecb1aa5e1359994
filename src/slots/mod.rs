//! Numbered slots, each with room for one future and with a waker of its own.
//!
//! A waker sets its slot's bit in a word that a group of slots shares, and the first bit wakes the
//! group. Attempts and sleeps both live in such slots.

mod bits;
mod group_waker;
mod groups;
#[cfg(test)]
mod interleavings;
mod set;
mod wakes;

pub(crate) use groups::Groups;
pub(crate) use set::{HasSlots, Set};

use crate::storage::{GROUP, Table};
use alloc::boxed::Box;
use core::pin::Pin;
use core::task::Waker;
use pin_project_lite::pin_project;

pin_project! {
    /// Each future is built in the place of the one before.
    pub(crate) struct Slot<F, T> {
        #[pin]
        pub(crate) future: Option<F>,
        // What the future is for.
        pub(crate) tag: T,
        pub(crate) waker: Waker,
    }
}

pin_project! {
    /// Two slots share a box, so that with its waker a slot takes less than two allocations.
    struct Pair<F, T> {
        #[pin]
        even: Slot<F, T>,
        #[pin]
        odd: Slot<F, T>,
    }
}

pub(crate) struct Slots<F, T> {
    pairs: Table<Pin<Box<Pair<F, T>>>>,
    pub(crate) groups: Groups,
}

impl<F, T: Default> Slots<F, T> {
    pub(crate) fn new() -> Self {
        Self { pairs: Table::new(), groups: Groups::default() }
    }

    /// A vacant slot and its number. It counts as vacant until `occupy`.
    #[inline]
    pub(crate) fn vacant(&mut self) -> (usize, Pin<&mut Slot<F, T>>) {
        let number = self.groups.numbers.vacant();
        let pair = match self.pairs.place(number / 2) {
            Some(pair) => pair,
            place => place.insert(Pair::new(&mut self.groups, number)),
        };
        (number, pair.as_mut().slot(number))
    }
}

impl<F, T> Slots<F, T> {
    /// `None` for some vacant slots, whose old wakers may still be woken.
    #[inline]
    pub(crate) fn get(&mut self, number: usize) -> Option<Pin<&mut Slot<F, T>>> {
        Some(self.pairs.get_mut(number / 2)?.as_mut().slot(number))
    }

    #[inline]
    pub(crate) fn occupy(&mut self, number: usize) {
        self.groups.numbers.occupy(number);
        self.groups.occupied += 1;
    }

    #[inline]
    pub(crate) fn vacate(&mut self, number: usize) {
        self.groups.numbers.vacate(number);
        self.groups.occupied -= 1;
    }

    #[inline]
    pub(crate) fn occupied(&self) -> usize {
        self.groups.occupied
    }

    /// The lowest number from `from` on whose slot is occupied.
    pub(crate) fn next_occupied(&self, from: usize) -> Option<usize> {
        self.groups.numbers.next_occupied(from)
    }

    /// Gives a slot a turn without waiting for the set to report it.
    pub(crate) fn wake(&mut self, number: usize) {
        if let Some(slot) = self.get(number) {
            slot.waker.wake_by_ref();
            self.groups.enqueue(number / GROUP);
        }
    }

    /// Frees the vacant slots. Goes with [`Set::forget_groups`].
    pub(crate) fn trim(&mut self) {
        let mut from = 0;
        while let Some(pair) = self.pairs.next_number(from) {
            if self.groups.numbers.occupied_in(2 * pair / GROUP) >> (2 * pair % GROUP) & 0b11 == 0 {
                self.pairs.remove(pair);
            }
            from = pair + 1;
        }
        self.pairs.trim();
        self.groups.trim();
    }
}

impl<F, T> HasSlots for Slots<F, T> {
    fn groups(&mut self) -> &mut Groups {
        &mut self.groups
    }
}

impl<F, T: Default> Pair<F, T> {
    #[cold]
    fn new(groups: &mut Groups, number: usize) -> Pin<Box<Self>> {
        let (even, odd) = (groups.waker(number & !1), groups.waker(number | 1));
        Box::into_pin(Box::new(Self {
            even: Slot { future: None, tag: T::default(), waker: even },
            odd: Slot { future: None, tag: T::default(), waker: odd },
        }))
    }
}

impl<F, T> Pair<F, T> {
    #[inline]
    fn slot(self: Pin<&mut Self>, number: usize) -> Pin<&mut Slot<F, T>> {
        let pair = self.project();
        if number % 2 == 0 { pair.even } else { pair.odd }
    }
}
