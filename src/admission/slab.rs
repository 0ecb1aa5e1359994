//! Values by number. They are boxed, so a number that is out of use costs only a pointer.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ops::{Index, IndexMut};

/// Either it chooses the numbers, through `insert` and `release`, or its user does, through `put`
/// and `remove`.
pub(crate) struct Slab<T> {
    entries: Vec<Option<Box<T>>>,
    released: Vec<usize>,
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Self { entries: Vec::new(), released: Vec::new() }
    }
}

impl<T> Slab<T> {
    pub(crate) fn put(&mut self, number: usize, value: Box<T>) {
        while self.entries.len() <= number {
            self.entries.push(None);
        }
        self.entries[number] = Some(value);
    }

    pub(crate) fn remove(&mut self, number: usize) -> Box<T> {
        self.entries[number].take().expect("the number is in use")
    }

    pub(crate) fn into_values(self) -> impl Iterator<Item = Box<T>> {
        self.entries.into_iter().flatten()
    }

    pub(super) fn insert(&mut self, value: Box<T>) -> usize {
        let number = self.released.pop().unwrap_or(self.entries.len());
        self.put(number, value);
        number
    }

    pub(super) fn release(&mut self, number: usize) -> Box<T> {
        self.released.push(number);
        self.remove(number)
    }

    pub(super) fn get(&self, number: usize) -> Option<&T> {
        self.entries.get(number)?.as_deref()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.released.len() == self.entries.len()
    }
}

impl<T> Index<usize> for Slab<T> {
    type Output = T;

    fn index(&self, number: usize) -> &T {
        self.get(number).expect("the number is in use")
    }
}

impl<T> IndexMut<usize> for Slab<T> {
    fn index_mut(&mut self, number: usize) -> &mut T {
        self.entries[number].as_deref_mut().expect("the number is in use")
    }
}
