use alloc::vec::Vec;
use core::ops::{Index, IndexMut};

const PAGE: usize = 64;
const SMALLEST_BYTES: usize = 32;

/// A value for some of the numbers. It is kept in pages, so that one old value with a high number
/// doesn't hold on to the room of all those below it.
pub(crate) struct Table<T> {
    /// Number 0 needs no page, so a batch of one allocates none.
    first: Option<T>,
    /// Their first place is that of number 1.
    pages: Vec<Vec<Option<T>>>,
}

impl<T> Table<T> {
    #[inline]
    pub(crate) fn new() -> Self {
        Self { first: None, pages: Vec::new() }
    }

    #[inline]
    fn has_place(&self, place: usize) -> bool {
        place / PAGE < self.pages.len() && place % PAGE < self.pages[place / PAGE].len()
    }

    #[inline]
    pub(crate) fn get(&self, number: usize) -> Option<&T> {
        match number.checked_sub(1) {
            None => self.first.as_ref(),
            Some(place) if self.has_place(place) => self.pages[place / PAGE][place % PAGE].as_ref(),
            Some(_) => None,
        }
    }

    #[inline]
    fn existing_place(&mut self, number: usize) -> Option<&mut Option<T>> {
        match number.checked_sub(1) {
            None => Some(&mut self.first),
            Some(place) if self.has_place(place) => {
                Some(&mut self.pages[place / PAGE][place % PAGE])
            }
            Some(_) => None,
        }
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, number: usize) -> Option<&mut T> {
        if let Some(Some(value)) = self.existing_place(number) { Some(value) } else { None }
    }

    #[inline]
    pub(crate) fn remove(&mut self, number: usize) -> Option<T> {
        if let Some(place) = self.existing_place(number) { place.take() } else { None }
    }

    #[inline]
    pub(crate) fn insert(&mut self, number: usize, value: T) {
        *self.place(number) = Some(value);
    }

    /// Where the value for `number` goes.
    #[inline]
    pub(crate) fn place(&mut self, number: usize) -> &mut Option<T> {
        let Some(place) = number.checked_sub(1) else { return &mut self.first };
        if !self.has_place(place) {
            self.grow(place);
        }
        &mut self.pages[place / PAGE][place % PAGE]
    }

    #[cold]
    fn grow(&mut self, place: usize) {
        while self.pages.len() <= place / PAGE {
            self.pages.push(Vec::new());
        }
        let page = &mut self.pages[place / PAGE];
        // Only the first page grows by steps, for the sake of small batches.
        let least = (SMALLEST_BYTES / size_of::<Option<T>>()).max(place + 1);
        let room = least.next_power_of_two().min(PAGE);
        page.reserve_exact(room - page.len());
        while page.len() <= place % PAGE {
            page.push(None);
        }
    }

    /// The lowest number from `from` on that has a value.
    pub(crate) fn next_number(&self, from: usize) -> Option<usize> {
        if from == 0 && self.first.is_some() {
            return Some(0);
        }
        let mut place = from.saturating_sub(1);
        while place / PAGE < self.pages.len() {
            if !self.has_place(place) {
                place += PAGE - place % PAGE;
            } else if self.pages[place / PAGE][place % PAGE].is_none() {
                place += 1;
            } else {
                return Some(place + 1);
            }
        }
        None
    }

    /// Frees the pages that are empty.
    pub(crate) fn trim(&mut self) {
        let mut used = 0;
        while let Some(number) = self.next_number(used * PAGE + 1) {
            for empty in used..(number - 1) / PAGE {
                self.pages[empty] = Vec::new();
            }
            used = (number - 1) / PAGE + 1;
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
