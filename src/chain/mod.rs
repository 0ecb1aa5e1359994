//! The type of a chain of calls: the `P` of `Batch<P>`.
//!
//! Options that are plain values are fields of [`Settings`]. Only closures, futures and a few flags
//! change the type, so that a chain compiles only the code that it uses, and misuse fails to compile.
//!
//! Inside `spawn`, rustc checks `Send` with every lifetime erased, and then can't prove a bound such
//! as `Map<Iter<'_, T>, F>: Iterator`. It tries to whenever it resolves a projection: ours, in a
//! field, or `Future::Output`, which `join!` stores. Two rules keep users clear of that error:
//!
//! - An impl that gives a stored type (`Parts`, `Keeps`, `Output`, `Flag`) asks nothing of users'
//!   types. So a future's output, an item and a key are type parameters, and not projections.
//! - A method returns `impl Like<…>`. That is a `Chain` by declaration, with nothing left to prove.

pub(crate) mod misuse;
#[macro_use]
mod parts;
mod setup;
pub(crate) mod with;

pub(crate) use parts::{Like, NoOptions, Parts};
pub(crate) use setup::{Settings, Setup, SetupOf};

use crate::hooks::{Hooks, Permits};
use crate::input::Input;
use crate::launch::{Keeps, Launch};
use crate::outputs::Output;
use crate::task::Task;
use crate::timer::Timer;

/// A value and an error as the caller gets them: with the item, if that was asked for.
pub(crate) type OkOf<P> = <<P as Parts>::Launch as Keeps>::Ok<<P as Parts>::Value>;
pub(crate) type ErrOf<P> = <<P as Parts>::Launch as Keeps>::Err<<P as Parts>::Error>;
pub(crate) type ResultOf<P> = Result<<P as Parts>::Value, <P as Parts>::Error>;

/// How a chain starts its tasks once it has retries.
pub(crate) type Repeating<P> = <<P as Parts>::Launch as Keeps>::Retrying;

/// Parts that fit together.
pub trait Chain:
    Parts<
        Input: Input<Task = <Self as Parts>::Task>,
        Task: Task<<Self as Parts>::Kind, Future = <Self as Parts>::Attempt>,
        Launch: Launch<<Self as Parts>::Kind, <Self as Parts>::Task, <Self as Parts>::Attempt>,
        Attempt: Future<Output = RawOf<Self>>,
        Timer: Timer<<Self as Parts>::Sleep>,
        Sleep: Future,
        Hooks: Hooks<<Self as Parts>::Task, <Self as Parts>::Error>,
        Permits: Permits<<Self as Parts>::Permit>,
    >
{
}

type RawOf<P> = <<P as Parts>::Output as Output>::Raw<<P as Parts>::Value, <P as Parts>::Error>;

impl<P: Parts> Chain for P
where
    P::Input: Input<Task = P::Task>,
    P::Task: Task<P::Kind, Future = P::Attempt>,
    P::Launch: Launch<P::Kind, P::Task, P::Attempt>,
    P::Attempt: Future<Output = RawOf<P>>,
    P::Timer: Timer<P::Sleep>,
    P::Sleep: Future,
    P::Hooks: Hooks<P::Task, P::Error>,
    P::Permits: Permits<P::Permit>,
{
}
