use alloc::vec::Vec;
use core::ops::{Index, IndexMut};

const PAGE: usize = 64;
const SMALLEST_BYTES: usize = 32;

/// A value for some of the numbers. It is kept in pages, so that one old value with a high number
/// doesn't hold on to the room of all those below it.
pub(crate) struct Table<T> {
    pages: Vec<Vec<Option<T>>>,
}

impl<T> Table<T> {
    pub(crate) fn new() -> Self {
        Self { pages: Vec::new() }
    }

    #[inline]
    fn has_place(&self, number: usize) -> bool {
        number / PAGE < self.pages.len() && number % PAGE < self.pages[number / PAGE].len()
    }

    #[inline]
    pub(crate) fn get(&self, number: usize) -> Option<&T> {
        if self.has_place(number) {
            self.pages[number / PAGE][number % PAGE].as_ref()
        } else {
            None
        }
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, number: usize) -> Option<&mut T> {
        if self.has_place(number) {
            self.pages[number / PAGE][number % PAGE].as_mut()
        } else {
            None
        }
    }

    #[inline]
    pub(crate) fn remove(&mut self, number: usize) -> Option<T> {
        if self.has_place(number) { self.pages[number / PAGE][number % PAGE].take() } else { None }
    }

    #[inline]
    pub(crate) fn insert(&mut self, number: usize, value: T) {
        *self.place(number) = Some(value);
    }

    /// Where the value for `number` goes.
    #[inline]
    pub(crate) fn place(&mut self, number: usize) -> &mut Option<T> {
        if !self.has_place(number) {
            self.grow(number);
        }
        &mut self.pages[number / PAGE][number % PAGE]
    }

    #[cold]
    fn grow(&mut self, number: usize) {
        while self.pages.len() <= number / PAGE {
            self.pages.push(Vec::new());
        }
        let page = &mut self.pages[number / PAGE];
        // Only the first page grows by steps, for the sake of small batches.
        let least = (SMALLEST_BYTES / size_of::<Option<T>>()).max(number + 1);
        let room = least.next_power_of_two().min(PAGE);
        page.reserve_exact(room - page.len());
        while page.len() <= number % PAGE {
            page.push(None);
        }
    }

    /// The lowest number from `from` on that has a value.
    pub(crate) fn next_number(&self, mut from: usize) -> Option<usize> {
        while from / PAGE < self.pages.len() {
            if !self.has_place(from) {
                from += PAGE - from % PAGE;
            } else if self.pages[from / PAGE][from % PAGE].is_none() {
                from += 1;
            } else {
                return Some(from);
            }
        }
        None
    }

    /// Frees the pages that are empty.
    pub(crate) fn trim(&mut self) {
        let mut used = 0;
        while let Some(number) = self.next_number(used * PAGE) {
            for empty in used..number / PAGE {
                self.pages[empty] = Vec::new();
            }
            used = number / PAGE + 1;
        }
        self.pages.truncate(used);
        self.pages.shrink_to_fit();
    }
}

impl<T> Index<usize> for Table<T> {
    type Output = T;

    #[inline]
    fn index(&self, number: usize) -> &T {
        self.get(number).expect("the number is in use")
    }
}

impl<T> IndexMut<usize> for Table<T> {
    #[inline]
    fn index_mut(&mut self, number: usize) -> &mut T {
        self.get_mut(number).expect("the number is in use")
    }
}
