//! The turns of a chain that has a throttle.

use super::measures::Measure;
use super::turns::Turn;
use crate::flag::Yes;
use crate::limiter::Verdict;
use crate::pace::Refused;
use crate::task::HasItem;
use crate::throttle::{Caller, Ending, Origin, Throttle};
use core::task::{Context, Poll};
use core::time::Duration;

impl<T> Measure<T> for Throttle {
    fn throttle(&mut self, _: &T) -> Option<Throttle> {
        Some(self.clone())
    }
}

pub struct ThrottleOf<F>(pub(crate) F);

impl<T: HasItem, F: FnMut(&T::Item) -> Throttle> Measure<T> for ThrottleOf<F> {
    fn throttle(&mut self, task: &T) -> Option<Throttle> {
        Some(self.0(task.item()))
    }
}

#[derive(Default)]
pub struct Through {
    /// `None` in a blank task.
    caller: Option<Caller>,
    was_interrupted: bool,
}

impl Through {
    fn caller(&mut self) -> &mut Caller {
        self.caller.as_mut().expect("each task has a throttle")
    }
}

impl Turn for Through {
    type Throttled = Yes;

    fn begin<T>(&mut self, task: &T, measures: &mut impl Measure<T>, patience: Option<Duration>) {
        self.caller = measures.throttle(task).map(|throttle| Caller::new(throttle, patience));
    }

    fn poll_start(&mut self, cx: &mut Context<'_>) -> Poll<bool> {
        self.was_interrupted = false;
        self.caller().poll_permit(cx).map(|turn| turn.is_ok())
    }

    fn interrupted(&mut self) {
        self.was_interrupted = true;
    }

    fn ended(&mut self, is_answer: bool) {
        let ending = match (self.was_interrupted, is_answer) {
            (true, _) => Ending::Dropped,
            (_, true) => Ending::Answered,
            _ => Ending::Failed,
        };
        self.caller().release(ending, Origin::Poll);
    }

    fn refused(&mut self, delay: Duration) -> Refused {
        match self.caller().refused(delay, Origin::Poll) {
            Verdict::Retry(_) => Refused::GoesAgain,
            Verdict::SingledOut => Refused::ForGood,
            Verdict::GivesUp => Refused::GaveUp,
        }
    }
}
