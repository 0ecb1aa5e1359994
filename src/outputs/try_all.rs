use super::results::Results;
use super::{Output, Settled, Store};
use crate::flag::Flag;
use alloc::vec::Vec;

/// The output of `try_all_bounded`.
pub enum TryAll {}

impl Output for TryAll {
    const ENDS_AT_AN_ERROR: bool = true;

    type Raw<V, E> = Result<V, E>;
    type Store<V, E> = Values<V, E>;
    type Whole<V, E, Ends: Flag> = Result<Vec<V>, E>;

    fn to_result<V, E>(result: Result<V, E>) -> Result<V, E> {
        result
    }

    fn finish<V, E, Ends: Flag>(store: Values<V, E>, _: bool) -> Result<Vec<V>, E> {
        match store.first_error {
            Some(error) => {
                // A destructor that panics after the return value is built would leak that.
                drop(store.values);
                Err(error)
            }
            None => Ok(store.values.finish()),
        }
    }
}

/// The output of `join_bounded`, whose tasks can't fail.
pub enum Join {}

impl Output for Join {
    type Raw<V, E> = V;
    type Store<V, E> = Values<V, E>;
    type Whole<V, E, Ends: Flag> = Vec<V>;

    fn to_result<V, E>(value: V) -> Result<V, E> {
        Ok(value)
    }

    fn finish<V, E, Ends: Flag>(store: Values<V, E>, _: bool) -> Vec<V> {
        store.values.finish()
    }
}

pub struct Values<V, E> {
    values: Results<V>,
    first_error: Option<E>,
}

impl<V, E> Default for Values<V, E> {
    fn default() -> Self {
        Self { values: Results::new(), first_error: None }
    }
}

impl<V, E> Store<V, E> for Values<V, E> {
    fn begin(&mut self, expected: usize) {
        self.values.reserve(expected);
    }

    fn put(&mut self, settled: Settled<V, E>) {
        match settled.result {
            Ok(value) => self.values.put(settled.index, value),
            Err(error) => self.cancel(|| error),
        }
    }

    fn cancel(&mut self, error: impl FnOnce() -> E) {
        if self.first_error.is_none() {
            self.first_error = Some(error());
        }
    }

    fn is_decided(&self) -> bool {
        self.first_error.is_some()
    }
}
