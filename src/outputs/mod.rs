//! Where results go: all that the methods that start a chain, and the two streams, differ in.

mod results;
mod settle;
mod single;
mod try_all;
mod window;

pub use settle::{Partial, Settle};
pub use single::Single;
pub use try_all::{Join, TryAll};
pub(crate) use window::{Order, Window};

use crate::flag::Flag;

/// A task that has settled, as a [`BatchStream`](crate::BatchStream) yields it.
///
/// ```
/// # use futures::StreamExt;
/// # use futures_settle::{IteratorExt, Settled};
/// # smol::block_on(async {
/// let tasks = ["7"].into_iter().map(|text| async { text.parse::<u8>() });
/// let mut results = tasks.settle_bounded(4).into_stream();
///
/// let Settled { index, attempts, result, .. } = results.next().await.unwrap();
/// assert_eq!((index, attempts, result), (0, 1, Ok(7)));
/// # });
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settled<T, E> {
    /// The task's position in the input, from 0. It wraps after `usize::MAX`.
    pub index: usize,
    /// How many attempts were started.
    pub attempts: u32,
    /// The result of the last attempt, or the reason why it has none.
    pub result: Result<T, E>,
    /// Whether the batch ended the task while it might yet have succeeded: a cancel dropped it, it
    /// never started, it gave up at a throttle, or a stop or an empty budget denied it a retry. A
    /// timeout is not that.
    pub cut_short: bool,
}

/// What a batch gives when it is awaited.
pub trait Output {
    /// Whether a task that fails ends the batch.
    const ENDS_AT_AN_ERROR: bool = false;

    /// What an attempt gives.
    type Raw<V, E>;
    type Store<V, E>: Store<V, E> + Default;
    /// What the caller gets. `Ends` says whether the batch may end early.
    type Whole<V, E, Ends: Flag>;

    fn to_result<V, E>(raw: Self::Raw<V, E>) -> Result<V, E>;

    fn finish<V, E, Ends: Flag>(store: Self::Store<V, E>, stopped: bool)
    -> Self::Whole<V, E, Ends>;
}

/// Holds results until the caller gets them.
pub trait Store<V, E> {
    const IS_STREAM: bool = false;

    /// Called once, at the first poll. `expected` is a hint, and may be huge or false.
    fn begin(&mut self, _expected: usize) {}

    fn put(&mut self, settled: Settled<V, E>);

    /// Called on a cancel that came before the input's end.
    fn cancel(&mut self, _error: impl FnOnce() -> E) {}

    /// Whether the outcome is fixed, so that no task matters any more.
    fn is_decided(&self) -> bool {
        false
    }

    /// Whether one more task may follow those already `taken`.
    fn has_room(&self, _taken: usize) -> bool {
        true
    }

    /// How many results count against the limit, as running attempts do.
    fn slots_held(&self) -> usize {
        0
    }
}
