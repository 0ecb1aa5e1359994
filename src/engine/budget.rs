//! How much one poll does before the batch yields to its executor.
//!
//! A batch must not starve its executor, so it counts its steps. And tokio gives each of its tasks a
//! budget: once a poll has spent that, every sleep, channel and socket stays pending until the next,
//! whatever it holds. That has two consequences:
//!
//! - To poll every woken job regardless would take quadratic time, so a poll takes only so many.
//! - An attempt that stays pending at its deadline may have a result all the same. Only a *fresh*
//!   poll can tell, which is one that nothing has gone before since the executor polled the batch.

use super::nesting::{self, Nesting};
use core::mem;

/// Starts and polls, from one yield to the next.
const STEPS: usize = 256;

/// Polls of woken jobs, nested batches included, after which no further group is polled. It is the
/// size of tokio's budget.
pub(super) const MOST_POLLS: usize = 128;

/// A batch inside another's task may never be polled first. After this many tries it stops waiting.
const TRIES_FOR_A_FRESH_POLL: u8 = 32;

pub(super) struct PollBudget {
    steps: usize,
    /// The batch is to yield, though it may first start tasks with the steps that are left.
    yields: bool,
    owes_a_start: bool,
    /// Nothing has been polled since the batch last returned `Pending`.
    is_resumed: bool,
    is_fresh: bool,
    /// How many polls in a row have asked for a fresh one.
    tries: u8,
    wants_a_fresh_poll: bool,
    /// Of woken jobs, in this poll.
    polls: usize,
    /// The thread's count of them when this poll began.
    thread_polls: usize,
}

impl PollBudget {
    pub(super) fn new() -> Self {
        Self {
            steps: STEPS,
            yields: false,
            owes_a_start: false,
            is_resumed: true,
            is_fresh: false,
            tries: 0,
            wants_a_fresh_poll: false,
            polls: 0,
            thread_polls: 0,
        }
    }

    /// Keep the guard for as long as jobs are polled.
    #[inline]
    pub(super) fn begin_poll(&mut self) -> Nesting {
        let (is_resumed, outer_is_fresh) =
            (mem::take(&mut self.is_resumed), nesting::set_fresh(false));
        self.is_fresh = is_resumed && (outer_is_fresh || self.tries >= TRIES_FOR_A_FRESH_POLL);
        if self.is_fresh {
            self.tries = 0;
            nesting::set_fresh(true);
        }
        (self.polls, self.thread_polls) = (0, nesting::polls());
        Nesting { outer_is_fresh }
    }

    pub(super) fn end_poll(&mut self) {
        nesting::add_polls(self.polls);
    }

    /// To be called before returning `Pending`. Says whether work was put off.
    pub(super) fn renew(&mut self) -> bool {
        let tries = if self.wants_a_fresh_poll { self.tries.saturating_add(1) } else { 0 };
        mem::replace(self, Self { tries, ..Self::new() }).must_yield()
    }

    pub(super) fn is_spent(&self) -> bool {
        self.steps == 0
    }

    pub(super) fn must_yield(&self) -> bool {
        self.yields || self.is_spent()
    }

    pub(super) fn spend(&mut self) {
        self.steps = self.steps.saturating_sub(1);
    }

    /// Has the batch start just one more task, which is to go before a retry, and then yield.
    pub(super) fn yield_after_a_start(&mut self) {
        (self.steps, self.yields, self.owes_a_start) = (0, true, true);
    }

    pub(super) fn may_start(&mut self) -> bool {
        !self.is_spent() || mem::take(&mut self.owes_a_start)
    }

    /// Whether more woken jobs may be polled. If not, the batch will yield.
    #[inline]
    pub(super) fn may_poll_jobs(&mut self) -> bool {
        let by_nested = nesting::polls().wrapping_sub(self.thread_polls);
        self.yields |= self.polls.saturating_add(by_nested) >= MOST_POLLS;
        !self.yields
    }

    pub(super) fn count_polls(&mut self, polls: usize) {
        self.polls += polls;
        self.steps = self.steps.saturating_sub(polls.max(1));
        self.is_fresh &= polls == 0;
    }

    /// Whether whatever stays pending now really has no result. Firmware has no such budget.
    pub(super) fn is_fresh(&self) -> bool {
        self.is_fresh || cfg!(target_os = "none")
    }

    /// To be called after polling something that may have spent the executor's budget.
    #[inline]
    pub(super) fn lose_freshness(&mut self) {
        self.is_fresh = false;
        nesting::set_fresh(false);
    }

    /// Has the batches around this one yield too, before they poll anything else.
    pub(super) fn ask_for_a_fresh_poll(&mut self) {
        (self.steps, self.yields, self.wants_a_fresh_poll) = (0, true, true);
        nesting::add_polls(MOST_POLLS);
    }

    pub(super) fn wants_a_fresh_poll(&self) -> bool {
        self.wants_a_fresh_poll
    }
}
