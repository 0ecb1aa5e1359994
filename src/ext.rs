//! The methods that start a chain.

use crate::batch::Batch;
use crate::engine::Setup;
use crate::outputs::IsResult;
use crate::outputs::join::Join;
use crate::outputs::settle::{RunsToEnd, Settle};
use crate::outputs::try_all::TryAll;
use crate::parts::clock::{DefaultTimer, Unused};
use crate::parts::input::{FromIter, FromStream};
use crate::parts::launch::{Once, Task};
use crate::parts::output::Output;
use crate::parts::plan::{Fresh, Like};
use alloc::boxed::Box;
use core::marker::PhantomData;
use futures::Stream;

fn start<I, K, T, F, O: Output + Default>(
    input: I,
    limit: usize,
) -> Batch<Fresh<I, Once<K, T, F>, O>> {
    let (launch, clock) = (Once(PhantomData), Unused(DefaultTimer));
    Batch::new(Setup {
        input,
        launch,
        output: O::default(),
        clock,
        policy: (),
        limit: limit.max(1),
    })
}

/// Runs the tasks of any iterator, at most `limit` at a time.
///
/// A task is a future, or a *factory*: a closure that makes one. Only a factory can be retried.
/// A task is taken from the iterator when it starts, and no sooner. A limit of 0 means 1, and
/// `usize::MAX` means no limit.
///
/// ```
/// use futures_settle::IteratorExt;
///
/// async fn double(n: u32) -> u32 { n * 2 }
///
/// # smol::block_on(async {
/// let futures = (1..4).map(double);
/// assert_eq!(futures.join_bounded(2).await, [2, 4, 6]);
///
/// let factories = (1..4).map(|n| move || double(n));
/// assert_eq!(factories.join_bounded(2).await, [2, 4, 6]);
/// # });
/// ```
pub trait IteratorExt: Iterator + Sized {
    /// Runs every task, and gives a `Vec<Result<T, E>>` in input order.
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// let tasks = ["1", "x", "3"].iter().map(|text| async { text.parse::<u8>() });
    /// let results = smol::block_on(tasks.settle_bounded(2));
    /// assert!(matches!(results[..], [Ok(1), Err(_), Ok(3)]));
    /// ```
    #[doc(alias = "allSettled", alias = "buffer_unordered")]
    fn settle_bounded<K, T, F, V, E>(
        self,
        limit: usize,
    ) -> Batch<impl Like<Fresh<FromIter<Self>, Once<K, T, F>, Settle<V, E, RunsToEnd>>>>
    where
        Self: Iterator<Item = T>,
        T: Task<K, Future = F, Output: IsResult>,
        F: Future<Output = Result<V, E>>,
    {
        start(FromIter(self), limit)
    }

    /// Gives a `Result<Vec<T>, E>`: every value in input order, or the first error in time.
    ///
    /// An error counts once its retries are spent. The batch then takes no further task, and drops
    /// the running ones and the values so far before it returns.
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// async fn parse(text: &str) -> Result<u8, std::num::ParseIntError> { text.parse() }
    ///
    /// # smol::block_on(async {
    /// assert_eq!(["1", "2"].into_iter().map(parse).try_all_bounded(2).await, Ok(vec![1, 2]));
    /// assert!(["1", "x"].into_iter().map(parse).try_all_bounded(2).await.is_err());
    /// # });
    /// ```
    #[doc(alias = "try_join_all")]
    fn try_all_bounded<K, T, F, V, E>(
        self,
        limit: usize,
    ) -> Batch<impl Like<Fresh<FromIter<Self>, Once<K, T, F>, TryAll<V, E>>>>
    where
        Self: Iterator<Item = T>,
        T: Task<K, Future = F, Output: IsResult>,
        F: Future<Output = Result<V, E>>,
    {
        start(FromIter(self), limit)
    }

