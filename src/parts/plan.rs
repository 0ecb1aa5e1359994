//! The type of a chain, as each call changes it.
//!
//! Inside `spawn`, rustc checks `Send` with every lifetime erased, and then can't prove a bound such
//! as `Map<Iter<'_, T>, F>: Iterator`. It tries to whenever it resolves a projection: ours, in a
//! field, or `Future::Output`, which `join!` stores. Two rules keep users clear of that error:
//!
//! - An impl that gives a stored type (`Parts`, `LaunchTypes`, `TimerTypes`, `Output`) asks nothing
//!   of users' types.
//! - A method returns `impl Like<…>`. That is `Runnable` by declaration, with nothing left to prove.

use super::clock::{Clock, DefaultTimer, Unused, Used};
use super::launch::LaunchTypes;
use super::output::Output;
use super::{Parts, Runnable, TimerOf};
use core::marker::PhantomData;

/// The same parts as `P`, known to fit together.
pub trait Like<P: Parts>:
    Runnable<
        Input = P::Input,
        Launch = P::Launch,
        Output = P::Output,
        Clock = P::Clock,
        Policy = P::Policy,
    >
{
}

impl<P: Runnable> Like<P> for P {}

/// Declares a plan by its input, launch, output, clock and policy.
macro_rules! plan {
    ($name:ident<$($param:ident $(: $bound:ident)?),*> = $i:ty, $l:ty, $o:ty, $c:ty, $h:ty) => {
        pub struct $name<$($param),*>(PhantomData<($($param,)*)>);

        impl<$($param $(: $bound)?),*> Parts for $name<$($param),*> {
            type Input = $i;
            type Launch = $l;
            type Output = $o;
            type Clock = $c;
            type Policy = $h;
        }
    };
}

plan!(Fresh<I, L: LaunchTypes, O: Output> = I, L, O, Unused<DefaultTimer>, ());
plan!(WithInput<P: Parts, I> = I, P::Launch, P::Output, P::Clock, P::Policy);
plan!(WithLaunch<P: Parts, L: LaunchTypes> = P::Input, L, P::Output, P::Clock, P::Policy);
plan!(WithOutput<P: Parts, O: Output> = P::Input, P::Launch, O, P::Clock, P::Policy);
plan!(WithClock<P: Parts, C: Clock> = P::Input, P::Launch, P::Output, C, P::Policy);
plan!(Timed<P: Parts> = P::Input, P::Launch, P::Output, Used<TimerOf<P>>, P::Policy);
plan!(With<P: Parts, X> = P::Input, P::Launch, P::Output, P::Clock, (P::Policy, X));
