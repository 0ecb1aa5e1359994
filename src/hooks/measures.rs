//! What the limits need to know of a task's item: its key, its costs and its throttle.

use crate::limits::{Limits, Measured};
use crate::storage::Table;
use crate::task::HasItem;
use alloc::collections::BTreeMap;
use alloc::collections::btree_map::Entry;

pub trait Measure<T> {
    /// Called once for each task.
    fn measure(&mut self, _task: &T, _measured: &mut Measured, _limits: &mut Limits) {}

    /// Called once for each task of a chain that has a throttle.
    #[cfg(feature = "std")]
    fn throttle(&mut self, _task: &T) -> Option<crate::Throttle> {
        None
    }

    /// The limits have forgotten the key with this number.
    fn forget(&mut self, _key: usize) {}

    fn trim(&mut self) {}
}

impl<T> Measure<T> for () {}

impl<T, A: Measure<T>, B: Measure<T>> Measure<T> for (A, B) {
    fn measure(&mut self, task: &T, measured: &mut Measured, limits: &mut Limits) {
        self.0.measure(task, measured, limits);
        self.1.measure(task, measured, limits);
    }

    #[cfg(feature = "std")]
    fn throttle(&mut self, task: &T) -> Option<crate::Throttle> {
        self.0.throttle(task).or_else(|| self.1.throttle(task))
    }

    fn forget(&mut self, key: usize) {
        self.0.forget(key);
        self.1.forget(key);
    }

    fn trim(&mut self) {
        self.0.trim();
        self.1.trim();
    }
}

pub struct Cost<F>(pub(crate) F);

impl<T: HasItem, F: FnMut(&T::Item) -> u32> Measure<T> for Cost<F> {
    fn measure(&mut self, task: &T, measured: &mut Measured, _: &mut Limits) {
        measured.costs.push(self.0(task.item()));
    }
}

/// Turns the caller's keys into numbers.
pub struct Keys<F, K> {
    key_of: F,
    numbers: BTreeMap<K, usize>,
    keys: Table<K>,
}

impl<F, K> Keys<F, K> {
    pub(crate) fn new(key_of: F) -> Self {
        Self { key_of, numbers: BTreeMap::new(), keys: Table::new() }
    }
}

impl<T: HasItem, F: FnMut(&T::Item) -> K, K: Ord + Clone> Measure<T> for Keys<F, K> {
    fn measure(&mut self, task: &T, measured: &mut Measured, limits: &mut Limits) {
        measured.key = match self.numbers.entry((self.key_of)(task.item())) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                let number = limits.add_key();
                self.keys.insert(number, new.key().clone());
                *new.insert(number)
            }
        };
    }

    fn forget(&mut self, number: usize) {
        if let Some(key) = self.keys.remove(number) {
            self.numbers.remove(&key);
        }
    }

    fn trim(&mut self) {
        self.keys.trim();
    }
}
