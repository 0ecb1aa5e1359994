//! Keeps a stream's tasks running while its consumer waits for something else.

use crate::chain::{Chain, Parts};
use crate::stream::{BatchStream, suspend};
use core::fmt;
use core::pin::Pin;
use core::task::{Context, Poll, Waker, ready};
use futures::stream::FusedStream;
use pin_project_lite::pin_project;

impl<P: Parts> BatchStream<P> {
    /// Awaits `future`, and keeps this stream's tasks running meanwhile.
    ///
    /// Without it, a slow consumer holds the tasks up, and deadlocks if it waits for a lock or a
    /// scheduler's slot that one of them holds. Results are kept for `next()`, and
    /// new tasks start as far as the window allows.
    ///
    /// ```
    /// # use futures::StreamExt;
    /// # use futures_settle::IteratorExt;
    /// # async fn store(_: u8) {}
    /// # smol::block_on(async {
    /// let tasks = ["1", "2", "3"].iter().map(|text| async { text.parse::<u8>() });
    /// let mut results = tasks.settle_bounded(2).into_stream();
    ///
    /// while let Some(settled) = results.next().await {
    ///     results.alongside(store(settled.result?)).await;
    /// }
    /// # Ok::<_, std::num::ParseIntError>(()) }).unwrap();
    /// ```
    pub fn alongside<F: Future>(&mut self, future: F) -> Alongside<Both<'_, BatchStream<P>, F>> {
        Alongside::new(self, future)
    }
}

pin_project! {
    /// The future of [`BatchStream::alongside`]. `B` can't be named.
    ///
    /// ```
    /// # use futures_settle::{Alongside, IteratorExt};
    /// let mut results = [async { "1".parse::<u8>() }].into_iter().settle_bounded(1).into_stream();
    /// let wait: Alongside<_> = results.alongside(async { 7 });
    /// assert_eq!(smol::block_on(wait), 7);
    /// ```
    ///
    /// # Cancelling
    ///
    /// Dropping it drops the future that it was given. The stream loses nothing.
    ///
    /// # Panics
    ///
    /// A panic in that future, or in the stream's tasks, propagates.
    #[must_use = "futures do nothing until they are awaited"]
    pub struct Alongside<B> {
        #[pin]
        both: B,
    }
}

pin_project! {
    pub struct Both<'a, S: ?Sized, F> {
        stream: &'a mut S,
        #[pin]
        future: F,
    }
}

impl<'a, S: ?Sized, F> Alongside<Both<'a, S, F>> {
    pub(crate) fn new(stream: &'a mut S, future: F) -> Self {
        Self { both: Both { stream, future } }
    }
}

impl<S: AnyBatchStream + ?Sized, F: Future> Future for Alongside<Both<'_, S, F>> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let both = self.project().both.project();
        ready!(both.stream.before_future(cx.waker()));
        // The future goes first, or tasks that spend tokio's budget could hold it up for good.
        let polled = both.future.poll(cx);
        both.stream.after_future(cx.waker(), polled.is_pending());
        polled
    }
}

/// A [`BatchStream`] without its chain's type, and its part in a poll of [`Alongside`].
pub trait AnyBatchStream: FusedStream + Unpin + fmt::Debug {
    fn stopped(&self) -> bool;

    /// Pending if it must yield first.
    fn before_future(&mut self, waker: &Waker) -> Poll<()>;

    fn after_future(&mut self, waker: &Waker, is_pending: bool);
}

impl<P: Chain> AnyBatchStream for BatchStream<P> {
    fn stopped(&self) -> bool {
        self.stopped()
    }

    fn before_future(&mut self, waker: &Waker) -> Poll<()> {
        // The budget lasts from call to call, or a loop over ready futures would never yield.
        let polled = self.drive(|driver| {
            if driver.must_yield() {
                suspend(driver, waker);
                return Poll::Pending;
            }
            driver.decide_late_attempts(waker);
            Poll::Ready(())
        });
        polled.unwrap_or(Poll::Ready(()))
    }

    fn after_future(&mut self, waker: &Waker, is_pending: bool) {
        self.drive(|driver| {
            let tasks = &mut driver.tasks;
            if !tasks.is_finished() {
                tasks.results.run_alongside(tasks.input.taken, tasks.input.unsettled, is_pending);
                driver.poll(waker, true, |_| false);
            }
            if is_pending { suspend(driver, waker) } else { driver.set_consumer_away() }
        });
    }
}

impl<B> fmt::Debug for Alongside<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Alongside").finish_non_exhaustive()
    }
}
