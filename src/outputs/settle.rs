use super::results::Results;
use super::{Output, Settled, Store};
use crate::flag::Flag;
use alloc::vec::Vec;

/// What `settle_bounded` gives once it has [`cancel_on`](crate::Batch::cancel_on) or a stop option,
/// so that a batch that was cut short can't pass for a complete one.
///
/// What is left to do is the tasks that were cut short, and the rest of the input:
///
/// ```
/// # use futures_settle::IteratorExt;
/// let mut texts = ["1", "two", "3"].into_iter();
/// let tasks = texts.by_ref().map_task(|text| async { text.parse::<u8>() });
/// let batch = tasks.settle_bounded(1).retries(3).retry_budget(0, 0.0).stop_after_failures(1);
/// let partial = smol::block_on(batch.with_items());
/// assert!(partial.stopped);
///
/// let cut_short = partial.cut_short.iter().filter_map(|&index| partial.results[index].as_ref().err());
/// let left: Vec<_> = cut_short.map(|(text, _error)| *text).chain(texts).collect();
/// assert_eq!(left, ["two", "3"]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[must_use = "check `stopped`: the batch may not have taken every task"]
pub struct Partial<T, E> {
    /// A result for each task that was taken, in input order. The other tasks are still in the input.
    pub results: Vec<Result<T, E>>,
    /// Whether a signal fired or the failure count was reached, even if no task was left by then.
    pub stopped: bool,
    /// The indexes of the tasks that were [cut short](Settled::cut_short), in order: the ones to
    /// resume. An empty retry budget puts tasks here even if the batch was not stopped.
    pub cut_short: Vec<usize>,
}

/// The output of `settle_bounded`.
pub enum Settle {}

impl Output for Settle {
    type Raw<V, E> = Result<V, E>;
    type Store<V, E> = AllResults<V, E>;
    type Whole<V, E, Ends: Flag> = Ends::Either<Partial<V, E>, Vec<Result<V, E>>>;

    fn to_result<V, E>(result: Result<V, E>) -> Result<V, E> {
        result
    }

    fn finish<V, E, Ends: Flag>(store: AllResults<V, E>, stopped: bool) -> Self::Whole<V, E, Ends> {
        let partial = |AllResults { results, mut cut_short }: AllResults<V, E>| {
            cut_short.sort_unstable();
            Partial { results: results.finish(), stopped, cut_short }
        };
        Ends::either(store, partial, |store| store.results.finish())
    }
}

pub struct AllResults<V, E> {
    results: Results<Result<V, E>>,
    cut_short: Vec<usize>,
}

impl<V, E> Default for AllResults<V, E> {
    fn default() -> Self {
        Self { results: Results::new(), cut_short: Vec::new() }
    }
}

impl<V, E> Store<V, E> for AllResults<V, E> {
    fn begin(&mut self, expected: usize) {
        self.results.reserve(expected);
    }

    #[inline]
    fn put(&mut self, settled: Settled<V, E>) {
        if settled.cut_short {
            self.cut_short.push(settled.index);
        }
        self.results.put(settled.index, settled.result);
    }
}
