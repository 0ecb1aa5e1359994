//! The types that a batch stores, in one list.

use super::Chain;
use crate::flag::{Flag, No};
use crate::launch::{Keeps, Once};
use crate::outputs::Output;
use crate::timer::{DefaultSleep, DefaultTimer};
use core::marker::PhantomData;

/// A chain without options: input `I` gives tasks `T` of kind `K`, whose futures `F` give `V` or `E`.
pub struct NoOptions<O, I, K, T, F, V, E>(PhantomData<(O, I, K, T, F, V, E)>);

/// Declares all that has to name every part. `$d` is a `$`, for the macros that it declares in turn.
macro_rules! parts {
    ($d:tt $($(#[$doc:meta])* $part:ident $(: $bound:ident)? = $without_options:ty;)*) => {
        pub trait Parts {
            $($(#[$doc])* type $part $(: $bound)?;)*
        }

        /// The same parts as `P`, known to fit together.
        pub trait Like<P: Parts>: Chain<$($part = P::$part),*> {}

        impl<O: Output, I, K, T, F, V, E> Parts for NoOptions<O, I, K, T, F, V, E> {
            $(type $part = $without_options;)*
        }

        /// The type that a list of changes gives a part, or else the one that it has in `P`.
        macro_rules! part {
            $(($part in $part = $d new:ty; $d($d rest:tt)*) => { $d new };)*
            ($d part:ident in $d other:ident = $d new:ty; $d($d rest:tt)*) => {
                part!($d part in $d($d rest)*)
            };
            ($d part:ident in) => { P::$d part };
        }

        macro_rules! all_parts {
            ($d($d changes:tt)*) => { $(type $part = part!($part in $d($d changes)*);)* };
        }
    };
}

parts! { $
    Input = I;
    Task = T;
    Kind = K;
    Launch: Keeps = Once;
    Attempt = F;
    Value = V;
    Error = E;
    Output: Output = O;

    Timer = DefaultTimer;
    Sleep = DefaultSleep;
    Hooks = ();
    Permits = ();
    Permit = ();

    /// `retries` has been called.
    Retries: Flag = No;
    /// An option uses the timer.
    Timed: Flag = No;
    /// There is a timeout.
    Timeouts: Flag = No;
    /// A task may have to wait before its first attempt, in the batch's queue or a throttle's.
    Paced: Flag = No;
    /// The batch has a limit of its own, other than `limit` and the pace of `wait_out`.
    Limited: Flag = No;
    /// It has a rate or `adaptive`, whose place a throttle would take.
    Rated: Flag = No;
    /// `limit_per_key` has been called.
    Keyed: Flag = No;
    /// There is a stop option.
    Stops: Flag = No;
    /// There is a stop option or a cancel.
    Ends: Flag = No;
    /// `through` or `through_by` has been called.
    Throttled: Flag = No;
}

impl<P: Chain> Like<P> for P {}
