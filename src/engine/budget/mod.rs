//! How much one poll does before the batch yields to its executor.
//!
//! A batch must not starve its executor, so it counts its steps. And tokio gives each of its tasks a
//! budget: once a poll has spent that, every sleep, channel and socket stays pending until the next,
//! whatever it holds. That has two consequences:
//!
//! - To poll every woken slot regardless would take quadratic time, so a poll serves only so many.
//! - An attempt that stays pending at its deadline may have a result all the same. Only a *fresh*
//!   poll can tell, which is one that nothing has gone before.

mod nesting;

use core::mem;
pub(super) use nesting::Nesting;

/// Attempts that are started or polled, from one yield to the next.
const STEPS: usize = 256;

/// Woken slots that one poll serves, nested batches included. It is the size of tokio's budget.
pub(super) const PASS: usize = 128;

/// A batch inside another's task may never be polled first. After this many tries it stops waiting.
const TRIES_FOR_A_FRESH_POLL: u8 = 32;

pub(super) struct Budget {
    steps: usize,
    /// The batch is to yield once this round is over, whatever steps are left.
    yields_after_round: bool,
    /// Nothing has been polled since the batch last returned `Pending`.
    pub(super) resumed: bool,
    /// Nothing has been polled that may have spent the executor's own budget.
    fresh: bool,
    tries_for_a_fresh_poll: u8,
    served: usize,
    served_by_others_before: usize,
}

impl Budget {
    #[inline]
    pub(super) fn new() -> Self {
        Self {
            steps: STEPS,
            yields_after_round: false,
            resumed: true,
            fresh: false,
            tries_for_a_fresh_poll: 0,
            served: 0,
            served_by_others_before: 0,
        }
    }

    /// Keep the guard for as long as attempts are polled.
    #[inline]
    pub(super) fn begin_poll(&mut self) -> Nesting {
        let nesting = Nesting::enter(mem::take(&mut self.resumed));
        (self.fresh, self.served) = (nesting.fresh, 0);
        self.served_by_others_before = nesting::served();
        nesting
    }

    #[inline]
    pub(super) fn end_poll(&mut self) {
        nesting::add_served(self.served);
        if mem::take(&mut self.yields_after_round) {
            self.steps = 0;
        }
    }

    /// To be called before returning `Pending`. Says whether work was put off.
    pub(super) fn renew(&mut self) -> bool {
        self.resumed = true;
        mem::replace(&mut self.steps, STEPS) == 0
    }

    #[inline]
    pub(super) fn is_spent(&self) -> bool {
        self.steps == 0
    }

    #[inline]
    pub(super) fn spend(&mut self) {
        self.steps = self.steps.saturating_sub(1);
    }

    /// Leaves one step, for a new task that is to go before a retry, and then has the batch yield.
    pub(super) fn leave_one_step(&mut self) {
        if !mem::replace(&mut self.yields_after_round, true) {
            self.steps = 1;
        }
    }

    /// Nothing more is started or served in this poll.
    pub(super) fn spend_all(&mut self) {
        (self.steps, self.served) = (0, PASS);
    }

    pub(super) fn yield_soon(&mut self) {
        self.yields_after_round = true;
    }

    /// Has the batches around this one yield too, before they poll anything else. This one still
    /// serves the rest of its round.
    pub(super) fn yield_for_a_fresh_poll(&mut self) {
        self.yields_after_round = true;
        self.served_by_others_before = self.served_by_others_before.wrapping_add(PASS);
        nesting::add_served(PASS);
    }

    #[inline]
    pub(super) fn allows_another_round(&self) -> bool {
        !self.yields_after_round && !self.is_spent()
    }

    /// Whether another woken slot may be served. If not, the batch will yield.
    #[inline]
    pub(super) fn may_serve(&mut self) -> bool {
        let by_nested = nesting::served().wrapping_sub(self.served_by_others_before);
        if self.served.saturating_add(by_nested) < PASS {
            return true;
        }
        self.yields_after_round = true;
        false
    }

    #[inline]
    pub(super) fn serve(&mut self) {
        self.served += 1;
        self.spend();
    }

    /// Whether a late attempt that stays pending now has no result. `resumed` counts as a try.
    pub(super) fn is_fresh_enough(&mut self, resumed: bool) -> bool {
        self.tries_for_a_fresh_poll += u8::from(resumed);
        self.fresh || self.tries_for_a_fresh_poll >= TRIES_FOR_A_FRESH_POLL
    }

    pub(super) fn late_attempt_ended(&mut self) {
        self.tries_for_a_fresh_poll = 0;
    }

    /// To be called after polling something that may have spent the executor's budget.
    #[inline]
    pub(super) fn lose_freshness(&mut self) {
        if self.fresh {
            self.fresh = false;
            nesting::lose_freshness();
        }
    }
}
