//! What each call does to the type of a chain `P`.

use super::Parts;
use super::misuse::Sortable;
use crate::flag::Yes;
use crate::hooks::{measures, observers, permits, rules, signals};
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
        Rules = (P::Rules, SharedRules<P::Error>);
        Retries = Yes;
        Timed = Yes;
    }
    Backoff<P> { Timed = Yes; }
    RetryIf<P, F> { Rules = (P::Rules, rules::AllowsRetry<F>); }
    RetryAfter<P, F> { Rules = (P::Rules, rules::Delay<F>); Timed = Yes; }
    OnRetry<P, F> { Observers = (P::Observers, observers::OfRetries<F>); }

    WaitOut<P, F> { Rules = (P::Rules, rules::IsBusy<F>); Timed = Yes; Paced = Yes; }
    Adaptive<P, F> { Rules = (P::Rules, rules::IsOverload<F>); Limited = Yes; Rated = Yes; }

    #[cfg(feature = "std")]
    Through<P, M> { Measures = (P::Measures, M); Turn = crate::hooks::through::Through; Paced = Yes; }

    RateLimit<P> { Timed = Yes; Paced = Yes; Limited = Yes; Rated = Yes; }
    RateLimitBy<P, F> {
        Measures = (P::Measures, measures::Cost<F>);
        Timed = Yes;
        Paced = Yes;
        Limited = Yes;
        Rated = Yes;
    }
    LimitPerKey<P, F, K> {
        Measures = (P::Measures, measures::Keys<F, K>);
        Paced = Yes;
        Limited = Yes;
        Keyed = Yes;
    }
    RateLimitPerKey<P> { Timed = Yes; Rated = Yes; }
    Backlog<P> { Paced = Yes; Limited = Yes; }
    WithPermit<P, A, F, G> {
        Permits = (P::Permits, permits::Acquire<P::Permit, A, F>);
        Permit = (P::Permit, G);
        Paced = Yes;
        Limited = Yes;
    }

    Timeout<P> { Timed = Yes; Timeouts = Yes; }
    WithTimer<P, F, S> { Timer = SleepFn<F>; Sleep = S; }
    #[cfg(feature = "std")]
    CatchPanics<P> { Rules = (P::Rules, rules::PanicsAreErrors); }

    CancelOn<P, F> { Signals = (P::Signals, signals::Signal<F>); Halts = Yes; }
    StopOn<P, F> { Signals = (P::Signals, signals::Signal<F>); Stops = Yes; Halts = Yes; }
    StopAfterFailures<P> { Stops = Yes; Halts = Yes; }

    WithItems<P, I, J> { Launch = AgainWithItem<<P::Launch as Keeps>::Kind, I, J>; }
    OnProgress<P, F> { Observers = (P::Observers, observers::OfProgress<F>); }
    PriorityBy<P, F> where (P::Input: Sortable) {
        Input = ByPriority<<P::Input as Sortable>::Iter, P::Task, F>;
    }
}
