//! Which slot to poll next. Woken groups take turns, so that a busy one can't starve the others.

use super::wakes::Wakes;
use crate::storage::{GROUP, Numbers};
use crate::sync::Arc;
use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::task::Waker;

/// Up to this many groups, reading their words is cheaper than asking the set.
const FEW: usize = 8;

#[derive(Default)]
pub(crate) struct Groups {
    pub(super) numbers: Numbers,
    pub(super) occupied: usize,
    groups: Vec<Option<Group>>,
    /// The groups that the set doesn't hold yet.
    unlisted: Vec<usize>,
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
    pub(super) fn waker(&mut self, slot: usize) -> Waker {
        let number = slot / GROUP;
        if self.groups.len() <= number {
            self.groups.resize_with(number + 1, || None);
        }
        let group = self.groups[number].get_or_insert_with(|| {
            self.unlisted.push(number);
            Group { wakes: Arc::default(), queued: false }
        });
        Wakes::waker(&group.wakes, slot)
    }

    pub(super) fn pop_unlisted(&mut self) -> Option<(usize, Arc<Wakes>)> {
        let number = self.unlisted.pop()?;
        Some((number, self.groups[number].as_ref()?.wakes.clone()))
    }

    #[inline]
    pub(super) fn enqueue(&mut self, number: usize) {
        if let Some(Some(group @ Group { queued: false, .. })) = self.groups.get_mut(number) {
            group.queued = true;
            self.queue.push_back(number);
        }
    }

    /// The next slot that was woken.
    #[inline]
    pub(crate) fn next_woken(&mut self) -> Option<usize> {
        if self.turn.left == 0 && !self.begin_turn() {
            return None;
        }
        let Turn { group, left, first } = &mut self.turn;
        let bit = (left.trailing_zeros() as usize + *first) % GROUP;
        *left &= *left - 1;
        Some(*group * GROUP + bit)
    }

    fn begin_turn(&mut self) -> bool {
        // Slots that wake themselves need no trip through the set.
        if self.wakes(self.turn.group).is_some_and(Wakes::any) {
            self.enqueue(self.turn.group);
        }
        while let Some(number) = self.queue.pop_front() {
            let Some(group) = &mut self.groups[number] else { continue };
            group.queued = false;
            let (woken, first) = group.wakes.take();
            if woken != 0 {
                self.turn = Turn { group: number, left: woken.rotate_right(first as u32), first };
                return true;
            }
        }
        false
    }

    #[inline]
    fn wakes(&self, number: usize) -> Option<&Wakes> {
        Some(&self.groups.get(number)?.as_ref()?.wakes)
    }

    /// The group whose turn is next, if the set has reported wakes that are still to be served.
    #[inline]
    fn put_off(&self) -> Option<usize> {
        if self.turn.left == 0 { self.queue.front().copied() } else { Some(self.turn.group) }
    }

    /// Whether there is something to do that no wake will announce.
    #[inline]
    pub(super) fn has_work(&self) -> bool {
        self.put_off().is_some() || !self.unlisted.is_empty()
    }

    /// Has the set poll a group, which then serves what was put off.
    #[inline]
    pub(super) fn recall_put_off(&self) {
        if let Some(wakes) = self.put_off().and_then(|number| self.wakes(number)) {
            wakes.group.wake();
        }
    }

    /// False only if nothing has been woken.
    #[inline]
    pub(super) fn may_be_woken(&self) -> bool {
        self.groups.len() > FEW
            || self.has_work()
            || self.groups.iter().flatten().any(|group| group.wakes.any())
    }

    /// Says whether `slot` was woken. If so, the caller must poll it.
    pub(crate) fn take_wake(&mut self, slot: usize) -> bool {
        let Turn { group, left, first } = &mut self.turn;
        let bit = usize::from(*group == slot / GROUP) << ((slot + GROUP - *first) % GROUP);
        let in_this_turn = *left & bit != 0;
        *left &= !bit;
        in_this_turn | self.wakes(slot / GROUP).is_some_and(|wakes| wakes.take_one(slot))
    }

    /// Drops the groups that are empty, and leaves the others for a new set to list.
    pub(super) fn trim(&mut self) {
        self.numbers.trim();
        let numbers = &self.numbers;
        let in_use = |&number: &usize| numbers.occupied_in(number) != 0;
        self.unlisted = (0..self.groups.len()).filter(in_use).collect();
        self.queue = self.queue.iter().copied().filter(in_use).collect();
        if !in_use(&self.turn.group) {
            self.turn = Turn::default();
        }
        for (number, group) in self.groups.iter_mut().enumerate() {
            group.take_if(|_| !in_use(&number));
        }
        self.groups.truncate(self.unlisted.last().map_or(0, |last| last + 1));
        self.groups.shrink_to_fit();
    }
}
