//! What each call does to the type of a chain `P`.

use super::Parts;
use super::misuse::Sortable;
use crate::flag::{No, Yes};
use crate::hooks::{measures, observers, permits, rules, signals};
use crate::input::ByPriority;
use crate::launch::{AgainWithItem, Keeps, Once};
use crate::outputs::Output;
use crate::retry_policy::SharedRules;
use crate::timer::{DefaultSleep, DefaultTimer, SleepFn};
use core::marker::PhantomData;

/// A chain without options: input `I` gives tasks `T` of kind `K`, whose futures `F` give `V` or `E`.
pub struct NoOptions<O, I, K, T, F, V, E>(PhantomData<(O, I, K, T, F, V, E)>);

impl<O: Output, I, K, T, F, V, E> Parts for NoOptions<O, I, K, T, F, V, E> {
    type Input = I;
    type Task = T;
    type Launch = Once<K>;
    type Attempt = F;
    type Value = V;
    type Error = E;
    type Output = O;
    type Timer = DefaultTimer;
    type Sleep = DefaultSleep;
    type Rules = ();
    type Observers = ();
    type Signals = ();
    type Measures = ();
    type Permits = ();
    type Permit = ();
    type Retries = No;
    type Timed = No;
    type Paced = No;
    type Keyed = No;
    type Stops = No;
    type Halts = No;
}

/// The first of one or two types.
macro_rules! first {
    ($first:ty $(, $second:ty)?) => {
        $first
    };
}

/// Declares chains that are `P` but for the parts given, which stand in the order of `Parts`.
macro_rules! changes {
    ($($(#[$attribute:meta])* $name:ident<$p:ident $(, $param:ident)*> $(where ($($bound:tt)*))? {
        $(Input = $input:ty;)? $(Launch = $launch:ty;)? $(Timer = $timer:ty;)? $(Sleep = $sleep:ty;)?
        $(Rules += $rule:ty;)? $(Observers += $observer:ty;)? $(Signals += $signal:ty;)?
        $(Measures += $measure:ty;)? $(Permits += $permits:ty;)? $(Permit += $permit:ty;)?
        $(Retries = $retries:ty;)? $(Timed = $timed:ty;)? $(Paced = $paced:ty;)?
        $(Keyed = $keyed:ty;)? $(Stops = $stops:ty;)? $(Halts = $halts:ty;)?
    })*) => {$(
        $(#[$attribute])*
        pub struct $name<$p $(, $param)*>(PhantomData<($p, $($param),*)>);

        $(#[$attribute])*
        impl<$p: Parts $(, $param)*> Parts for $name<$p $(, $param)*> $(where $($bound)*)? {
            type Input = first!($($input,)? $p::Input);
            type Task = $p::Task;
            type Launch = first!($($launch,)? $p::Launch);
            type Attempt = $p::Attempt;
            type Value = $p::Value;
            type Error = $p::Error;
            type Output = $p::Output;
            type Timer = first!($($timer,)? $p::Timer);
            type Sleep = first!($($sleep,)? $p::Sleep);
            type Rules = first!($(($p::Rules, $rule),)? $p::Rules);
            type Observers = first!($(($p::Observers, $observer),)? $p::Observers);
            type Signals = first!($(($p::Signals, $signal),)? $p::Signals);
            type Measures = first!($(($p::Measures, $measure),)? $p::Measures);
            type Permits = first!($(($p::Permits, $permits),)? $p::Permits);
            type Permit = first!($(($p::Permit, $permit),)? $p::Permit);
            type Retries = first!($($retries,)? $p::Retries);
            type Timed = first!($($timed,)? $p::Timed);
            type Paced = first!($($paced,)? $p::Paced);
            type Keyed = first!($($keyed,)? $p::Keyed);
            type Stops = first!($($stops,)? $p::Stops);
            type Halts = first!($($halts,)? $p::Halts);
        }
    )*};
}

changes! {
    Retries<P> { Launch = <P::Launch as Keeps>::Retrying; Retries = Yes; }
    RetryWith<P> {
        Launch = <P::Launch as Keeps>::Retrying;
        Rules += SharedRules<P::Error>;
        Retries = Yes;
        Timed = Yes;
    }
    RetryIf<P, F> { Rules += rules::AllowsRetry<F>; }
    RetryAfter<P, F> { Rules += rules::Delay<F>; Timed = Yes; }
    OnRetry<P, F> { Observers += observers::OfRetries<F>; }

    WaitOut<P, F> { Rules += rules::IsBusy<F>; Timed = Yes; Paced = Yes; }
    Adaptive<P, F> { Rules += rules::IsOverload<F>; }

    RateLimit<P> { Timed = Yes; Paced = Yes; }
    RateLimitBy<P, F> { Measures += measures::Cost<F>; Timed = Yes; Paced = Yes; }
    LimitPerKey<P, F, K> { Measures += measures::Keys<F, K>; Paced = Yes; Keyed = Yes; }
    Backlog<P> { Paced = Yes; }
    WithPermit<P, A, F, G> { Permits += permits::Acquire<P::Permit, A, F>; Permit += G; Paced = Yes; }

    Timed<P> { Timed = Yes; }
    WithTimer<P, F, S> { Timer = SleepFn<F>; Sleep = S; }
    #[cfg(feature = "std")]
    CatchPanics<P> { Rules += rules::PanicsAreErrors; }

    CancelOn<P, F> { Signals += signals::Signal<F>; Halts = Yes; }
    StopOn<P, F> { Signals += signals::Signal<F>; Stops = Yes; Halts = Yes; }
    StopAfterFailures<P> { Stops = Yes; Halts = Yes; }

    WithItems<P, I> { Launch = AgainWithItem<I>; }
    OnProgress<P, F> { Observers += observers::OfProgress<F>; }
    PriorityBy<P, F> where (P::Input: Sortable) {
        Input = ByPriority<<P::Input as Sortable>::Iter, P::Task, F>;
    }
}
