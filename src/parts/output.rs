//! Where results go.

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
}

pub trait Output {
    /// What an attempt gives.
    type Raw;
    type Value;
    type Error;

    fn to_result(raw: Self::Raw) -> Result<Self::Value, Self::Error>;

    /// Called once, at the first poll. `expected` is a hint, and may be huge or false.
    fn begin(&mut self, _expected: usize) {}

    /// Whether one more task may follow those already `taken`.
    fn has_room(&self, _taken: usize) -> bool {
        true
    }

    fn put(&mut self, settled: Settled<Self::Value, Self::Error>);

    /// Called on a cancel that came before the input's end.
    fn cut_short(&mut self, _error: impl FnOnce() -> Self::Error) {}

    /// Whether the outcome is fixed, so that no task matters any more.
    fn has_failed(&self) -> bool {
        false
    }
}

/// An output that is handed over whole, at the end.
pub trait Gather: Output {
    type Gathered;

    fn finish(&mut self, stopped: bool) -> Self::Gathered;
}
