//! The five parts that a chain of calls puts together, and that the engine runs.
//!
//! Each is a type, so a chain pays only for what it uses, and misuse fails to compile.

pub(crate) mod clock;
pub(crate) mod input;
pub(crate) mod launch;
pub(crate) mod output;
pub(crate) mod plan;
pub(crate) mod policy;

use clock::{Clock, Ticking, TimerTypes};
use input::Input;
use launch::{Launch, LaunchTypes};
use output::Output;
use policy::Policy;

/// Names the types that a batch stores. Fields may use only these: see [`plan`].
pub trait Parts {
    type Input;
    type Launch: LaunchTypes;
    type Output: Output;
    type Clock: Clock;
    type Policy;
}

pub(crate) type TaskOf<P> = <<P as Parts>::Launch as LaunchTypes>::Task;
pub(crate) type FactoryOf<P> = <<P as Parts>::Launch as LaunchTypes>::Factory;
pub(crate) type AttemptOf<P> = <<P as Parts>::Launch as LaunchTypes>::Attempt;
pub(crate) type SleepOf<P> = <<P as Parts>::Clock as TimerTypes>::Sleep;
pub(crate) type TimerOf<P> = <<P as Parts>::Clock as Clock>::Timer;
pub(crate) type ValueOf<P> = <<P as Parts>::Output as Output>::Value;
pub(crate) type ErrorOf<P> = <<P as Parts>::Output as Output>::Error;
pub(crate) type ResultOf<P> = Result<ValueOf<P>, ErrorOf<P>>;

/// Parts that fit together.
pub trait Runnable:
    Parts<
        Input: Input<Task = TaskOf<Self>>,
        Launch: Launch<Attempt: Future<Output = <Self::Output as Output>::Raw>>,
        Clock: Ticking,
        Policy: Policy<ErrorOf<Self>>,
    >
{
}

impl<P> Runnable for P where
    P: Parts<
            Input: Input<Task = TaskOf<P>>,
            Launch: Launch<Attempt: Future<Output = <P::Output as Output>::Raw>>,
            Clock: Ticking,
            Policy: Policy<ErrorOf<P>>,
        >
{
}
