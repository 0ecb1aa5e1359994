use super::GROUP;
use alloc::vec::Vec;

/// Which numbers are in use: a word for each group, with a bit for each number. A group is filled
/// from its lowest number up.
#[derive(Default)]
pub(crate) struct Numbers {
    /// The word of group 0, which is filled before any other and needs no allocation.
    first: usize,
    later: Vec<usize>,
    /// The later groups that aren't full.
    open: Vec<usize>,
}

impl Numbers {
    /// A number that is not in use. It stays so until `occupy`.
    #[inline]
    pub(crate) fn vacant(&mut self) -> usize {
        if self.first != usize::MAX {
            return self.first.trailing_ones() as usize;
        }
        match self.open.last() {
            Some(&group) => group * GROUP + self.later[group - 1].trailing_ones() as usize,
            None => self.add_group(),
        }
    }

    fn add_group(&mut self) -> usize {
        self.later.push(0);
        self.open.push(self.later.len());
        self.later.len() * GROUP
    }

    /// `number` must come from `vacant`, with no call of `vacate` since.
    #[inline]
    pub(crate) fn occupy(&mut self, number: usize) {
        debug_assert!(!self.is_occupied(number));
        if number < GROUP {
            return self.first |= 1 << number;
        }
        let word = &mut self.later[number / GROUP - 1];
        *word |= 1 << (number % GROUP);
        if *word == usize::MAX {
            self.open.pop();
        }
    }

    #[inline]
    pub(crate) fn vacate(&mut self, number: usize) {
        debug_assert!(self.is_occupied(number));
        if number < GROUP {
            return self.first &= !(1 << number);
        }
        let word = &mut self.later[number / GROUP - 1];
        if *word == usize::MAX {
            self.open.push(number / GROUP);
        }
        *word &= !(1 << (number % GROUP));
    }

    /// How many groups there are, empty ones included.
    #[inline]
    pub(crate) fn groups(&self) -> usize {
        self.later.len() + 1
    }

    /// A bit for each number of `group` that is in use.
    #[inline]
    pub(crate) fn occupied_in(&self, group: usize) -> usize {
        if group == 0 { self.first } else { self.later.get(group - 1).copied().unwrap_or(0) }
    }

    pub(crate) fn is_occupied(&self, number: usize) -> bool {
        self.occupied_in(number / GROUP) >> (number % GROUP) & 1 == 1
    }

    /// The lowest number from `from` on that is in use.
    #[inline]
    pub(crate) fn next_occupied(&self, mut from: usize) -> Option<usize> {
        while from / GROUP < self.groups() {
            match self.occupied_in(from / GROUP) >> (from % GROUP) {
                0 => from += GROUP - from % GROUP,
                rest => return Some(from + rest.trailing_zeros() as usize),
            }
        }
        None
    }

    /// Drops the empty groups at the end, and has the lowest ones filled first.
    pub(crate) fn trim(&mut self) {
        while self.later.last() == Some(&0) {
            self.later.pop();
        }
        self.later.shrink_to_fit();
        self.open = Vec::new();
        for group in (1..self.groups()).rev() {
            if self.occupied_in(group) != usize::MAX {
                self.open.push(group);
            }
        }
    }
}
