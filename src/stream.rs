//! A batch as a stream of results.

use crate::chain::{Chain, ErrOf, OkOf, Parts, SetupOf};
use crate::engine::{Engine, Life};
use crate::flag::Flag;
use crate::input::Input;
use crate::outputs::{Order, Settled, Window};
use core::fmt;
use core::pin::Pin;
use core::task::{Context, Poll};
use futures::stream::{FusedStream, Stream};

/// A stream of [`Settled`] tasks, from [`into_stream`](crate::Batch::into_stream) or
/// [`into_ordered_stream`](crate::Batch::into_ordered_stream).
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
    life: Life<P, WindowOf<P>>,
    order: Order,
    window: usize,
    /// How often in a row a result was kept back, so that late attempts could be timed out first.
    kept_back: usize,
    /// It has ended, and not by a panic.
    ended: bool,
    stopped: bool,
}

type WindowOf<P> = Window<OkOf<P>, ErrOf<P>>;
pub(crate) type StreamEngine<P> = Engine<P, WindowOf<P>>;

// Whatever is pinned is on the heap.
impl<P: Parts> Unpin for BatchStream<P> {}

impl<P: Parts> BatchStream<P> {
    pub(crate) fn new(setup: SetupOf<P>, order: Order, window: usize) -> Self {
        Self {
            life: Life::Unpolled(setup),
            order,
            window,
            kept_back: 0,
            ended: false,
            stopped: false,
        }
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

impl<P: Chain> BatchStream<P> {
    /// Gives `None` if the stream has ended.
    #[inline]
    pub(crate) fn drive<R>(&mut self, poll: impl FnOnce(&mut StreamEngine<P>) -> R) -> Option<R> {
        let window = || Window::new(self.order, self.window);
        let polled = self.life.poll(window, |engine| {
            let polled = poll(engine);
            if P::Halts::ON {
                self.stopped = engine.tasks().is_halted();
            }
            polled
        });
        assert!(polled.is_some() || self.ended, "`BatchStream` polled after it panicked");
        polled
    }
}

pub(crate) fn suspend<P: Chain>(engine: &mut StreamEngine<P>, cx: &Context<'_>) {
    let tasks = engine.tasks_mut();
    tasks.results.look_next_time();
    let unyielded = tasks.results.outstanding(tasks.intake.taken);
    engine.suspend(cx, Some(unyielded));
}

impl<P: Chain> Stream for BatchStream<P> {
    type Item = Settled<OkOf<P>, ErrOf<P>>;

    #[inline]
    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        // The result is taken last: passing it through closures costs more than running its task.
        let mut kept_back = self.kept_back;
        let news = self.drive(|engine| poll_news(engine, &mut kept_back, cx));
        if P::Timeouts::ON {
            self.kept_back = kept_back;
        }
        if news == Some(Poll::Pending) {
            return Poll::Pending;
        }
        match self.life.engine_mut().map(|engine| &mut engine.tasks_mut().results) {
            Some(window) if window.has_next() => Poll::Ready(window.pop()),
            _ => {
                self.ended = true;
                self.life.end();
                Poll::Ready(None)
            }
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let (outstanding, (at_least, at_most)) = match (&self.life, self.life.engine()) {
            (Life::Unpolled(setup), _) => (0, setup.input.size_hint()),
            (_, Some(engine)) => {
                let tasks = engine.tasks();
                (tasks.results.outstanding(tasks.intake.taken), tasks.size_hint())
            }
            (_, None) => (0, (0, Some(0))),
        };
        // A signal may leave any of the rest in the input.
        let at_least = if P::Halts::ON { 0 } else { at_least };
        (
            at_least.saturating_add(outstanding),
            at_most.and_then(|rest| rest.checked_add(outstanding)),
        )
    }
}

/// Ready once there is a result to yield, or none will come.
#[inline]
fn poll_news<P: Chain>(
    engine: &mut StreamEngine<P>,
    kept_back: &mut usize,
    cx: &mut Context<'_>,
) -> Poll<()> {
    // The budget lasts from result to result, or a loop over ready tasks would never yield.
    if !engine.must_yield() {
        let tasks = engine.tasks_mut();
        if !tasks.is_finished() {
            tasks.results.keep_in_step(tasks.intake.taken, tasks.intake.unsettled);
            // A refusal or a failure among the woken attempts may change who starts next.
            let look = P::Paced::ON || tasks.results.should_look();
            engine.advance(cx, look, Window::has_next);
        }
        let tasks = engine.tasks();
        // Or an attempt could outlive its deadline for as long as the consumer takes over a result.
        // Each takes one poll, and the bound is for those that keep coming late.
        if P::Timeouts::ON
            && tasks.has_late()
            && *kept_back <= tasks.results.outstanding(tasks.intake.taken)
        {
            *kept_back += 1;
        } else if tasks.results.has_next() || tasks.is_finished() {
            *kept_back = 0;
            return Poll::Ready(());
        }
    }
    suspend(engine, cx);
    Poll::Pending
}

impl<P: Chain> FusedStream for BatchStream<P> {
    fn is_terminated(&self) -> bool {
        matches!(self.life, Life::Ended)
    }
}

impl<P: Parts> fmt::Debug for BatchStream<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BatchStream").field(&self.life).finish()
    }
}
