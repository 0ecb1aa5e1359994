//! What is kept of a task, in a slot and while it waits. `K` is what its launch keeps.

use super::trace;
use crate::chain::{KeptOf, Parts};
use crate::flag::Flag;
use crate::slots::Slot;
use core::pin::Pin;

/// A task that has started. It is in a slot while an attempt runs, and in `waiting` otherwise.
pub(super) struct Started<K> {
    pub(super) index: usize,
    /// How many tasks were taken before it.
    pub(super) order: usize,
    pub(super) attempts: u32,
    /// Refusals are not counted here.
    pub(super) retries: u32,
    /// What the limits know it by. It gets one when it first needs one.
    pub(super) number: Option<usize>,
    pub(super) kept: Option<K>,
}

impl<K> Default for Started<K> {
    fn default() -> Self {
        Self { index: 0, order: 0, attempts: 0, retries: 0, number: None, kept: None }
    }
}

impl<K> Started<K> {
    #[inline]
    pub(super) fn begin(&mut self, index: usize, order: usize, number: Option<usize>) {
        (self.index, self.order, self.number) = (index, order, number);
        (self.attempts, self.retries) = (0, 0);
    }
}

/// What a slot holds beside its attempt.
pub(super) struct Running<K, G> {
    pub(super) permit: Option<G>,
    pub(super) was_woken: bool,
    pub(super) span: trace::Span,
    pub(super) task: Started<K>,
}

impl<K, G> Default for Running<K, G> {
    fn default() -> Self {
        Self { permit: None, was_woken: false, span: trace::Span::none(), task: Started::default() }
    }
}

pub(super) type RunningOf<P> = Running<KeptOf<P>, <P as Parts>::Permit>;
pub(super) type SlotOf<'a, P> = Pin<&'a mut Slot<<P as Parts>::Attempt, RunningOf<P>>>;

/// Only a paced chain stores a task before it starts, and so needs it to be `Send`.
pub(super) type UnstartedOf<P> = <<P as Parts>::Paced as Flag>::Either<<P as Parts>::Task, ()>;

pub(super) enum Waiting<T, K, E> {
    New {
        index: usize,
        order: usize,
        task: T,
    },
    /// The error is kept only if it may yet be the result, since it may own a connection.
    Retry {
        task: Started<K>,
        last_error: Option<E>,
    },
}
