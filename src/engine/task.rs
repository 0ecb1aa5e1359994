//! What is kept of a task from when it is taken until it settles.

use super::trace;
use crate::chain::Parts;
use crate::flag::{Flag, IfOn, Yes};
use crate::launch::Keeps;
use crate::limits::SleepId;
use crate::slots::Slot;

/// A chain that stores no task beyond the start of its attempt doesn't need it to be `Send`.
pub(super) type Stores<P> =
    <<P as Parts>::Paced as Flag>::If<Yes, <<P as Parts>::Launch as Keeps>::KeepsTask>;

/// It lives in a slot, except while it waits at the [gate](super::gate).
pub(super) struct Task<P: Parts> {
    pub(super) index: usize,
    /// What sleeps and deadlines know it by: its number at the gate, or else that of its slot.
    pub(super) id: usize,
    pub(super) attempts: u32,
    /// Refusals are not counted here.
    pub(super) retries: u32,
    /// What the input gave.
    pub(super) work: IfOn<Stores<P>, Option<P::Task>>,
    /// Kept only while it may yet be the result, since it may own a connection.
    pub(super) last_error: IfOn<P::Retries, Option<P::Error>>,
    pub(super) turn: P::Turn,
}

impl<P: Parts> Default for Task<P> {
    #[inline]
    fn default() -> Self {
        Self {
            index: 0,
            id: 0,
            attempts: 0,
            retries: 0,
            work: IfOn::new(|| None),
            last_error: IfOn::new(|| None),
            turn: P::Turn::default(),
        }
    }
}

#[cfg(feature = "std")]
impl<P: Parts> Task<P> {
    /// Drops what is the caller's, one thing at a time.
    pub(super) fn clear(&mut self) {
        if let Some(work) = self.work.get() {
            *work = None;
        }
        if let Some(last_error) = self.last_error.get() {
            *last_error = None;
        }
    }
}

/// Where the task of a slot is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// It has settled or gone back to the gate, and the slot is free for the next.
    Gone,
    /// Its next attempt starts as soon as a throttle, if there is one, gives it a turn. After a stop
    /// or a cancel it never does, and the [halt](super::halt) settles it.
    Ready,
    Running {
        was_woken: bool,
    },
    Backoff(SleepId),
}

/// What a slot holds beside its attempt.
pub(super) struct Seat<P: Parts> {
    pub(super) phase: Phase,
    pub(super) permit: Option<P::Permit>,
    pub(super) span: trace::Span,
    pub(super) task: Task<P>,
}

impl<P: Parts> Default for Seat<P> {
    #[inline]
    fn default() -> Self {
        Self { phase: Phase::Gone, permit: None, span: trace::Span::none(), task: Task::default() }
    }
}

pub(super) type SlotOf<'a, P> = Slot<'a, <P as Parts>::Attempt, Seat<P>>;