    /// Runs tasks that give any `T`, and gives a `Vec<T>` in input order.
    ///
    /// Its only options are [`on_progress`](Batch::on_progress) and
    /// [`priority_by`](Batch::priority_by).
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// let tasks = ["a", "bcd"].iter().map(|word| async { word.len() });
    /// assert_eq!(smol::block_on(tasks.join_bounded(2)), [1, 3]);
    /// ```
    #[doc(alias = "join_all")]
    fn join_bounded<K, T, F, R>(
        self,
        limit: usize,
    ) -> Batch<impl Like<Fresh<FromIter<Self>, Once<K, T, F>, Join<R>>>>
    where
        Self: Iterator<Item = T>,
        T: Task<K, Future = F>,
        F: Future<Output = R>,
    {
        start(FromIter(self), limit)
    }
}

impl<I: Iterator> IteratorExt for I {}

/// The methods of [`IteratorExt`], for tasks that arrive over time.
///
/// Tasks keep running while the stream is pending. An error, a stop or a cancel never waits for it.
///
/// ```
/// use futures_settle::TaskStreamExt;
///
/// let (sender, numbers) = futures::channel::mpsc::unbounded();
/// for n in 1..4 {
///     sender.unbounded_send(async move { n * 2 }).unwrap();
/// }
/// drop(sender);
/// assert_eq!(smol::block_on(numbers.join_bounded(2)), [2, 4, 6]);
/// ```
pub trait TaskStreamExt: Stream + Sized {
    /// Like [`IteratorExt::settle_bounded`].
    ///
    /// ```
    /// # use futures::{StreamExt, stream};
    /// # use futures_settle::TaskStreamExt;
    /// let tasks = stream::iter(["1", "x"]).map(|text| async { text.parse::<u8>() });
    /// assert!(matches!(smol::block_on(tasks.settle_bounded(2))[..], [Ok(1), Err(_)]));
    /// ```
    fn settle_bounded<K, T, F, V, E>(
        self,
        limit: usize,
    ) -> Batch<impl Like<Fresh<FromStream<Self>, Once<K, T, F>, Settle<V, E, RunsToEnd>>>>
    where
        Self: Stream<Item = T>,
        T: Task<K, Future = F, Output: IsResult>,
        F: Future<Output = Result<V, E>>,
    {
        start(FromStream(Box::pin(self)), limit)
    }

    /// Like [`IteratorExt::try_all_bounded`].
    ///
    /// ```
    /// # use futures::{StreamExt, stream};
    /// # use futures_settle::TaskStreamExt;
    /// let never_ends = stream::iter(["1", "x"]).chain(stream::pending());
    /// let tasks = never_ends.map(|text| async { text.parse::<u8>() });
    /// assert!(smol::block_on(tasks.try_all_bounded(2)).is_err());
    /// ```
    fn try_all_bounded<K, T, F, V, E>(
        self,
        limit: usize,
    ) -> Batch<impl Like<Fresh<FromStream<Self>, Once<K, T, F>, TryAll<V, E>>>>
    where
        Self: Stream<Item = T>,
        T: Task<K, Future = F, Output: IsResult>,
        F: Future<Output = Result<V, E>>,
    {
        start(FromStream(Box::pin(self)), limit)
    }

    /// Like [`IteratorExt::join_bounded`].
    ///
    /// ```
    /// # use futures::{StreamExt, stream};
    /// # use futures_settle::TaskStreamExt;
    /// let tasks = stream::iter(["a", "bcd"]).map(|word| async { word.len() });
    /// assert_eq!(smol::block_on(tasks.join_bounded(2)), [1, 3]);
    /// ```
    fn join_bounded<K, T, F, R>(
        self,
        limit: usize,
    ) -> Batch<impl Like<Fresh<FromStream<Self>, Once<K, T, F>, Join<R>>>>
    where
        Self: Stream<Item = T>,
        T: Task<K, Future = F>,
        F: Future<Output = R>,
    {
        start(FromStream(Box::pin(self)), limit)
    }
}

impl<S: Stream> TaskStreamExt for S {}
