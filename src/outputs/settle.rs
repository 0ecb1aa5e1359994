use super::results::Results;
use super::{Fallible, NeverStops, Settles};
use crate::parts::output::{Gather, Output, Settled};
use alloc::vec::Vec;
use core::marker::PhantomData;

/// What `settle_bounded` gives once it has [`cancel_on`](crate::Batch::cancel_on) or a stop option,
/// so that a batch that was cut short can't pass for a complete one.
///
/// ```
/// # use futures_settle::IteratorExt;
/// let mut texts = ["1", "two", "3"].into_iter();
/// let tasks = texts.by_ref().map(|text| async { text.parse::<u8>() });
/// let partial = smol::block_on(tasks.settle_bounded(1).stop_after_failures(1));
///
/// assert!(partial.stopped);
/// assert_eq!(partial.results.len(), 2);
/// assert_eq!(texts.next(), Some("3"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[must_use = "check `stopped`: the batch may not have taken every task"]
pub struct Partial<T, E> {
    /// A result for each task that was taken, in input order. The other tasks are still in the input.
    pub results: Vec<Result<T, E>>,
    /// Whether a signal fired or the failure count was reached, even if no task was left by then.
    pub stopped: bool,
}

/// The output of `settle_bounded`. `Ending` says how the batch may end.
pub struct Settle<T, E, Ending>(Results<Result<T, E>>, PhantomData<Ending>);

pub enum RunsToEnd {}
pub enum MayCancel {}
pub enum MayStop {}

pub trait Ending {
    type Gathered<T, E>;
    type OrCancel: Ending;

    fn gather<T, E>(partial: Partial<T, E>) -> Self::Gathered<T, E>;
}

impl Ending for RunsToEnd {
    type Gathered<T, E> = Vec<Result<T, E>>;
    type OrCancel = MayCancel;

    fn gather<T, E>(partial: Partial<T, E>) -> Vec<Result<T, E>> {
        partial.results
    }
}

impl Ending for MayCancel {
    type Gathered<T, E> = Partial<T, E>;
    type OrCancel = Self;

    fn gather<T, E>(partial: Partial<T, E>) -> Partial<T, E> {
        partial
    }
}

impl Ending for MayStop {
    type Gathered<T, E> = Partial<T, E>;
    type OrCancel = Self;

    fn gather<T, E>(partial: Partial<T, E>) -> Partial<T, E> {
        partial
    }
}

impl<T, E, X> Default for Settle<T, E, X> {
    fn default() -> Self {
        Self(Results::new(), PhantomData)
    }
}

impl<T, E, X> Output for Settle<T, E, X> {
    type Raw = Result<T, E>;
    type Value = T;
    type Error = E;

    #[inline]
    fn to_result(result: Result<T, E>) -> Result<T, E> {
        result
    }

    fn begin(&mut self, expected: usize) {
        self.0.reserve(expected);
    }

    #[inline]
    fn put(&mut self, settled: Settled<T, E>) {
        self.0.put(settled.index, settled.result);
    }
}

impl<T, E, X: Ending> Gather for Settle<T, E, X> {
    type Gathered = X::Gathered<T, E>;

    fn finish(&mut self, stopped: bool) -> Self::Gathered {
        X::gather(Partial { results: self.0.finish(), stopped })
    }
}

impl<T, E, X: Ending> Fallible for Settle<T, E, X> {
    type Cancellable = Settle<T, E, X::OrCancel>;
}

impl<T, E, X> Settles for Settle<T, E, X> {
    type Stoppable = Settle<T, E, MayStop>;
}

impl<T, E> NeverStops for Settle<T, E, RunsToEnd> {}
impl<T, E> NeverStops for Settle<T, E, MayCancel> {}
