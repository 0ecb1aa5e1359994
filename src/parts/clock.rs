//! Where delays come from.

use core::future::Pending;
use core::time::Duration;

pub trait ClockTypes {
    type Sleep;
}

pub trait Clock: ClockTypes {
    fn sleep(&mut self, duration: Duration) -> Self::Sleep;
}

/// A timer that no option has asked for, so lanes keep no room for its future.
pub struct Unused<T>(pub(crate) T);

impl<T> ClockTypes for Unused<T> {
    type Sleep = Pending<()>;
}

impl<T> Clock for Unused<T> {
    fn sleep(&mut self, _: Duration) -> Pending<()> {
        unreachable!("an option that sleeps marks the timer as used")
    }
}

pub struct Used<T>(pub(crate) T);

impl<T: ClockTypes> ClockTypes for Used<T> {
    type Sleep = T::Sleep;
}

impl<T: Timer> Clock for Used<T> {
    fn sleep(&mut self, duration: Duration) -> T::Sleep {
        self.0.sleep(duration)
    }
}

/// Tracks the timer and the need for it apart, so that a chain may give them in either order.
pub trait Timing: ClockTypes {
    type Timer: ClockTypes;
    type With<T: ClockTypes>: ClockTypes;

    fn into_used(self) -> Used<Self::Timer>;

    fn with<T: ClockTypes>(timer: T) -> Self::With<T>;
}

impl<T: ClockTypes> Timing for Unused<T> {
    type Timer = T;
    type With<U: ClockTypes> = Unused<U>;

    fn into_used(self) -> Used<T> {
        Used(self.0)
    }

    fn with<U: ClockTypes>(timer: U) -> Unused<U> {
        Unused(timer)
    }
}

impl<T: ClockTypes> Timing for Used<T> {
    type Timer = T;
    type With<U: ClockTypes> = Used<U>;

    fn into_used(self) -> Self {
        self
    }

    fn with<U: ClockTypes>(timer: U) -> Used<U> {
        Used(timer)
    }
}

#[diagnostic::on_unimplemented(
    message = "this batch has a delay or a timeout, but no timer",
    label = "add `.timer(sleep)` to the chain, where `sleep` takes a `Duration` and returns a future",
    note = "the default timer needs the `async-io` feature of futures-settle, and is absent on wasm"
)]
pub trait Timer: ClockTypes {
    fn sleep(&mut self, duration: Duration) -> Self::Sleep;
}

pub struct DefaultTimer;

impl ClockTypes for DefaultTimer {
    #[cfg(all(feature = "async-io", not(target_family = "wasm")))]
    type Sleep = async_io::Timer;
    #[cfg(not(all(feature = "async-io", not(target_family = "wasm"))))]
    type Sleep = Pending<()>;
}

#[cfg(all(feature = "async-io", not(target_family = "wasm")))]
impl Timer for DefaultTimer {
    fn sleep(&mut self, duration: Duration) -> async_io::Timer {
        async_io::Timer::after(duration)
    }
}
