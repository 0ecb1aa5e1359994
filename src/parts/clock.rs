//! Where delays come from.

use core::future::Pending;
use core::time::Duration;

pub trait TimerTypes {
    type Sleep;
}

pub trait Timer: TimerTypes<Sleep: Future> {
    fn sleep(&mut self, duration: Duration) -> Self::Sleep;
}

/// A timer and the need for it, kept apart so that a chain may give them in either order.
pub trait Clock: TimerTypes {
    type Timer: TimerTypes;
    type With<T: TimerTypes>: Clock;

    fn into_timer(self) -> Self::Timer;

    fn with<T: TimerTypes>(timer: T) -> Self::With<T>;
}

/// A clock whose timer is one that can be called.
pub trait Ticking: Timer + Clock<Timer: Timer> {}

impl<C: Timer + Clock<Timer: Timer>> Ticking for C {}

/// A timer that no option has asked for, so lanes keep no room for its future.
pub struct Unused<T>(pub(crate) T);

impl<T> TimerTypes for Unused<T> {
    type Sleep = Pending<()>;
}

impl<T> Timer for Unused<T> {
    fn sleep(&mut self, _: Duration) -> Pending<()> {
        unreachable!("an option that sleeps marks the timer as used")
    }
}

impl<T: TimerTypes> Clock for Unused<T> {
    type Timer = T;
    type With<U: TimerTypes> = Unused<U>;

    fn into_timer(self) -> T {
        self.0
    }

    fn with<U: TimerTypes>(timer: U) -> Unused<U> {
        Unused(timer)
    }
}

pub struct Used<T>(pub(crate) T);

impl<T: TimerTypes> TimerTypes for Used<T> {
    type Sleep = T::Sleep;
}

impl<T: Timer> Timer for Used<T> {
    fn sleep(&mut self, duration: Duration) -> T::Sleep {
        self.0.sleep(duration)
    }
}

impl<T: TimerTypes> Clock for Used<T> {
    type Timer = T;
    type With<U: TimerTypes> = Used<U>;

    fn into_timer(self) -> T {
        self.0
    }

    fn with<U: TimerTypes>(timer: U) -> Used<U> {
        Used(timer)
    }
}

/// Asked only at the end of a chain, since `.timer` may come last.
#[diagnostic::on_unimplemented(
    message = "this batch has a delay or a timeout, but no timer",
    label = "add `.timer(sleep)` to the chain, where `sleep` takes a `Duration` and returns a future",
    note = "the default timer needs the `async-io` feature of futures-settle, and is absent on wasm"
)]
pub trait HasTimer {}

#[diagnostic::do_not_recommend]
impl<T> HasTimer for Unused<T> {}

pub struct DefaultTimer;

#[cfg(all(feature = "async-io", not(target_family = "wasm")))]
mod present {
    use super::*;

    impl HasTimer for Used<DefaultTimer> {}

    impl TimerTypes for DefaultTimer {
        type Sleep = async_io::Timer;
    }

    impl Timer for DefaultTimer {
        fn sleep(&mut self, duration: Duration) -> async_io::Timer {
            async_io::Timer::after(duration)
        }
    }
}

#[cfg(not(all(feature = "async-io", not(target_family = "wasm"))))]
mod absent {
    use super::*;

    impl TimerTypes for DefaultTimer {
        type Sleep = Pending<()>;
    }

    impl Timer for DefaultTimer {
        fn sleep(&mut self, _: Duration) -> Pending<()> {
            unreachable!("without `HasTimer`, the batch can't be polled")
        }
    }
}
