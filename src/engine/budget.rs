//! How much one poll does before the batch yields to its executor.

use super::nesting::{self, Nesting};
use core::mem;

/// Attempts that are started or polled, from one yield to the next.
const STEPS: usize = 256;

/// Woken slots that one poll serves, nested batches included. Tokio lets a task do this many things
/// in a poll, and then leaves all else pending. To poll every woken slot would take quadratic time.
pub(super) const PASS: usize = 128;

pub(super) struct Budget {
    steps: usize,
    /// The batch is to yield once this round is over, whatever steps are left.
    yields_after_round: bool,
    /// Nothing has been polled since the batch last returned `Pending`.
    pub(super) resumed: bool,
    /// Nothing has been polled that may have spent the executor's own budget.
    fresh: bool,
    served: usize,
    served_by_others_before: usize,
}

impl Budget {
    pub(super) fn new() -> Self {
        Self {
            steps: STEPS,
            yields_after_round: false,
            resumed: true,
            fresh: false,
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

    pub(super) fn spend_all(&mut self) {
        self.steps = 0;
    }

    pub(super) fn yield_soon(&mut self) {
        self.yields_after_round = true;
    }

    /// Has the batches around this one yield too, before they poll anything else.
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
        let may = self.served.saturating_add(by_nested) < PASS;
        self.yields_after_round |= !may;
        may
    }

    #[inline]
    pub(super) fn serve(&mut self) {
        self.served += 1;
        self.spend();
    }

    pub(super) fn is_fresh(&self) -> bool {
        self.fresh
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
