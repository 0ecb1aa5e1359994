//! A batch as a stream of results.

use crate::batch::Batch;
use crate::engine::{Engine, drop_on_panic};
use crate::outputs::Settles;
use crate::outputs::window::{Order, Window};
use crate::parts::clock::HasTimer;
use crate::parts::input::{InOrder, Input};
use crate::parts::output::Settled;
use crate::parts::plan::WithOutput;
use crate::parts::policy::{Halt, Policy};
use crate::parts::{ErrorOf, Parts, Runnable, ValueOf};
use core::fmt;
use core::pin::Pin;
use core::task::{Context, Poll};
use futures::stream::{FusedStream, Stream};

impl<P: Runnable> Batch<P> {
    /// Yields each task as it settles. For `settle_bounded`, after all other options.
    ///
    /// At most `limit` tasks are taken and not yet yielded, so endless input runs in flat memory.
    ///
    /// ```
    /// # use futures::StreamExt;
    /// # use futures_settle::IteratorExt;
    /// # smol::block_on(async {
    /// let endless = (0..).map(|n| async move { u8::try_from(n) });
    /// let mut results = endless.settle_bounded(8).into_stream();
    ///
    /// while let Some(settled) = results.next().await {
    ///     if settled.result.is_err() {
    ///         assert_eq!(settled.index, 256);
    ///         break;
    ///     }
    /// }
    /// # });
    /// ```
    pub fn into_stream(self) -> BatchStream<P>
    where
        P::Input: InOrder,
        P::Output: Settles,
        P::Clock: HasTimer,
    {
        BatchStream::new(self.with_output(|limit| Window::new(Order::AsSettled, limit)))
    }

    /// Yields the tasks in input order. For `settle_bounded`, after all other options.
    ///
    /// At most `window` tasks are taken and not yet yielded; a window below `limit` means `limit`.
    /// A larger one lets the batch run on past a slow task, and never runs more than `limit` at
    /// once. To idle no slot, allow `limit` times the ratio of the slowest task to the usual one.
    ///
    /// ```
    /// # use futures::StreamExt;
    /// # use futures_settle::IteratorExt;
    /// let endless = (0..).map(|n| async move { u8::try_from(n) });
    /// let results = endless.settle_bounded(8).into_ordered_stream(64).map(|settled| settled.result);
    /// assert_eq!(smol::block_on(results.take(3).collect::<Vec<_>>()), [Ok(0), Ok(1), Ok(2)]);
    /// ```
    pub fn into_ordered_stream(self, window: usize) -> BatchStream<P>
    where
        P::Input: InOrder,
        P::Output: Settles,
        P::Clock: HasTimer,
    {
        BatchStream::new(self.with_output(|limit| Window::new(Order::AsTaken, window.max(limit))))
    }
}

/// A stream of [`Settled`] tasks, from [`Batch::into_stream`] or [`Batch::into_ordered_stream`].
///
/// Its tasks run only while it is polled. If the loop that consumes it awaits something else, wrap
/// that in [`alongside`](Self::alongside).
///
/// ```
/// # use futures::StreamExt;
/// # use futures_settle::IteratorExt;
/// let tasks = ["1", "x", "3"].iter().map(|text| async { text.parse::<u8>() });
/// let results = tasks.settle_bounded(2).into_stream();
/// let good = results.filter_map(|settled| async { settled.result.ok() });
/// assert_eq!(smol::block_on(good.count()), 2);
/// ```
///
/// # Cancelling
///
/// `next()` is cancel safe: dropping it loses nothing. Dropping the stream drops its tasks, and
/// the results that it has not yielded.
///
/// # Panics
///
/// A panic in a task or a callback drops the other tasks, and propagates. Polling the stream after
/// that panics. After its end it keeps giving `None`.
#[must_use = "a stream does nothing until it is polled"]
pub struct BatchStream<P: Parts> {
    /// `None` once it has ended or panicked.
    engine: Option<Engine<Windowed<P>>>,
    ended: bool,
    stopped: bool,
}

