//! What each call does to the type of a chain `P`.

use super::Parts;
use super::misuse::Sortable;
use crate::flag::Yes;
use crate::hooks::Acquire;
use crate::hooks::entries::*;
use crate::input::ByPriority;
use crate::launch::{AgainWithItem, Keeps};
use crate::retry_policy::SharedRules;
use crate::timer::SleepFn;
use core::marker::PhantomData;

/// Declares chains that are `P` but for the parts given.
macro_rules! changes {
    ($(
        $(#[$attribute:meta])*
        $name:ident<P $(, $param:ident)*> $(where ($($bound:tt)*))? { $($changes:tt)* }
    )*) => {$(
        $(#[$attribute])*
        pub struct $name<P $(, $param)*>(PhantomData<(P, $($param),*)>);

        $(#[$attribute])*
        impl<P: Parts $(, $param)*> Parts for $name<P $(, $param)*> $(where $($bound)*)? {
            all_parts!($($changes)*);
        }
    )*};
}

changes! {
    Retries<P> { Launch = <P::Launch as Keeps>::Retrying; Retries = Yes; }
    RetryWith<P> {
        Launch = <P::Launch as Keeps>::Retrying;
        Hooks = (P::Hooks, SharedRules<P::Error>);
        Retries = Yes;
        Timed = Yes;
    }
    Backoff<P> { Timed = Yes; }
    RetryIf<P, F> { Hooks = (P::Hooks, AllowsRetry<F>); }
    RetryAfter<P, F> { Hooks = (P::Hooks, Delay<F>); Timed = Yes; }
    OnRetry<P, F> { Hooks = (P::Hooks, OfRetries<F>); }

    WaitOut<P, F> {
        Launch = <P::Launch as Keeps>::Retrying;
        Hooks = (P::Hooks, IsBusy<F>);
        Retries = Yes;
        Timed = Yes;
        Paced = Yes;
    }
    Adaptive<P, F> { Hooks = (P::Hooks, IsOverload<F>); Limited = Yes; Rated = Yes; }

    #[cfg(feature = "std")]
    Through<P, M> { Hooks = (P::Hooks, M); Throttled = Yes; Paced = Yes; }

    RateLimit<P> { Timed = Yes; Paced = Yes; Limited = Yes; Rated = Yes; }
    RateLimitBy<P, F> {
        Hooks = (P::Hooks, Cost<F>);
        Timed = Yes;
        Paced = Yes;
        Limited = Yes;
        Rated = Yes;
    }
    LimitPerKey<P, F, K> {
        Hooks = (P::Hooks, Keys<F, K>);
        Paced = Yes;
        Limited = Yes;
        Keyed = Yes;
    }
    RateLimitPerKey<P> { Timed = Yes; Rated = Yes; }
    Backlog<P> { Paced = Yes; Limited = Yes; }
    WithPermit<P, A, F, G> {
        Permits = (P::Permits, Acquire<P::Permit, A, F>);
        Permit = (P::Permit, G);
        Paced = Yes;
        Limited = Yes;
    }

    Timeout<P> { Timed = Yes; Timeouts = Yes; }
    WithTimer<P, F, S> { Timer = SleepFn<F>; Sleep = S; }
    #[cfg(feature = "std")]
    CatchPanics<P> { Hooks = (P::Hooks, PanicsAreErrors); }

    CancelOn<P, F> { Hooks = (P::Hooks, Signal<F>); Ends = Yes; }
    StopOn<P, F> { Hooks = (P::Hooks, Signal<F>); Stops = Yes; Ends = Yes; }
    StopAfterFailures<P> { Stops = Yes; Ends = Yes; }

    WithItems<P, I, J> { Launch = AgainWithItem<I, J>; }
    OnProgress<P, F> { Hooks = (P::Hooks, OfProgress<F>); }
    PriorityBy<P, F> where (P::Input: Sortable) {
        Input = ByPriority<<P::Input as Sortable>::Iter, P::Task, F>;
    }
}
