mod capacity;
mod gate;

use super::prelude::*;
use crate::outputs::Fallible;
use crate::parts::policy::{Setting, Ticket, Verdict};
use core::task::Waker;
use gate::Gate;

impl<P: Runnable> Batch<P> {
    /// Makes `limit` a ceiling, and finds out how many attempts the server takes at once.
    /// `is_overload` says which errors mean "too many", such as HTTP 429 and 503.
    ///
    /// The batch starts with 4 attempts, runs more while they succeed and fewer when they are
    /// refused, never less than 1. Retries pass through the same gate, outside
    /// [`attempt_timeout`](Self::attempt_timeout), and are held back until the server is known to
    /// have room. Finding the capacity costs some refusals, so use it with
    /// [`retries`](Self::retries). It suits a limit on concurrency, and not one on rate.
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// let server = smol::lock::Semaphore::new(3);
    /// let call = || async {
    ///     let Some(_permit) = server.try_acquire() else { return Err(503) };
    ///     smol::future::yield_now().await;
    ///     Ok(())
    /// };
    ///
    /// let batch = (0..500).map(|_| call).try_all_bounded(100).retries(3);
    /// assert!(smol::block_on(batch.adaptive(|status| *status == 503)).is_ok());
    /// ```
    pub fn adaptive<F>(self, is_overload: F) -> Batch<impl Like<With<P, Adaptive<F>>>>
    where
        F: FnMut(&ErrorOf<P>) -> bool,
        P::Output: Fallible,
    {
        self.without(Setting::Gate).with(Adaptive { is_overload, gate: Some(Gate::default()) })
    }
}

/// Given twice, both predicates are asked, and only the later gate is kept.
pub struct Adaptive<F> {
    is_overload: F,
    gate: Option<Gate>,
}

impl<E, F: FnMut(&E) -> bool> Policy<E> for Adaptive<F> {
    fn unset(&mut self, setting: Setting) {
        self.gate.take_if(|_| setting == Setting::Gate);
    }

    fn admits_task(&self) -> bool {
        self.gate.as_ref().is_none_or(Gate::admits_task)
    }

    fn admits_retry(&mut self, index: usize, ticket: &mut Ticket, waker: &Waker) -> bool {
        self.gate.as_mut().is_none_or(|gate| gate.admits_retry(index, ticket, waker))
    }

    fn attempt_started(&mut self, ticket: &mut Ticket) {
        if let Some(gate) = &mut self.gate {
            *ticket = gate.start();
        }
    }

    fn is_overload(&mut self, error: &E) -> bool {
        (self.is_overload)(error)
    }

    fn attempt_ended(&mut self, ticket: &mut Ticket, verdict: Verdict) {
        if let Some(gate) = &mut self.gate {
            *ticket = gate.end(*ticket, verdict);
        }
    }
}
