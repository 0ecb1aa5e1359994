//! The methods that start a chain.

use crate::batch::Batch;
use crate::chain::misuse::{CloneForEachAttempt, IntoTaskError, IsResult};
use crate::chain::{Like, NoOptions, Settings, Setup};
use crate::input::{FromIter, FromStream};
use crate::map_task::{MapTask, Mapping, OfItems, OfResults};
use crate::outputs::{Join, Output, Settle, Single, TryAll};
use crate::task::{ItemOrError, ItemTask, Task};
use crate::timer::DefaultTimer;
use alloc::boxed::Box;
use core::convert::Infallible;
use core::iter;
use futures::{Stream, StreamExt};

fn start<O: Output, I, K, T, F, V, E>(
    input: I,
    limit: usize,
) -> Batch<NoOptions<O, I, K, T, F, V, E>> {
    Batch::new(Setup {
        input,
        timer: DefaultTimer,
        hooks: (),
        permits: (),
        to_error: None,
        settings: Settings::new(limit),
    })
}

/// A batch of one, which gives the task's own `Result`. It has the options of
/// [`try_all_bounded`](IteratorExt::try_all_bounded).
///
/// To be retried, the task must be a closure. A result that came before a cancel is kept.
///
/// ```
/// use futures_settle::single;
///
/// let mut calls = 0;
/// let flaky = || {
///     calls += 1;
///     std::future::ready(if calls < 3 { Err("busy") } else { Ok(calls) })
/// };
/// assert_eq!(smol::block_on(single(flaky).retries(5)), Ok(3));
/// ```
#[doc(alias = "retry")]
pub fn single<K, T, F, V, E>(
    task: T,
) -> Batch<impl Like<NoOptions<Single, FromIter<iter::Once<T>>, K, T, F, V, E>>>
where
    T: Task<K, Future = F, Output: IsResult>,
    F: Future<Output = Result<V, E>>,
{
    start::<Single, _, K, T, F, V, E>(FromIter(iter::once(task)), 1)
}

/// Runs the tasks of any iterator, at most `limit` at a time.
///
/// A task comes from [`map_task`](Self::map_task), or is a future, or a *factory*: a closure that
/// makes one. A plain future can't be retried. Tasks are taken from the iterator as there is room
/// for them. A limit of 0 means 1, and `usize::MAX` means no limit.
///
/// ```
/// use futures_settle::IteratorExt;
///
/// async fn double(n: u32) -> u32 { n * 2 }
///
/// # smol::block_on(async {
/// assert_eq!((1..4).map_task(double).join_bounded(2).await, [2, 4, 6]);
///
/// let futures = (1..4).map(double);
/// assert_eq!(futures.join_bounded(2).await, [2, 4, 6]);
///
/// let factories = (1..4).map(|n| move || double(n));
/// assert_eq!(factories.join_bounded(2).await, [2, 4, 6]);
/// # });
/// ```
pub trait IteratorExt: Iterator + Sized {
    /// Makes a task of each item, whose every attempt is `work.clone()(item.clone())`.
    ///
    /// Such tasks can be retried, and the options can see their items. State that the attempts
    /// share goes by reference or in an `Arc`, and so does an item that is costly to clone. To pass
    /// an owned item by reference, write `|item| async move { send(&item).await }`.
    ///
    /// Like `map`, it keeps an iterator's `len`, `rev` and `clone`.
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// async fn upload(folder: &str, name: String) -> std::io::Result<String> {
    ///     Ok(format!("{folder}/{name}"))
    /// }
    ///
    /// let (folder, names) = (String::from("photos"), vec![String::from("cat")]);
    /// let tasks = names.into_iter().map_task(|name| upload(&folder, name));
    /// let paths = smol::block_on(tasks.try_all_bounded(8).retries(3));
    /// assert_eq!(paths.unwrap(), ["photos/cat"]);
    /// ```
    fn map_task<I, W, F>(
        self,
        work: W,
    ) -> MapTask<impl Mapping<Items = Self, Work = W, Task = ItemTask<I, W, F>>>
    where
        Self: Iterator<Item = I>,
        I: CloneForEachAttempt,
        W: FnOnce(I) -> F + CloneForEachAttempt,
        F: Future,
    {
        MapTask::<OfItems<Self, W, F>> { items: self, work }
    }

