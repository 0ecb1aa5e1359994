//! Which slot to poll next. Woken groups take turns, so that a busy one can't starve the others.

use super::set::Set;
use super::wakes::Wakes;
use super::wiring::Wiring;
use crate::storage::{GROUP, Numbers, Table};
use crate::sync::Arc;
use alloc::collections::VecDeque;
use core::task::Waker;

/// Up to this many groups, reading their words is cheaper than asking the set.
const FEW: usize = 8;

pub(crate) struct Groups {
    wiring: Wiring,
    numbers: Numbers,
    occupied: usize,
    groups: Table<Group>,
    set: Option<Set>,
    /// Whether a wake would reach the waker of the batch's current poll.
    watched: bool,
    /// The shared slots from here on are still to be polled.
    next_shared: usize,
    /// The groups that wait for their turn.
    queue: VecDeque<usize>,
    turn: Turn,
}

struct Group {
    wakes: Arc<Wakes>,
    queued: bool,
}

/// The slots that were woken when a group's turn began.
#[derive(Default)]
struct Turn {
    group: usize,
    /// Those still to poll, rotated so that `first` is the lowest bit.
    left: usize,
    first: usize,
}

impl Groups {
    #[inline]
    pub(super) fn new(wiring: Wiring) -> Self {
        Self {
            wiring,
            numbers: Numbers::default(),
            occupied: 0,
            groups: Table::new(),
            set: None,
            watched: false,
            next_shared: wiring.shared,
            queue: VecDeque::new(),
            turn: Turn::default(),
        }
    }

    #[inline]
    pub(super) fn vacant(&mut self) -> usize {
        self.numbers.vacant()
    }

    #[inline]
    pub(crate) fn occupy(&mut self, slot: usize) {
        self.numbers.occupy(slot);
        self.occupied += 1;
    }

    #[inline]
    pub(crate) fn vacate(&mut self, slot: usize) {
        self.numbers.vacate(slot);
        self.occupied -= 1;
    }

    #[inline]
    pub(crate) fn occupied(&self) -> usize {
        self.occupied
    }

    pub(super) fn is_occupied(&self, slot: usize) -> bool {
        self.numbers.is_occupied(slot)
    }

    /// The lowest slot from `from` on that is occupied.
    pub(crate) fn next_occupied(&self, from: usize) -> Option<usize> {
        self.numbers.next_occupied(from)
    }

    #[inline]
    pub(crate) fn is_shared(&self, slot: usize) -> bool {
        slot < self.wiring.shared
    }

    #[inline]
    pub(super) fn waker(&mut self, slot: usize) -> Option<Waker> {
        if self.is_shared(slot) { None } else { Some(self.own_waker(slot)) }
    }

    fn own_waker(&mut self, slot: usize) -> Waker {
        let number = slot / GROUP;
        if self.groups.get(number).is_none() {
            self.groups.insert(number, Group { wakes: Arc::default(), queued: false });
            self.list(number);
        }
        Wakes::waker(&self.groups[number].wakes, slot)
    }

    fn list(&mut self, number: usize) {
        self.watched = false;
        if number > 0 || !self.wiring.direct {
            self.set.get_or_insert_with(Set::new).add(number, self.groups[number].wakes.clone());
        }
    }

    /// To be called as each poll of the batch begins, since its waker may have changed.
    #[inline]
    pub(crate) fn begin_poll(&mut self) {
        self.watched = false;
        self.next_shared = if self.occupied == 0 { self.wiring.shared } else { 0 };
    }

    /// Finds the groups that were woken, for `next_woken`.
    #[inline]
    pub(crate) fn look(&mut self, waker: &Waker) {
        match self.numbers.groups() {
            groups @ ..=FEW => (0..groups).for_each(|number| self.enqueue_if_woken(number)),
            _ => self.watch(waker),
        }
    }

    /// Says whether a slot is still to be polled. If not, the next wake will reach `waker`.
    #[inline]
    pub(crate) fn has_work(&mut self, waker: &Waker) -> bool {
        let has_work = |it: &Self| {
            it.next_shared < it.wiring.shared
                || it.turn.left != 0
                || !it.queue.is_empty()
                || it.is_woken(it.turn.group)
        };
        if self.occupied > 0 && !self.watched && !has_work(self) {
            self.watch(waker);
        }
        self.occupied > 0 && has_work(self)
    }

