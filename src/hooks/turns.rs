//! A task's turns at a throttle.

use super::measures::Measure;
use crate::flag::{Flag, No};
use crate::pace::Refused;
use core::task::{Context, Poll};
use core::time::Duration;

/// Each task has one. Without a throttle it is `()`, and always the task's turn.
pub trait Turn: Default {
    type Throttled: Flag;

    /// Called once, as the task is taken.
    fn begin<T>(&mut self, _task: &T, _: &mut impl Measure<T>, _patience: Option<Duration>) {}

    /// Ready with `true` if the next attempt must start now, and with `false` if the task gives up.
    #[inline]
    fn poll_start(&mut self, _cx: &mut Context<'_>) -> Poll<bool> {
        Poll::Ready(true)
    }

    /// The attempt timed out or panicked, so its error is not the server's answer.
    #[inline]
    fn interrupted(&mut self) {}

    /// The attempt has ended with anything but a refusal.
    #[inline]
    fn ended(&mut self, _is_answer: bool) {}

    fn refused(&mut self, _delay: Duration) -> Refused {
        Refused::ForGood
    }
}

impl Turn for () {
    type Throttled = No;
}
