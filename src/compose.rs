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

use crate::batch::Batch;
use crate::chain::{Like, NoOptions};
use crate::ext::IteratorExt;
use crate::input::FromIter;
use crate::outputs::Join;
use crate::sync::Arc;
use crate::task::Task;
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::convert::Infallible;
use core::pin::Pin;
use core::task::{Context, Poll, ready};
use core::{fmt, iter};
use futures::future::{FusedFuture, FutureExt};
use pin_project_lite::pin_project;
use spin::mutex::SpinMutex;

/// Runs the tasks one after another, like [`join_bounded(1)`](IteratorExt::join_bounded).
///
/// ```
/// # use futures_settle::compose::serial;
/// let tasks = ["a", "bcd"].map(|word| async { word.len() });
/// assert_eq!(smol::block_on(serial(tasks)), [1, 3]);
/// ```
pub fn serial<I, K, T, F, R>(
    tasks: impl IntoIterator<IntoIter = I>,
) -> Batch<impl Like<NoOptions<Join, FromIter<I>, K, T, F, R, Infallible>>>
where
    I: Iterator<Item = T>,
    T: Task<K, Future = F>,
    F: Future<Output = R>,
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
pub fn parallel<I, K, T, F, R>(
    tasks: impl IntoIterator<IntoIter = I>,
) -> Batch<impl Like<NoOptions<Join, FromIter<I>, K, T, F, R, Infallible>>>
where
    I: Iterator<Item = T>,
    T: Task<K, Future = F>,
    F: Future<Output = R>,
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
pub fn batch<I, K, T, F, R>(
    tasks: impl IntoIterator<IntoIter = I>,
    max: usize,
) -> Pool<impl FusedFuture<Output = Shares<R>>>
where
    I: Iterator<Item = T>,
    T: Task<K, Future = F>,
    F: Future<Output = R>,
{
    // The lock only keeps the workers `Send`: one task polls them all, so it never spins.
    let queue = Arc::new(SpinMutex::<_>::new(tasks.into_iter().fuse().enumerate()));
    let workers = iter::from_fn(move || {
        // Boxed, or a worker would be as large as its task, and a debug build copies it many times.
        let (mut first, queue) = (Some(Box::new(queue.lock().next()?)), queue.clone());
        Some(serial(iter::from_fn(move || {
            let (index, task) = match first.take() {
                Some(first) => *first,
                None => queue.lock().next()?,
            };
            Some(task.start().map(move |output| (index, output)))
        })))
    });
    Pool { workers: parallel(workers.take(max.max(1))) }
}

/// For each worker, the index and the output of each task that it ran.
type Shares<R> = Vec<Vec<(usize, R)>>;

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

impl<W: Future<Output = Shares<R>>, R> Future for Pool<W> {
    type Output = Vec<R>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Vec<R>> {
        let shares = ready!(self.project().workers.poll(cx));
        let mut outputs: Vec<_> = shares.into_iter().flatten().collect();
        outputs.sort_by_key(|&(index, _)| index);
        Poll::Ready(outputs.into_iter().map(|(_, output)| output).collect())
    }
}

impl<W: FusedFuture<Output = Shares<R>>, R> FusedFuture for Pool<W> {
    fn is_terminated(&self) -> bool {
        self.workers.is_terminated()
    }
}

impl<W> fmt::Debug for Pool<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool").finish_non_exhaustive()
    }
}
