//! Values that are reached by number, in memory that can be given back.

mod numbers;
mod table;

pub(crate) use numbers::Numbers;
pub(crate) use table::Table;

/// Numbers come in groups of this many, so that one word has a bit for each.
pub(crate) const GROUP: usize = usize::BITS as usize;

/// A table that chooses the numbers itself.
pub(crate) struct Slab<T> {
    numbers: Numbers,
    values: Table<T>,
}

impl<T> Slab<T> {
    pub(crate) fn new() -> Self {
        Self { numbers: Numbers::default(), values: Table::new() }
    }

    pub(crate) fn insert(&mut self, value: T) -> usize {
        let number = self.numbers.vacant();
        self.numbers.occupy(number);
        self.values.insert(number, value);
        number
    }

    pub(crate) fn remove(&mut self, number: usize) -> T {
        self.numbers.vacate(number);
        self.values.remove(number).expect("the number is in use")
    }

    pub(crate) fn trim(&mut self) {
        self.numbers.trim();
        self.values.trim();
    }
}

impl<T> core::ops::Deref for Slab<T> {
    type Target = Table<T>;

    fn deref(&self) -> &Table<T> {
        &self.values
    }
}

impl<T> core::ops::DerefMut for Slab<T> {
    fn deref_mut(&mut self) -> &mut Table<T> {
        &mut self.values
    }
}
