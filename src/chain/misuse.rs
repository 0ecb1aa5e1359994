//! Bounds that are there for their compile errors, which say what to write.

use crate::error::{Interrupted, Interruptible};
use crate::flag::{No, Yes};
use crate::input::{ByPriority, FromIter, FromStream};
use crate::outputs::{Settle, Single, TryAll};
use crate::timer::SleepFn;

#[diagnostic::on_unimplemented(
    message = "these tasks give `{Self}`, but this method needs a `Result`",
    label = "for tasks that can't fail, use `.join_bounded(limit)`"
)]
pub trait IsResult {}

#[diagnostic::do_not_recommend]
impl<T, E> IsResult for Result<T, E> {}

#[diagnostic::on_unimplemented(
    message = "`.map_task` clones the item and the function for each attempt, but `{Self}` is not `Clone`",
    label = "use a reference or an `Arc` for what can't be cloned",
    note = "for an item, add `#[derive(Clone)]`, iterate over references with `.iter()`, or put each item in an `Arc`",
    note = "for items that are `Result`s, such as the rows of a cursor, write `.try_map_task` in place of `.map_task`",
    note = "for a closure, capture state by `&` reference or in an `Arc`, and change it through a `Cell`, an atomic or a `Mutex`"
)]
pub trait CloneForEachAttempt: Clone {}

#[diagnostic::do_not_recommend]
impl<T: Clone> CloneForEachAttempt for T {}

#[diagnostic::on_unimplemented(
    message = "the input fails with `{Self}`, which can't become the tasks' error type `{E}`",
    label = "needs `{E}: From<{Self}>`",
    note = "convert it before `.try_map_task`: `.map(|row| row.map_err(..))`, or `.map_err(..)` on a stream"
)]
pub trait IntoTaskError<E>: Into<E> {}

#[diagnostic::do_not_recommend]
impl<R: Into<E>, E> IntoTaskError<E> for R {}

#[diagnostic::on_unimplemented(
    message = "this option needs tasks that can fail, and those of `join_bounded` can't",
    label = "have the tasks give a `Result`, and use `settle_bounded` or `try_all_bounded`"
)]
pub trait Fallible {}

impl Fallible for Settle {}
impl Fallible for TryAll {}
impl Fallible for Single {}

#[diagnostic::on_unimplemented(
    message = "stop options, `with_items` and streams of results work only with `settle_bounded`",
    label = "start this chain with `.settle_bounded(limit)`",
    note = "to end a `try_all_bounded` or a `single` early, use `.cancel_on(signal)`"
)]
pub trait Settles {}

#[diagnostic::do_not_recommend]
impl Settles for Settle {}

#[diagnostic::on_unimplemented(
    message = "this is a retry option, but the batch has no retries",
    label = "put `.retries(n)` before it in the chain; `n` may be 0"
)]
pub trait HasRetries {}

#[diagnostic::do_not_recommend]
impl HasRetries for Yes {}

/// Asked only at the end of a chain, since `.timer` may come last.
#[diagnostic::on_unimplemented(
    message = "this batch has a delay, a rate, a timeout, `retry_with` or `wait_out`, but no timer",
    label = "add `.timer(sleep)` to the chain, where `sleep` takes a `Duration` and returns a future",
    note = "the default timer needs the `async-io` feature of futures-settle, and is absent on wasm"
)]
pub trait HasTimer<Timer> {}

#[diagnostic::do_not_recommend]
impl<T> HasTimer<T> for No {}

#[diagnostic::do_not_recommend]
impl<F> HasTimer<SleepFn<F>> for Yes {}

#[cfg(all(feature = "async-io", not(target_family = "wasm")))]
#[diagnostic::do_not_recommend]
impl HasTimer<crate::timer::DefaultTimer> for Yes {}

#[diagnostic::on_unimplemented(
    message = "this is a limit for each key, but the batch has no keys",
    label = "put `.limit_per_key(n, |item| key)` before it in the chain"
)]
pub trait HasKeys {}

