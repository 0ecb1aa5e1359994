//! Pinned room for a job's futures. A job can then move, and allocates only for its first task.

use crate::timer::Timer;
use alloc::boxed::Box;
use core::pin::Pin;
use core::task::{Context, Poll, Waker};
use core::time::Duration;

/// Room for one future after another.
pub(super) struct Reusable<F>(Option<Pin<Box<Option<F>>>>);

impl<F> Reusable<F> {
    pub(super) fn new() -> Self {
        Self(None)
    }

    /// The future is made last, so that it can be built in place.
    #[inline]
    pub(super) fn set(&mut self, make: impl FnOnce() -> F) {
        self.0.get_or_insert_with(|| Box::pin(None)).set(Some(make()));
    }

    pub(super) fn clear(&mut self) {
        if let Some(future) = &mut self.0 {
            future.set(None);
        }
    }
}

impl<F: Future> Reusable<F> {
    /// Without a future it is pending.
    #[inline]
    pub(super) fn poll(&mut self, waker: &Waker) -> Poll<F::Output> {
        match self.0.as_mut().and_then(|future| future.as_mut().as_pin_mut()) {
            Some(future) => future.poll(&mut Context::from_waker(waker)),
            None => Poll::Pending,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unset,
    Running,
    Ended,
}

/// A sleep that may be asked again after its end.
pub(super) struct Sleep<S> {
    future: Reusable<S>,
    state: State,
}

impl<S> Sleep<S> {
    pub(super) fn new() -> Self {
        Self { future: Reusable::new(), state: State::Unset }
    }

    pub(super) fn has_started(&self) -> bool {
        self.state != State::Unset
    }

    pub(super) fn cancel(&mut self) {
        self.future.clear();
        self.state = State::Unset;
    }
}

impl<S: Future> Sleep<S> {
    /// Some timers begin only at the first poll, so `has_ended` must follow.
    pub(super) fn start(&mut self, length: Duration, timer: &mut impl Timer<S>) {
        self.state = State::Ended;
        if !length.is_zero() {
            self.future.set(|| timer.sleep(length));
            self.state = State::Running;
        }
    }

    pub(super) fn has_ended(&mut self, waker: &Waker) -> bool {
        if self.state == State::Running && self.future.poll(waker).is_ready() {
            self.future.clear();
            self.state = State::Ended;
        }
        self.state == State::Ended
    }
}