    fn watch(&mut self, waker: &Waker) {
        self.watched = true;
        if let (true, Some(group)) = (self.wiring.direct, self.groups.get(0)) {
            group.wakes.register(waker);
            self.enqueue_if_woken(0);
        }
        if let Some(mut set) = self.set.take() {
            set.poll(waker, |number| self.enqueue_if_woken(number));
            self.set = Some(set);
        }
    }

    /// Gives an occupied slot a turn, without waking the batch.
    pub(crate) fn wake(&mut self, slot: usize) {
        if self.is_shared(slot) {
            self.next_shared = self.next_shared.min(slot);
        } else {
            self.groups[slot / GROUP].wakes.mark(slot);
            self.enqueue_if_woken(slot / GROUP);
        }
    }

    #[inline]
    fn is_woken(&self, number: usize) -> bool {
        self.groups.get(number).is_some_and(|group| group.wakes.any())
    }

    /// The group whose turn it is has its word read again as the turn ends.
    #[inline]
    fn enqueue_if_woken(&mut self, number: usize) {
        if number != self.turn.group && self.is_woken(number) {
            self.enqueue(number);
        }
    }

    fn enqueue(&mut self, number: usize) {
        if !core::mem::replace(&mut self.groups[number].queued, true) {
            self.queue.push_back(number);
        }
    }

    /// The next slot that was woken. It may be vacant.
    #[inline]
    pub(crate) fn next_woken(&mut self) -> Option<usize> {
        if self.next_shared < self.wiring.shared {
            let next = self.numbers.next_occupied(self.next_shared);
            if let Some(slot) = next.filter(|&slot| self.is_shared(slot)) {
                self.next_shared = slot + 1;
                return Some(slot);
            }
            self.next_shared = self.wiring.shared;
        }
        if self.turn.left == 0 && !self.begin_turn() {
            return None;
        }
        let Turn { group, left, first } = &mut self.turn;
        let bit = (left.trailing_zeros() as usize + *first) % GROUP;
        *left &= *left - 1;
        Some(*group * GROUP + bit)
    }

    #[inline]
    fn begin_turn(&mut self) -> bool {
        if self.is_woken(self.turn.group) {
            if self.queue.is_empty() {
                return self.take_turn(self.turn.group);
            }
            self.enqueue(self.turn.group);
        }
        while let Some(number) = self.queue.pop_front() {
            if self.take_turn(number) {
                return true;
            }
        }
        false
    }

    fn take_turn(&mut self, number: usize) -> bool {
        let Some(group) = self.groups.get_mut(number) else { return false };
        group.queued = false;
        let (woken, first) = group.wakes.take();
        self.turn = Turn { group: number, left: woken.rotate_right(first as u32), first };
        woken != 0
    }

    /// Says whether `slot` was woken. If so, the caller must poll it.
    pub(crate) fn take_wake(&mut self, slot: usize) -> bool {
        if self.is_shared(slot) {
            return slot >= self.next_shared;
        }
        let Turn { group, left, first } = &mut self.turn;
        let bit = usize::from(*group == slot / GROUP) << ((slot + GROUP - *first) % GROUP);
        let in_this_turn = *left & bit != 0;
        *left &= !bit;
        in_this_turn | self.groups[slot / GROUP].wakes.take_one(slot)
    }

    /// Drops the groups that are empty. A set can't drop just some, so the others get a new one.
    pub(super) fn trim(&mut self) {
        self.numbers.trim();
        self.set = None;
        let mut from = 0;
        while let Some(number) = self.groups.next_number(from) {
            if self.numbers.occupied_in(number) == 0 {
                self.groups.remove(number);
            } else {
                self.list(number);
            }
            from = number + 1;
        }
        self.groups.trim();
        for number in core::mem::take(&mut self.queue) {
            if self.groups.get(number).is_some() {
                self.queue.push_back(number);
            }
        }
    }
}