#[diagnostic::do_not_recommend]
impl HasKeys for Yes {}

#[diagnostic::on_unimplemented(
    message = "a chain can have only one `.limit_per_key`",
    label = "keep one, and for a second limit await a semaphore inside the task"
)]
pub trait HasNoKeys {}

#[diagnostic::do_not_recommend]
impl HasNoKeys for No {}

#[cfg(feature = "std")]
#[diagnostic::on_unimplemented(
    message = "a chain can have only one `.through` or `.through_by`",
    label = "keep one: a throttle can hold several rates, and `.through_by` can choose one for each task"
)]
pub trait HasOneThrottle {}

#[cfg(feature = "std")]
#[diagnostic::do_not_recommend]
impl HasOneThrottle for No {}

/// `through` asks this of the flag `Rated`, and a rate asks it of `Throttled`.
#[diagnostic::on_unimplemented(
    message = "a batch that goes through a throttle can't have rates or `.adaptive` of its own",
    label = "give the rates to the throttle, with `throttle.set_rates(..)` or `throttle.set_cost_rates(..)`",
    note = "in place of `.adaptive`, use `.wait_out`: the throttle then finds the pace"
)]
pub trait RatesOrThrottle {}

#[diagnostic::do_not_recommend]
impl RatesOrThrottle for No {}

/// A stop makes a task that never started `Cancelled`. So a stop option asks this of the flag
/// `Paced`, and a pacing option asks it of `Stops`.
#[diagnostic::on_unimplemented(
    message = "a stop cancels the tasks that wait to start, but the error type `{E}` has no way to say so",
    label = "needs `{E}: From<Interrupted>`",
    note = "if the type is yours, write `impl From<futures_settle::Interrupted> for {E}`",
    note = "if it isn't, wrap it in the task: `.map_err(futures_settle::TaskError::Failed)`"
)]
pub trait CanCancel<E> {
    fn supply(_to_error: &mut Option<fn(Interrupted) -> E>) {}
}

#[diagnostic::do_not_recommend]
impl<E> CanCancel<E> for No {}

#[diagnostic::do_not_recommend]
impl<E: Interruptible> CanCancel<E> for Yes {
    fn supply(to_error: &mut Option<fn(Interrupted) -> E>) {
        *to_error = Some(E::interrupted);
    }
}

#[diagnostic::on_unimplemented(
    message = "`.priority_by` can't be combined with a stop option or a stream of results",
    label = "this needs tasks to start in input order",
    note = "sort the input yourself in place of `.priority_by`, or end the batch with `.cancel_on`"
)]
pub trait InOrder {}

impl<I> InOrder for FromIter<I> {}
impl<S> InOrder for FromStream<S> {}

#[diagnostic::on_unimplemented(
    message = "`.priority_by` can't be combined with `.stop_on` or `.stop_after_failures`",
    label = "a stop leaves the unstarted tasks in the input, but this takes them all",
    note = "sort the input yourself in place of `.priority_by`, or end the batch with `.cancel_on`"
)]
pub trait NeverStops {}

#[diagnostic::do_not_recommend]
impl NeverStops for No {}

#[diagnostic::on_unimplemented(
    message = "`.priority_by` needs all tasks up front, so it can't take them from a stream",
    label = "collect the stream into a `Vec` first, or give the tasks priorities on a `Scheduler`"
)]
pub trait Sortable {
    type Iter;

    fn into_iter(self) -> Self::Iter;
}

#[diagnostic::do_not_recommend]
impl<I> Sortable for FromIter<I> {
    type Iter = I;

    fn into_iter(self) -> I {
        self.0
    }
}

#[diagnostic::do_not_recommend]
impl<I, T, F> Sortable for ByPriority<I, T, F> {
    type Iter = I;

    fn into_iter(self) -> I {
        self.unsorted
    }
}
