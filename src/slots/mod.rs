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
mod wiring;

pub(crate) use groups::Groups;
pub(crate) use wiring::Wiring;

use crate::storage::Table;
use alloc::boxed::Box;
use core::pin::Pin;
use core::task::Waker;
use pin_project_lite::pin_project;

/// One slot, for the length of a poll.
pub(crate) struct Slot<'a, F, T> {
    pub(crate) number: usize,
    /// Each future is built in the place of the one before.
    pub(crate) future: Pin<&'a mut Option<F>>,
    /// What the future is for.
    pub(crate) tag: &'a mut T,
    pub(crate) waker: &'a Waker,
}

pin_project! {
    /// Where a slot is stored.
    struct Room<F, T> {
        #[pin]
        future: Option<F>,
        tag: T,
        // `None` for a slot that uses the batch's waker, and for some vacant ones.
        waker: Option<Waker>,
    }
}

pin_project! {
    /// Two slots share a box, so that with its waker a slot takes less than two allocations.
    struct Pair<F, T> {
        #[pin]
        odd: Room<F, T>,
        #[pin]
        even: Room<F, T>,
    }
}

pin_project! {
    #[project = OpenSlots]
    pub(crate) struct Slots<F, T> {
        // Slot 0 is in the allocation of its owner.
        #[pin]
        first: Room<F, T>,
        pairs: Table<Pin<Box<Pair<F, T>>>>,
        pub(crate) groups: Groups,
    }
}

impl<F, T: Default> Slots<F, T> {
    #[inline]
    pub(crate) fn new(wiring: Wiring) -> Self {
        Self {
            first: Room { future: None, tag: T::default(), waker: None },
            pairs: Table::new(),
            groups: Groups::new(wiring),
        }
    }
}

impl<F, T: Default> OpenSlots<'_, F, T> {
    /// A slot that counts as vacant until [`Groups::occupy`]. `waker` is the batch's.
    #[inline]
    pub(crate) fn vacant<'a>(&'a mut self, waker: &'a Waker) -> Slot<'a, F, T> {
        let number = self.groups.vacant();
        let mut room = match number.checked_sub(1) {
            None => self.first.as_mut(),
            Some(later) => match self.pairs.place(later / 2) {
                Some(pair) => pair.as_mut().room(number),
                place => place.insert(Pair::new()).as_mut().room(number),
            },
        };
        if room.waker.is_none() {
            *room.as_mut().project().waker = self.groups.waker(number);
        }
        room.slot(number, waker)
    }

    /// `None` for some vacant slots, whose old wakers may still be woken.
    #[inline]
    pub(crate) fn get<'a>(&'a mut self, number: usize, waker: &'a Waker) -> Option<Slot<'a, F, T>> {
        let room = match number.checked_sub(1) {
            None => self.first.as_mut(),
            Some(later) => self.pairs.get_mut(later / 2)?.as_mut().room(number),
        };
        Some(room.slot(number, waker))
    }

    /// Frees the vacant slots. The groups must be watched again after it.
    pub(crate) fn trim(&mut self) {
        // The group of a vacant slot may go, and its waker would then wake nobody.
        let is_used = |number: usize, room: Pin<&mut Room<F, T>>| {
            let is_used = self.groups.is_occupied(number);
            room.project().waker.take_if(|_| !is_used);
            is_used
        };
        is_used(0, self.first.as_mut());
        let mut from = 0;
        while let Some(number) = self.pairs.next_number(from) {
            let pair = self.pairs[number].as_mut().project();
            if !(is_used(2 * number + 1, pair.odd) | is_used(2 * number + 2, pair.even)) {
                self.pairs.remove(number);
            }
            from = number + 1;
        }
        self.pairs.trim();
        self.groups.trim();
    }
}

impl<F, T: Default> Pair<F, T> {
    #[cold]
    fn new() -> Pin<Box<Self>> {
        Box::into_pin(Box::new(Self {
            odd: Room { future: None, tag: T::default(), waker: None },
            even: Room { future: None, tag: T::default(), waker: None },
        }))
    }

    #[inline]
    fn room(self: Pin<&mut Self>, number: usize) -> Pin<&mut Room<F, T>> {
        let pair = self.project();
        if number % 2 == 0 { pair.even } else { pair.odd }
    }
}

impl<F, T> Room<F, T> {
    #[inline]
    fn slot<'a>(self: Pin<&'a mut Self>, number: usize, waker: &'a Waker) -> Slot<'a, F, T> {
        let room = self.project();
        let waker = room.waker.as_ref().unwrap_or(waker);
        Slot { number, future: room.future, tag: room.tag, waker }
    }
}
