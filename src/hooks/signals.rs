//! What ends a batch early.

use alloc::boxed::Box;
use core::pin::Pin;
use core::task::Context;

/// How far a batch has been cut short. It only ever rises.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Halt {
    No,
    /// No further attempt starts.
    Stop,
    /// Running attempts are dropped, too.
    Cancel,
}

pub trait Signals {
    fn poll_halt(&mut self, cx: &mut Context<'_>) -> Halt;
}

impl Signals for () {
    #[inline]
    fn poll_halt(&mut self, _: &mut Context<'_>) -> Halt {
        Halt::No
    }
}

pub struct Signal<F> {
    /// `None` once it has fired.
    future: Option<Pin<Box<F>>>,
    halt: Halt,
}

impl<F> Signal<F> {
    pub(crate) fn new(future: F, halt: Halt) -> Self {
        Self { future: Some(Box::pin(future)), halt }
    }
}

impl<S: Signals, F: Future> Signals for (S, Signal<F>) {
    fn poll_halt(&mut self, cx: &mut Context<'_>) -> Halt {
        let (earlier, signal) = (self.0.poll_halt(cx), &mut self.1);
        if let Some(future) = &mut signal.future {
            if future.as_mut().poll(cx).is_pending() {
                return earlier;
            }
            signal.future = None;
        }
        earlier.max(signal.halt)
    }
}
