//! The outputs: all that the three methods and the two streams differ in.

pub(crate) mod join;
mod places;
mod results;
pub(crate) mod settle;
pub(crate) mod try_all;
pub(crate) mod window;

use crate::parts::Parts;
use crate::parts::output::Output;

pub(crate) type Cancellable<P> = <<P as Parts>::Output as Fallible>::Cancellable;
pub(crate) type Stoppable<P> = <<P as Parts>::Output as Settles>::Stoppable;

/// Only here for its compile error, which names the method for other types.
#[diagnostic::on_unimplemented(
    message = "these tasks give `{Self}`, but this method needs a `Result`",
    label = "for tasks that can't fail, use `.join_bounded(limit)`"
)]
pub trait IsResult {}

#[diagnostic::do_not_recommend]
impl<T, E> IsResult for Result<T, E> {}

/// An output that knows a failed task from a good one.
#[diagnostic::on_unimplemented(
    message = "`join_bounded` has only the options `on_progress` and `priority_by`",
    label = "this option needs tasks that can fail",
    note = "have the tasks give a `Result`, and use `settle_bounded` or `try_all_bounded`"
)]
pub trait Fallible: Output {
    /// What it becomes once it can be cancelled.
    type Cancellable: Output<Raw = Self::Raw, Error = Self::Error> + Default;
}

/// An output that gives each task's own result.
#[diagnostic::on_unimplemented(
    message = "stop options and streams of results work only with `settle_bounded`",
    label = "start this chain with `.settle_bounded(limit)`",
    note = "to end a `try_all_bounded` early, use `.cancel_on(signal)`"
)]
pub trait Settles: Output<Raw = Result<<Self as Output>::Value, <Self as Output>::Error>> {
    /// What it becomes once it can be stopped.
    type Stoppable: Output<Raw = Self::Raw, Error = Self::Error> + Default;
}

/// An output that can't end with a gap among its tasks.
#[diagnostic::on_unimplemented(
    message = "`.priority_by` can't be combined with `.stop_on` or `.stop_after_failures`",
    label = "a stop leaves the unstarted tasks in the input, but this takes them all",
    note = "sort the input yourself in place of `.priority_by`, or end the batch with `.cancel_on`"
)]
pub trait NeverStops {}