type Windowed<P> = WithOutput<P, Window<ValueOf<P>, ErrorOf<P>>>;

// Whatever is pinned is on the heap.
impl<P: Parts> Unpin for BatchStream<P> {}

impl<P: Parts> BatchStream<P> {
    fn new(batch: Batch<Windowed<P>>) -> Self {
        Self { engine: Some(Engine::new(batch.into_setup())), ended: false, stopped: false }
    }

    /// Whether a signal or a failure count has cut the stream short, as of its last poll.
    ///
    /// ```
    /// # use futures::StreamExt;
    /// # use futures_settle::IteratorExt;
    /// let endless = (0..).map(|n| async move { u8::try_from(n) });
    /// let mut results = endless.settle_bounded(1).stop_after_failures(1).into_stream();
    /// assert_eq!(smol::block_on(results.by_ref().count()), 257);
    /// assert!(results.stopped());
    /// ```
    pub fn stopped(&self) -> bool {
        self.stopped
    }
}

impl<P: Runnable<Output: Settles>> BatchStream<P> {
    /// Gives `None` if the stream has ended.
    #[inline]
    fn drive<R>(&mut self, poll: impl FnOnce(&mut Engine<Windowed<P>>) -> R) -> Option<R> {
        let polled = drop_on_panic(&mut self.engine, |engine| {
            let polled = poll(engine);
            self.stopped = engine.ledger.halt() != Halt::No;
            polled
        });
        assert!(polled.is_some() || self.ended, "`BatchStream` polled after it panicked");
        polled
    }

    /// Runs the tasks, and yields nothing.
    pub(crate) fn keep_running(&mut self, cx: &mut Context<'_>) {
        self.drive(|engine| {
            engine.advance(cx);
            engine.suspend(cx);
        });
    }
}

impl<P: Runnable<Output: Settles>> Stream for BatchStream<P> {
    type Item = Settled<ValueOf<P>, ErrorOf<P>>;

    #[inline]
    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        // The result is taken last: passing it through closures costs more than running its task.
        if self.drive(|engine| poll_news(engine, cx)) == Some(Poll::Pending) {
            return Poll::Pending;
        }
        match &mut self.engine {
            Some(Engine { ledger, .. }) if ledger.setup.output.has_next() => {
                Poll::Ready(ledger.setup.output.pop())
            }
            _ => {
                (self.ended, self.engine) = (true, None);
                Poll::Ready(None)
            }
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let Some(Engine { ledger, .. }) = &self.engine else { return (0, Some(0)) };
        let outstanding = ledger.setup.output.outstanding(ledger.taken);
        let (at_least, at_most) =
            if ledger.is_closed() { (0, Some(0)) } else { ledger.setup.input.size_hint() };
        // A signal may leave any of the rest in the input.
        let at_least = if P::Policy::CAN_HALT { 0 } else { at_least };
        (
            at_least.saturating_add(outstanding),
            at_most.and_then(|rest| rest.checked_add(outstanding)),
        )
    }
}

/// Ready once there is a result to yield, or none will come.
#[inline]
fn poll_news<P: Runnable<Output: Settles>>(
    engine: &mut Engine<Windowed<P>>,
    cx: &mut Context<'_>,
) -> Poll<()> {
    // The budget lasts from result to result, or a loop over ready tasks would never yield.
    if !engine.must_yield() {
        if engine.ledger.setup.output.has_backlog() {
            engine.top_up(cx);
        } else {
            engine.advance(cx);
        }
        if engine.ledger.setup.output.has_next() || engine.ledger.is_finished() {
            return Poll::Ready(());
        }
    }
    engine.suspend(cx);
    Poll::Pending
}

impl<P: Runnable<Output: Settles>> FusedStream for BatchStream<P> {
    fn is_terminated(&self) -> bool {
        self.engine.is_none()
    }
}

impl<P: Parts> fmt::Debug for BatchStream<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BatchStream").field(&self.engine).finish()
    }
}
