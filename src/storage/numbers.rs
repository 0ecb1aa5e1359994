use super::GROUP;
use alloc::vec::Vec;

/// Which numbers are in use. A group is filled from its lowest number up.
#[derive(Default)]
pub(crate) struct Numbers {
    /// A word for each group, with a bit for each number in use.
    occupied: Vec<usize>,
    /// The groups that aren't full.
    open: Vec<usize>,
}

impl Numbers {
    /// A number that is not in use. It stays so until `occupy`.
    #[inline]
    pub(crate) fn vacant(&mut self) -> usize {
        match self.open.last() {
            Some(&group) => group * GROUP + self.occupied[group].trailing_ones() as usize,
            None => self.add_group(),
        }
    }

    fn add_group(&mut self) -> usize {
        let group = self.occupied.len();
        self.occupied.push(0);
        self.open.push(group);
        group * GROUP
    }

    /// `number` must come from `vacant`, with no call of `vacate` since.
    #[inline]
    pub(crate) fn occupy(&mut self, number: usize) {
        let word = &mut self.occupied[number / GROUP];
        *word |= 1 << (number % GROUP);
        if *word == usize::MAX {
            self.open.pop();
        }
    }

    #[inline]
    pub(crate) fn vacate(&mut self, number: usize) {
        let word = &mut self.occupied[number / GROUP];
        if *word == usize::MAX {
            self.open.push(number / GROUP);
        }
        *word &= !(1 << (number % GROUP));
    }

    /// A bit for each number of `group` that is in use.
    pub(crate) fn occupied_in(&self, group: usize) -> usize {
        self.occupied.get(group).copied().unwrap_or(0)
    }

    /// The lowest number from `from` on that is in use.
    pub(crate) fn next_occupied(&self, mut from: usize) -> Option<usize> {
        loop {
            match self.occupied.get(from / GROUP)? >> (from % GROUP) {
                0 => from += GROUP - from % GROUP,
                rest => return Some(from + rest.trailing_zeros() as usize),
            }
        }
    }

    /// Drops the empty groups at the end, and has the lowest ones filled first.
    pub(crate) fn trim(&mut self) {
        let groups = self.occupied.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1);
        self.occupied.truncate(groups);
        self.occupied.shrink_to_fit();
        self.open = (0..groups).rev().filter(|&group| self.occupied[group] != usize::MAX).collect();
    }
}
