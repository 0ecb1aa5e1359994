//! What an error means.

use core::time::Duration;

pub trait Rule<E> {
    /// Whether a panic is an error.
    const CATCHES_PANICS: bool = false;
    /// Whether `is_overload` can say yes.
    const ADAPTS: bool = false;

    fn is_busy(&mut self, _error: &E) -> bool {
        false
    }

    fn is_overload(&mut self, _error: &E) -> bool {
        false
    }

    fn allows_retry(&mut self, _error: &E) -> bool {
        true
    }

    /// The wait that the error asks for.
    fn delay(&mut self, _error: &E) -> Duration {
        Duration::ZERO
    }
}

impl<E> Rule<E> for () {}

impl<E, A: Rule<E>, B: Rule<E>> Rule<E> for (A, B) {
    const CATCHES_PANICS: bool = A::CATCHES_PANICS || B::CATCHES_PANICS;
    const ADAPTS: bool = A::ADAPTS || B::ADAPTS;

    fn is_busy(&mut self, error: &E) -> bool {
        self.0.is_busy(error) | self.1.is_busy(error)
    }

    fn is_overload(&mut self, error: &E) -> bool {
        self.0.is_overload(error) | self.1.is_overload(error)
    }

    fn allows_retry(&mut self, error: &E) -> bool {
        self.0.allows_retry(error) & self.1.allows_retry(error)
    }

    fn delay(&mut self, error: &E) -> Duration {
        self.0.delay(error).max(self.1.delay(error))
    }
}

pub struct IsBusy<F>(pub(crate) F);

impl<E, F: FnMut(&E) -> bool> Rule<E> for IsBusy<F> {
    fn is_busy(&mut self, error: &E) -> bool {
        self.0(error)
    }
}

pub struct IsOverload<F>(pub(crate) F);

impl<E, F: FnMut(&E) -> bool> Rule<E> for IsOverload<F> {
    const ADAPTS: bool = true;

    fn is_overload(&mut self, error: &E) -> bool {
        self.0(error)
    }
}

pub struct AllowsRetry<F>(pub(crate) F);

impl<E, F: FnMut(&E) -> bool> Rule<E> for AllowsRetry<F> {
    fn allows_retry(&mut self, error: &E) -> bool {
        self.0(error)
    }
}

pub struct Delay<F>(pub(crate) F);

impl<E, F: FnMut(&E) -> Option<Duration>> Rule<E> for Delay<F> {
    fn delay(&mut self, error: &E) -> Duration {
        self.0(error).unwrap_or_default()
    }
}

#[cfg(feature = "std")]
pub struct PanicsAreErrors;

#[cfg(feature = "std")]
impl<E> Rule<E> for PanicsAreErrors {
    const CATCHES_PANICS: bool = true;
}
