//! One job's standing with the scheduler. Dropping it, at any stage, passes its slots on.

use super::queue::{Position, Waiter};
use super::shared::Shared;
use alloc::sync::Arc;
use core::mem;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use core::task::{Poll, Waker};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Outside,
    /// It was queued when it last checked, and may have been started or cancelled since.
    Queued,
    Running,
}

/// What a job shares with its cancel handle. Both flags are used only under the scheduler's lock.
#[derive(Default)]
pub(super) struct Token {
    entered: AtomicBool,
    /// Whoever sets this also takes the job out of the count.
    never_runs: AtomicBool,
}

impl Token {
    pub(super) fn cancel(&self, shared: &Shared, position: Position) -> bool {
        let (never_runs, waiter) = shared.update(|state| {
            let waiter = state.queue.waiting.remove(&position);
            let has_no_slot = waiter.is_some() || !self.entered.load(Relaxed);
            if has_no_slot && !self.never_runs.swap(true, Relaxed) {
                state.depart();
            }
            (self.never_runs.load(Relaxed), waiter)
        });
        if let Some(waiter) = waiter {
            waiter.waker.wake();
        }
        never_runs
    }
}

pub(super) struct Cancelled;

pub struct Claim {
    pub(super) shared: Arc<Shared>,
    pub(super) position: Position,
    pub(super) weight: usize,
    pub(super) token: Option<Arc<Token>>,
    stage: Stage,
}

impl Claim {
    pub(super) fn new(shared: &Arc<Shared>) -> Self {
        Self::outside(shared, shared.admit())
    }

    pub(super) fn try_new(shared: &Arc<Shared>, max_jobs: usize) -> Option<Self> {
        shared.try_admit(max_jobs).map(|position| Self::outside(shared, position))
    }

    fn outside(shared: &Arc<Shared>, position: Position) -> Self {
        Self { shared: shared.clone(), position, weight: 1, token: None, stage: Stage::Outside }
    }

    /// Ready once the job has its slots, or has been cancelled.
    pub(super) fn poll_slots(&mut self, waker: &Waker) -> Poll<Result<(), Cancelled>> {
        if self.stage == Stage::Running {
            return Poll::Ready(Ok(()));
        }
        // The first check goes without a waker: it can't be cloned under the lock, and mostly isn't needed.
        match self.poll_locked(&mut None) {
            Poll::Pending => self.poll_locked(&mut Some(waker.clone())),
            ready => ready,
        }
    }

    /// If the job must wait, this queues `waker` and leaves the one before it in its place.
    fn poll_locked(&mut self, waker: &mut Option<Waker>) -> Poll<Result<(), Cancelled>> {
        let mut state = self.shared.lock();
        if self.is_cancelled() {
            return Poll::Ready(Err(Cancelled));
        }
        if self.stage == Stage::Queued {
            if let Some(waiter) = state.queue.waiting.get_mut(&self.position) {
                if let Some(waker) = waker {
                    mem::swap(&mut waiter.waker, waker);
                }
                return Poll::Pending;
            }
        } else if state.paused || !state.queue.try_start(self.position, self.weight) {
            if let Some(waker) = waker.take() {
                state.queue.waiting.insert(self.position, Waiter { weight: self.weight, waker });
                self.mark(|token| &token.entered);
                self.stage = Stage::Queued;
            }
            return Poll::Pending;
        }
        self.mark(|token| &token.entered);
        self.stage = Stage::Running;
        Poll::Ready(Ok(()))
    }

    fn is_cancelled(&self) -> bool {
        self.token.as_ref().is_some_and(|token| token.never_runs.load(Relaxed))
    }

    fn mark(&self, flag: impl FnOnce(&Token) -> &AtomicBool) {
        if let Some(token) = &self.token {
            flag(token).store(true, Relaxed);
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _dropped_outside_the_lock = self.shared.update(|state| {
            if self.is_cancelled() {
                return None;
            }
            state.depart();
            if self.stage != Stage::Running {
                self.mark(|token| &token.never_runs);
            }
            let waiter = match self.stage {
                Stage::Outside => return None,
                Stage::Queued => state.queue.waiting.remove(&self.position),
                Stage::Running => None,
            };
            if waiter.is_none() {
                state.queue.release(self.weight);
            }
            waiter
        });
    }
}
