//! Three plain functions that run tasks and give their outputs in input order.
//!
//! [`join_bounded`](crate::IteratorExt::join_bounded) is the chained form of all three. It is faster
//! than [`batch`], and has options.
//!
//! ```
//! use futures_settle::compose::{batch, parallel, serial};
//!
//! let tasks = || (1..4).map(|n| async move { n * 2 });
//! # smol::block_on(async {
//! assert_eq!(serial(tasks()).await, [2, 4, 6]);
//! assert_eq!(parallel(tasks()).await, [2, 4, 6]);
//! assert_eq!(batch(tasks(), 2).await, [2, 4, 6]);
//! # });
//! ```

mod workers;

use crate::batch::Batch;
use crate::ext::{Fresh, IteratorExt};
use crate::outputs::join::Join;
use crate::parts::input::FromIter;
use crate::parts::launch::Task;
use alloc::vec::Vec;
use core::fmt;
use core::pin::Pin;
use core::task::{Context, Poll, ready};
use futures::future::FusedFuture;
use pin_project_lite::pin_project;
use workers::{AllWorkers, Workers};

type Joined<I, K, T, F, R> = Batch<Fresh<FromIter<I>, K, T, F, Join<R>>>;

/// Runs the tasks one after another, like [`join_bounded(1)`](IteratorExt::join_bounded).
///
/// ```
/// # use futures_settle::compose::serial;
/// let tasks = ["a", "bcd"].map(|word| async { word.len() });
/// assert_eq!(smol::block_on(serial(tasks)), [1, 3]);
/// ```
pub fn serial<I, K, F, R>(tasks: I) -> Joined<I::IntoIter, K, I::Item, F, R>
where
    I: IntoIterator<Item: Task<K, Future = F, Output = R>>,
{
    tasks.into_iter().join_bounded(1)
}

/// Runs all tasks at once, like [`join_bounded(usize::MAX)`](IteratorExt::join_bounded).
///
/// ```
/// # use futures_settle::compose::parallel;
/// let tasks = ["a", "bcd"].map(|word| async { word.len() });
/// assert_eq!(smol::block_on(parallel(tasks)), [1, 3]);
/// ```
pub fn parallel<I, K, F, R>(tasks: I) -> Joined<I::IntoIter, K, I::Item, F, R>
where
    I: IntoIterator<Item: Task<K, Future = F, Output = R>>,
{
    tasks.into_iter().join_bounded(usize::MAX)
}

/// Runs up to `max` workers in [`parallel`], each running [`serial`] over one shared queue.
///
/// Workers are made only while tasks remain, and a `max` of 0 means 1. The chained form is
/// [`join_bounded(max)`](IteratorExt::join_bounded).
///
/// ```
/// # use futures_settle::compose::batch;
/// let tasks = ["a", "bcd", "ef"].map(|word| async { word.len() });
/// assert_eq!(smol::block_on(batch(tasks, 2)), [1, 3, 2]);
/// ```
pub fn batch<I, K, F, R>(tasks: I, max: usize) -> Pool<AllWorkers<I::IntoIter, K, F, R>>
where
    I: IntoIterator<Item: Task<K, Future = F, Output = R>>,
    F: Future<Output = R>,
{
    Pool { workers: parallel(Workers::over(tasks.into_iter()).take(max.max(1))) }
}

pin_project! {
    /// The future of [`batch`]. `W` can't be named. Dropping it and panics act as for a [`Batch`].
    ///
    /// ```
    /// # use futures_settle::compose::{Pool, batch};
    /// let pool: Pool<_> = batch([async { 7 }], 2);
    /// assert_eq!(smol::block_on(pool), [7]);
    /// ```
    #[must_use = "futures do nothing until they are awaited"]
    pub struct Pool<W> {
        #[pin]
        workers: W,
    }
}

impl<W: Future<Output = Vec<Vec<(usize, R)>>>, R> Future for Pool<W> {
    type Output = Vec<R>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Vec<R>> {
        let mut outputs: Vec<_> =
            ready!(self.project().workers.poll(cx)).into_iter().flatten().collect();
        outputs.sort_by_key(|&(index, _)| index);
        Poll::Ready(outputs.into_iter().map(|(_, output)| output).collect())
    }
}

impl<W: FusedFuture<Output = Vec<Vec<(usize, R)>>>, R> FusedFuture for Pool<W> {
    fn is_terminated(&self) -> bool {
        self.workers.is_terminated()
    }
}

impl<W> fmt::Debug for Pool<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool").finish_non_exhaustive()
    }
}
