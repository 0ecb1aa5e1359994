//! The five parts that a chain of calls puts together, and that the engine runs.
//!
//! Each is a type, so a chain pays only for what it uses, and misuse fails to compile.

pub(crate) mod clock;
pub(crate) mod input;
pub(crate) mod launch;
pub(crate) mod output;
pub(crate) mod policy;

use clock::{Clock, ClockTypes};
use core::marker::PhantomData;
use input::Input;
use launch::{Launch, LaunchTypes};
use output::Output;
use policy::Policy;

/// The parts of a batch as one type: input, launch, output, clock and policy.
pub struct Plan<I, L, O, C, H>(PhantomData<(I, L, O, C, H)>);

/// Names the types that a batch stores.
///
/// Fields may use only these. Inside `spawn`, rustc checks `Send` with every lifetime erased, and
/// then can't resolve a projection such as `I::Item`, whose impl needs a closure bound to hold. So
/// this impl, and those of `LaunchTypes`, `ClockTypes` and `Output`, ask nothing of users' types.
pub trait Parts {
    type Input;
    type Launch: LaunchTypes;
    type Output: Output;
    type Clock: ClockTypes;
    type Policy;
}

impl<I, L: LaunchTypes, O: Output, C: ClockTypes, H> Parts for Plan<I, L, O, C, H> {
    type Input = I;
    type Launch = L;
    type Output = O;
    type Clock = C;
    type Policy = H;
}

pub(crate) type TaskOf<P> = <<P as Parts>::Launch as LaunchTypes>::Task;
pub(crate) type FactoryOf<P> = <<P as Parts>::Launch as LaunchTypes>::Factory;
pub(crate) type AttemptOf<P> = <<P as Parts>::Launch as LaunchTypes>::Attempt;
pub(crate) type SleepOf<P> = <<P as Parts>::Clock as ClockTypes>::Sleep;
pub(crate) type ValueOf<P> = <<P as Parts>::Output as Output>::Value;
pub(crate) type ErrorOf<P> = <<P as Parts>::Output as Output>::Error;
pub(crate) type ResultOf<P> = Result<ValueOf<P>, ErrorOf<P>>;

/// Parts that fit together.
pub trait Runnable:
    Parts<
        Input: Input<Task = TaskOf<Self>>,
        Launch: Launch<Attempt: Future<Output = <Self::Output as Output>::Raw>>,
        Clock: Clock<Sleep: Future>,
        Policy: Policy<ErrorOf<Self>>,
    >
{
}

impl<I, L, O, C, H> Runnable for Plan<I, L, O, C, H>
where
    I: Input<Task = L::Task>,
    L: Launch<Attempt: Future<Output = O::Raw>>,
    O: Output,
    C: Clock<Sleep: Future>,
    H: Policy<O::Error>,
{
}
