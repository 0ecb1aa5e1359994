use super::NeverStops;
use super::results::Results;
use crate::parts::output::{Gather, Output, Settled};
use alloc::vec::Vec;
use core::convert::Infallible;

/// The output of `join_bounded`.
pub struct Join<T>(Results<T>);

impl<T> Default for Join<T> {
    fn default() -> Self {
        Self(Results::new())
    }
}

impl<T> Output for Join<T> {
    type Raw = T;
    type Value = T;
    type Error = Infallible;

    #[inline]
    fn to_result(value: T) -> Result<T, Infallible> {
        Ok(value)
    }

    fn begin(&mut self, expected: usize) {
        self.0.reserve(expected);
    }

    #[inline]
    fn put(&mut self, settled: Settled<T, Infallible>) {
        let Ok(value) = settled.result;
        self.0.put(settled.index, value);
    }
}

impl<T> Gather for Join<T> {
    type Gathered = Vec<T>;

    fn finish(&mut self, _: bool) -> Vec<T> {
        self.0.finish()
    }
}

impl<T> NeverStops for Join<T> {}