    /// Like [`map_task`](Self::map_task), for an input that can fail, such as a cursor or a parser.
    ///
    /// An `Err` becomes the tasks' error type through `Into`, and keeps its place among the results as a failure
    /// with 0 attempts. It passes no limit and is never retried. The batch goes on to the next item,
    /// so an input that repeats its error for ever needs a [stop](Batch#end-early).
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// let rows = ["1", "x", "3"].iter().map(|text| text.parse::<u8>());
    /// let tasks = rows.try_map_task(|row| async move { anyhow::Ok(row * 2) });
    /// let results = smol::block_on(tasks.settle_bounded(2).retries(3));
    /// assert!(matches!(results[..], [Ok(2), Err(_), Ok(6)]));
    /// ```
    fn try_map_task<I, R, W, F, V, E>(
        self,
        work: W,
    ) -> MapTask<impl Mapping<Items = Self, Work = W, Task = ItemOrError<I, W, F, E>>>
    where
        Self: Iterator<Item = Result<I, R>>,
        I: CloneForEachAttempt,
        R: IntoTaskError<E>,
        W: FnOnce(I) -> F + CloneForEachAttempt,
        F: Future<Output = Result<V, E>>,
    {
        MapTask::<OfResults<Self, W, F, E>> { items: self, work }
    }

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
    ) -> Batch<impl Like<NoOptions<Settle, FromIter<Self>, K, T, F, V, E>>>
    where
        Self: Iterator<Item = T>,
        T: Task<K, Future = F, Output: IsResult>,
        F: Future<Output = Result<V, E>>,
    {
        start::<Settle, _, K, T, F, V, E>(FromIter(self), limit)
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
    ) -> Batch<impl Like<NoOptions<TryAll, FromIter<Self>, K, T, F, V, E>>>
    where
        Self: Iterator<Item = T>,
        T: Task<K, Future = F, Output: IsResult>,
        F: Future<Output = Result<V, E>>,
    {
        start::<TryAll, _, K, T, F, V, E>(FromIter(self), limit)
    }

    /// Runs tasks that give any `T`, and gives a `Vec<T>` in input order.
    ///
    /// Its options are those that [keep to known limits](Batch#keep-to-known-limits),
    /// [`on_progress`](Batch::on_progress) and [`priority_by`](Batch::priority_by).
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
    ) -> Batch<impl Like<NoOptions<Join, FromIter<Self>, K, T, F, R, Infallible>>>
    where
        Self: Iterator<Item = T>,
        T: Task<K, Future = F>,
        F: Future<Output = R>,
    {
        start::<Join, _, K, T, F, R, Infallible>(FromIter(self), limit)
    }
}

impl<I: Iterator> IteratorExt for I {}

/// The methods of [`IteratorExt`], for tasks that arrive over time.
///
/// Tasks keep running while the stream is pending. An error, a stop or a cancel never waits for it.
///
/// Tasks can feed their own input through an unbounded channel, as a crawler does. The batch ends
/// only when the channel does, so put a sender in every message and keep none outside.
///
/// ```
/// use futures::channel::mpsc::{UnboundedSender, unbounded};
/// use futures_settle::TaskStreamExt;
///
/// #[derive(Clone)]
/// struct Page(u32, UnboundedSender<Page>);
///
/// let (sender, pages) = unbounded();
/// sender.unbounded_send(Page(1, sender.clone())).unwrap();
/// drop(sender);
///
/// let visits = pages.map_task(|Page(number, found)| async move {
///     if number < 3 {
///         found.unbounded_send(Page(number + 1, found.clone())).unwrap();
///     }
///     number
/// });
/// assert_eq!(smol::block_on(visits.join_bounded(2)), [1, 2, 3]);
/// ```
pub trait TaskStreamExt: Stream + Sized {
    /// Like [`IteratorExt::map_task`].
    ///
    /// ```
    /// # use futures_settle::TaskStreamExt;
    /// let tasks = futures::stream::iter(1..4).map_task(|n| async move { n * 2 });
    /// assert_eq!(smol::block_on(tasks.join_bounded(2)), [2, 4, 6]);
    /// ```
    fn map_task<I, W, F>(self, work: W) -> impl Stream<Item = ItemTask<I, W, F>>
    where
        Self: Stream<Item = I>,
        I: CloneForEachAttempt,
        W: FnOnce(I) -> F + CloneForEachAttempt,
        F: Future,
    {
        self.map(move |item| ItemTask::new(item, work.clone()))
    }

    /// Like [`IteratorExt::try_map_task`].
    ///
    /// The error of `try_chunks` holds the rows that came before it in its chunk. Take those out
    /// before you convert it, or they are lost.
    ///
    /// ```
    /// # use futures::{StreamExt, stream};
    /// # use futures_settle::TaskStreamExt;
    /// let rows = stream::iter(["1", "x"]).map(|text| text.parse::<u8>());
    /// let tasks = rows.try_map_task(|row| async move { anyhow::Ok(row * 2) });
    /// assert!(matches!(smol::block_on(tasks.settle_bounded(2))[..], [Ok(2), Err(_)]));
    /// ```
    fn try_map_task<I, R, W, F, V, E>(self, work: W) -> impl Stream<Item = ItemOrError<I, W, F, E>>
    where
        Self: Stream<Item = Result<I, R>>,
        I: CloneForEachAttempt,
        R: IntoTaskError<E>,
        W: FnOnce(I) -> F + CloneForEachAttempt,
        F: Future<Output = Result<V, E>>,
    {
        self.map(move |item| ItemOrError::new(item, &work))
    }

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
    ) -> Batch<impl Like<NoOptions<Settle, FromStream<Self>, K, T, F, V, E>>>
    where
        Self: Stream<Item = T>,
        T: Task<K, Future = F, Output: IsResult>,
        F: Future<Output = Result<V, E>>,
    {
        start::<Settle, _, K, T, F, V, E>(FromStream(Box::pin(self)), limit)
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
    ) -> Batch<impl Like<NoOptions<TryAll, FromStream<Self>, K, T, F, V, E>>>
    where
        Self: Stream<Item = T>,
        T: Task<K, Future = F, Output: IsResult>,
        F: Future<Output = Result<V, E>>,
    {
        start::<TryAll, _, K, T, F, V, E>(FromStream(Box::pin(self)), limit)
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
    ) -> Batch<impl Like<NoOptions<Join, FromStream<Self>, K, T, F, R, Infallible>>>
    where
        Self: Stream<Item = T>,
        T: Task<K, Future = F>,
        F: Future<Output = R>,
    {
        start::<Join, _, K, T, F, R, Infallible>(FromStream(Box::pin(self)), limit)
    }
}

impl<S: Stream> TaskStreamExt for S {}
