//! A batch as a stream of results.

use crate::chain::{Chain, ErrOf, OkOf, Parts, SetupOf};
use crate::engine::{Driver, Life};
use crate::flag::Flag;
use crate::input::Input;
use crate::outputs::{Order, Settled, Window};
use core::fmt;
use core::pin::Pin;
use core::task::{Context, Poll, Waker};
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
    /// It has ended, and not by a panic.
    ended: bool,
    stopped: bool,
}

type WindowOf<P> = Window<OkOf<P>, ErrOf<P>>;
type StreamDriver<P> = Driver<P, WindowOf<P>>;

// Whatever is pinned is on the heap.
impl<P: Parts> Unpin for BatchStream<P> {}

impl<P: Parts> BatchStream<P> {
    pub(crate) fn new(setup: SetupOf<P>, order: Order, window: usize) -> Self {
        Self { life: Life::Unpolled(setup), order, window, ended: false, stopped: false }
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
    pub(crate) fn drive<R>(&mut self, poll: impl FnOnce(&mut StreamDriver<P>) -> R) -> Option<R> {
        let window = || Window::new(self.order, self.window);
        let polled = self.life.poll(window, |driver| {
            let polled = poll(driver);
            self.stopped = driver.tasks.is_shut_down();
            polled
        });
        assert!(polled.is_some() || self.ended, "`BatchStream` polled after it panicked");
        polled
    }
}

pub(crate) fn suspend<P: Chain>(driver: &mut StreamDriver<P>, waker: &Waker) {
    driver.tasks.results.poll_jobs_next_time();
    driver.suspend(waker);
}

impl<P: Chain> Stream for BatchStream<P> {
    type Item = Settled<OkOf<P>, ErrOf<P>>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        // The result is taken last: passing it through closures costs more than running its task.
        if self.drive(|driver| poll_for_a_result(driver, cx.waker())) == Some(Poll::Pending) {
            return Poll::Pending;
        }
        match self.life.driver_mut().map(|driver| &mut driver.tasks.results) {
            Some(window) if window.has_next() => Poll::Ready(window.pop()),
            _ => {
                self.ended = true;
                self.life.end();
                Poll::Ready(None)
            }
        }
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let (outstanding, (at_least, at_most)) = match (&self.life, self.life.driver()) {
            (Life::Unpolled(setup), _) => (0, setup.input.size_hint()),
            (_, Some(Driver { tasks, .. })) => {
                (tasks.results.outstanding(tasks.input.taken), tasks.size_hint())
            }
            (_, None) => (0, (0, Some(0))),
        };
        // A signal may leave any of the rest in the input.
        let at_least = if P::Ends::ON { 0 } else { at_least };
        (
            at_least.saturating_add(outstanding),
            at_most.and_then(|rest| rest.checked_add(outstanding)),
        )
    }
}

/// Ready once there is a result to yield, or none will come.
fn poll_for_a_result<P: Chain>(driver: &mut StreamDriver<P>, waker: &Waker) -> Poll<()> {
    // The budget lasts from result to result, or a loop over ready tasks would never yield.
    if !driver.must_yield() {
        let tasks = &mut driver.tasks;
        if !tasks.is_finished() {
            tasks.results.keep_in_step(tasks.input.taken, tasks.input.unsettled);
            // In a paced batch, any outcome may change who starts next.
            let jobs_first = P::Paced::ON || tasks.results.should_poll_jobs();
            driver.poll(waker, jobs_first, Window::has_next);
        }
        // A late attempt is decided first, or it could go on for as long as the consumer is away.
        if !driver.has_late_attempt()
            && (driver.tasks.results.has_next() || driver.tasks.is_finished())
        {
            driver.set_consumer_away();
            return Poll::Ready(());
        }
    }
    suspend(driver, waker);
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
