//! Loom runs each of these in the orders in which wakers on other threads can meet the batch. A lost
//! wake-up shows as a deadlock.

use super::{Groups, HasSlots, Set, Slots};
use crate::storage::GROUP;
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::future::poll_fn;
use core::task::{Context, Poll, Waker};
use loom::future::block_on;
use loom::sync::Arc;
pub(super) use loom::sync::atomic::AtomicBool;
use loom::sync::atomic::Ordering::Relaxed;
use loom::thread::spawn;

/// Loom's, under the names of the one from `futures`.
#[derive(Default)]
pub(super) struct AtomicWaker(loom::future::AtomicWaker);

impl AtomicWaker {
    pub(super) fn register(&self, waker: &Waker) {
        self.0.register_by_ref(waker);
    }

    pub(super) fn wake(&self) {
        self.0.wake();
    }
}

/// Each occupied slot waits for its flag. Flags are relaxed, so only the wake can publish them.
struct Waiters {
    slots: Slots<(), Option<Arc<AtomicBool>>>,
    polls_left: usize,
}

impl Waiters {
    fn poll_slot(&mut self, number: usize) {
        let Some(slot) = self.slots.get(number) else { return };
        if slot.project().tag.take_if(|flag| flag.load(Relaxed)).is_some() {
            self.slots.vacate(number);
        }
    }
}

impl HasSlots for Waiters {
    fn groups(&mut self) -> &mut Groups {
        &mut self.slots.groups
    }

    fn poll_woken(&mut self) {
        while self.polls_left > 0 {
            let Some(number) = self.slots.groups.next_woken() else { return };
            self.polls_left -= 1;
            self.poll_slot(number);
        }
    }
}

/// A thread sets the flag of each of `waiting`, and wakes it. `meanwhile` runs after the first poll.
fn all_are_polled(waiting: [usize; 2], polls_a_pass: usize, meanwhile: fn(&mut Set<Waiters>)) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(3);
    builder.check(move || {
        let mut slots = Slots::<(), Option<Arc<AtomicBool>>>::new();
        let mut threads = Vec::new();
        for _ in 0..=waiting[1] {
            let (number, slot) = slots.vacant();
            if waiting.contains(&number) {
                let slot = slot.project();
                let (flag, waker) = (slot.tag.insert(Arc::default()).clone(), slot.waker.clone());
                threads.push(move || {
                    flag.store(true, Relaxed);
                    waker.wake();
                });
            }
            slots.occupy(number);
        }
        (0..waiting[1]).filter(|n| !waiting.contains(n)).for_each(|n| slots.vacate(n));

        let mut set = Set::new(Box::new(Waiters { slots, polls_left: 0 }));
        set.poll(&mut Context::from_waker(Waker::noop()), true);
        let threads: Vec<_> = threads.into_iter().map(spawn).collect();
        meanwhile(&mut set);
        block_on(poll_fn(|cx| {
            set.begin_poll();
            let mut may_rest = false;
            while !may_rest || set.needs_poll() {
                set.owner_mut().polls_left = polls_a_pass;
                set.poll(cx, may_rest);
                may_rest = true;
            }
            if set.owner().slots.occupied() == 0 { Poll::Ready(()) } else { Poll::Pending }
        }));
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    });
}

#[test]
fn two_wakes_in_one_group() {
    all_are_polled([0, 1], usize::MAX, |_| {});
}

#[test]
fn wakes_in_two_groups() {
    all_are_polled([0, GROUP], usize::MAX, |_| {});
}

#[test]
fn wakes_that_a_pass_has_to_put_off() {
    all_are_polled([0, 1], 1, |_| {});
    all_are_polled([0, GROUP], 1, |_| {});
}

#[test]
fn wakes_while_one_slot_is_polled_out_of_turn() {
    all_are_polled([0, 1], usize::MAX, |set| {
        if set.owner_mut().slots.groups.take_wake(0) {
            set.owner_mut().poll_slot(0);
        }
    });
}

#[test]
fn wakes_while_the_set_is_replaced() {
    all_are_polled([0, 1], usize::MAX, |set| {
        set.owner_mut().slots.trim();
        set.forget_groups();
    });
}
