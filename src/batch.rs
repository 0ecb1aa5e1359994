use crate::chain::misuse::HasTimer;
use crate::chain::{Chain, ErrOf, OkOf, Parts, SetupOf};
use crate::engine::Life;
use crate::outputs::Output;
use core::pin::Pin;
use core::task::{Context, Poll};
use core::{fmt, mem};
use futures::future::FusedFuture;
use pin_project_lite::pin_project;

pin_project! {
    /// Tasks that run under one limit. Set options on it, then await it or make it a stream.
    ///
    /// The methods of [`IteratorExt`](crate::IteratorExt) and
    /// [`TaskStreamExt`](crate::TaskStreamExt) make one, and so does [`single`](crate::single). `P`
    /// stands for the chain of calls, and can't be named: to return a batch from a function, write
    /// `impl Future<Output = …>`.
    ///
    /// ```
    /// use futures_settle::IteratorExt;
    ///
    /// let tasks = ["1", "x", "3"].iter().map_task(|text| async { text.parse::<u8>() });
    /// let batch = tasks.settle_bounded(2).retries(1).on_progress(|p| println!("{} done", p.done));
    /// let results = smol::block_on(batch);
    ///
    /// assert!(matches!(results[..], [Ok(1), Err(_), Ok(3)]));
    /// ```
    ///
    /// # Output
    ///
    /// | Chain | Gives |
    /// | --- | --- |
    /// | `settle_bounded` | `Vec<Result<T, E>>`, or a [`Partial<T, E>`](crate::Partial) if it can end early |
    /// | the same, with `with_items` | `(Item, T)` in place of `T`, and `(Item, E)` in place of `E` |
    /// | the same, after [`try_map_task`](crate::IteratorExt::try_map_task) | `(Option<Item>, E)` in place of `E` |
    /// | `try_all_bounded` | `Result<Vec<T>, E>` |
    /// | `join_bounded` | `Vec<T>` |
    /// | `single` | `Result<T, E>` |
    ///
    /// # Options
    ///
    /// | To | Call |
    /// | --- | --- |
    /// | [retry](#retry) | [`retries`](Self::retries), [`backoff`](Self::backoff), [`retry_if`](Self::retry_if), [`retry_after`](Self::retry_after), [`retry_budget`](Self::retry_budget), [`retry_with`](Self::retry_with), [`on_retry`](Self::on_retry) |
    /// | [spare a busy server](#spare-a-busy-server) | [`wait_out`](Self::wait_out), [`adaptive`](Self::adaptive) |
    /// | [keep to known limits](#keep-to-known-limits) | [`rate_limit`](Self::rate_limit), [`rate_limit_by`](Self::rate_limit_by), [`limit_per_key`](Self::limit_per_key), [`rate_limit_per_key`](Self::rate_limit_per_key), [`backlog`](Self::backlog), [`with_permit`](Self::with_permit); for a token bucket, [`Rate::bucket`](crate::Rate::bucket) |
    /// | share a server with other callers | `through`, `through_by`, which need `std` |
    /// | [bound a task](#bound-a-task) | [`attempt_timeout`](Self::attempt_timeout), [`task_timeout`](Self::task_timeout), `catch_panics`, [`timer`](Self::timer) |
    /// | [end early](#end-early) | [`stop_on`](Self::stop_on), [`stop_after_failures`](Self::stop_after_failures), [`stop_after_consecutive_failures`](Self::stop_after_consecutive_failures), [`cancel_on`](Self::cancel_on) |
    /// | [order, watch and take the results](#order-watch-and-take-the-results) | [`with_items`](Self::with_items), [`on_progress`](Self::on_progress), [`priority_by`](Self::priority_by), [`into_stream`](Self::into_stream), [`into_ordered_stream`](Self::into_ordered_stream), and after those [`into_boxed`](crate::BatchStream::into_boxed) |
    ///
    /// In their signatures, `P::Error` is your tasks' error type, and `Batch<impl Like<RetryIf<P, F>>>`
    /// is this batch with `retry_if`. A bound such as `P::Retries: HasRetries` is a rule that the
    /// method's text states, and whose compile error says what to write.
    ///
    /// Order doesn't matter, unless a method says what it comes after, and a conversion to a stream
    /// comes last. Given twice, a value replaces the earlier one, while all callbacks, signals,
    /// rates and permits act.
    ///
    /// # Cancelling
    ///
    /// Dropping a batch drops its tasks and the results so far. To keep those, use
    /// [`cancel_on`](Self::cancel_on).
    ///
    /// # Panics
    ///
    /// A panic in a task or a callback drops the other tasks, and propagates. Polling the batch
    /// after that, or after it has completed, panics.
    #[must_use = "a batch does nothing until it is awaited"]
    // Options move the batch, so this keeps them from one that has been polled.
    #[project(!Unpin)]
    pub struct Batch<P: Parts> {
        life: Life<P, StoreOf<P>>,
    }
}

type StoreOf<P> = <<P as Parts>::Output as Output>::Store<OkOf<P>, ErrOf<P>>;

impl<P: Chain<Timed: HasTimer<<P as Parts>::Timer>>> Future for Batch<P> {
    type Output = <P::Output as Output>::Whole<OkOf<P>, ErrOf<P>, P::Ends>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let life = self.project().life;
        let polled = life.poll(StoreOf::<P>::default, |driver| {
            driver.poll(cx.waker(), true, |_| false);
            let tasks = &mut driver.tasks;
            if tasks.is_finished() {
                return Some((mem::take(&mut tasks.results), tasks.is_shut_down()));
            }
            driver.suspend(cx.waker());
            None
        });
        let polled = polled.expect("`Batch` polled after it completed or panicked");
        let Some((results, stopped)) = polled else { return Poll::Pending };
        life.end();
        Poll::Ready(P::Output::finish::<_, _, P::Ends>(results, stopped))
    }
}

impl<P: Chain<Timed: HasTimer<<P as Parts>::Timer>>> FusedFuture for Batch<P> {
    fn is_terminated(&self) -> bool {
        matches!(self.life, Life::Ended)
    }
}

impl<P: Parts> fmt::Debug for Batch<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Batch").field(&self.life).finish()
    }
}

impl<P: Parts> Batch<P> {
    pub(crate) fn new(setup: SetupOf<P>) -> Self {
        Self { life: Life::Unpolled(setup) }
    }

    pub(crate) fn into_setup(self) -> SetupOf<P> {
        match self.life {
            Life::Unpolled(setup) => setup,
            _ => moved_after_a_poll(),
        }
    }
}

/// It can't unwind, so no step of a chain has to compile the cleanup.
extern "C" fn moved_after_a_poll() -> ! {
    unreachable!("only a batch that was never pinned can be moved")
}
