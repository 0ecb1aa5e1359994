//! Loom runs each of these in the orders in which wakers on other threads can meet the batch. A lost
//! wake-up shows as a deadlock.

use super::{OpenSlots, Slots, Wiring};
use crate::storage::GROUP;
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::future::poll_fn;
use core::task::{Poll, Waker};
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
type Waiters<'a> = OpenSlots<'a, (), Option<Arc<AtomicBool>>>;

fn poll_slot(slots: &mut Waiters<'_>, number: usize) {
    let Some(slot) = slots.get(number, Waker::noop()) else { return };
    if slot.tag.take_if(|flag| flag.load(Relaxed)).is_some() {
        slots.groups.vacate(number);
    }
}

/// A thread sets the flag of each of `waiting`, and wakes it. `meanwhile` runs after the first poll,
/// whose waker is not that of the later ones.
fn all_are_polled(waiting: [usize; 2], polls_a_pass: usize, meanwhile: fn(&mut Waiters<'_>)) {
    for direct in [false, true] {
        let mut builder = loom::model::Builder::new();
        // `LOOM_MAX_PREEMPTIONS=3` goes deeper, and takes minutes.
        builder.preemption_bound.get_or_insert(2);
        builder.check(move || {
            let mut slots = Box::pin(Slots::new(Wiring { shared: 0, direct }));
            let mut slots: Waiters<'_> = slots.as_mut().project();
            let mut threads = Vec::new();
            for number in 0..=waiting[1] {
                let slot = slots.vacant(Waker::noop());
                if waiting.contains(&number) {
                    let (flag, waker) =
                        (slot.tag.insert(Arc::default()).clone(), slot.waker.clone());
                    threads.push(move || {
                        flag.store(true, Relaxed);
                        waker.wake();
                    });
                }
                slots.groups.occupy(number);
            }
            (0..waiting[1]).filter(|n| !waiting.contains(n)).for_each(|n| slots.groups.vacate(n));

            assert!(!slots.groups.has_work(Waker::noop()));
            let threads: Vec<_> = threads.into_iter().map(spawn).collect();
            meanwhile(&mut slots);
            block_on(poll_fn(|cx| poll(&mut slots, polls_a_pass, cx.waker())));
            threads.into_iter().for_each(|thread| thread.join().unwrap());
        });
    }
}

fn poll(slots: &mut Waiters<'_>, polls_a_pass: usize, waker: &Waker) -> Poll<()> {
    slots.groups.begin_poll();
    loop {
        slots.groups.look(waker);
        for _ in 0..polls_a_pass {
            let Some(number) = slots.groups.next_woken() else { break };
            poll_slot(slots, number);
        }
        if !slots.groups.has_work(waker) {
            return if slots.groups.occupied() == 0 { Poll::Ready(()) } else { Poll::Pending };
        }
    }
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
    all_are_polled([0, 1], usize::MAX, |slots| {
        if slots.groups.take_wake(0) {
            poll_slot(slots, 0);
        }
    });
}

#[test]
fn wakes_while_the_batch_gives_a_slot_a_turn() {
    all_are_polled([0, 1], usize::MAX, |slots| slots.groups.wake(0));
}

#[test]
fn wakes_while_the_set_is_replaced() {
    all_are_polled([0, 1], usize::MAX, |slots| slots.trim());
}
