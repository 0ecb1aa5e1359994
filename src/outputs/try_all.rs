use super::results::Results;
use super::{Fallible, NeverStops};
use crate::parts::output::{Gather, Output, Settled};
use alloc::vec::Vec;

/// The output of `try_all_bounded`.
pub struct TryAll<T, E> {
    values: Results<T>,
    first_error: Option<E>,
}

impl<T, E> Default for TryAll<T, E> {
    fn default() -> Self {
        Self { values: Results::new(), first_error: None }
    }
}

impl<T, E> Output for TryAll<T, E> {
    type Raw = Result<T, E>;
    type Value = T;
    type Error = E;

    #[inline]
    fn to_result(result: Result<T, E>) -> Result<T, E> {
        result
    }

    fn begin(&mut self, expected: usize) {
        self.values.reserve(expected);
    }

    #[inline]
    fn put(&mut self, settled: Settled<T, E>) {
        match settled.result {
            Ok(value) => self.values.put(settled.index, value),
            Err(error) => self.cut_short(|| error),
        }
    }

    fn cut_short(&mut self, error: impl FnOnce() -> E) {
        self.first_error.get_or_insert_with(error);
    }

    #[inline]
    fn has_failed(&self) -> bool {
        self.first_error.is_some()
    }
}

impl<T, E> Gather for TryAll<T, E> {
    type Gathered = Result<Vec<T>, E>;

    fn finish(&mut self, _: bool) -> Result<Vec<T>, E> {
        self.first_error.take().map_or_else(|| Ok(self.values.finish()), Err)
    }
}

impl<T, E> Fallible for TryAll<T, E> {
    type Cancellable = Self;
}

impl<T, E> NeverStops for TryAll<T, E> {}
