//! How much one poll does before the batch yields to its executor.

/// Attempts that are started or polled, from one yield to the next.
const STEPS: usize = 256;

/// Woken slots that one poll serves, nested batches included. Tokio lets a task do this many things
/// in a poll, and then leaves all else pending. To poll every woken slot would take quadratic time.
pub(super) const PASS: usize = 128;

pub(super) struct Budget {
    steps: usize,
    /// The batch is to yield once this round is over, whatever steps are left.
    must_yield: bool,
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
            must_yield: false,
            resumed: true,
            fresh: false,
            served: 0,
            served_by_others_before: 0,
        }
    }

    /// Keep the guard for as long as attempts are polled.
    #[inline]
    pub(super) fn begin_poll(&mut self) -> thread::Nesting {
        let nesting = thread::Nesting::enter(core::mem::take(&mut self.resumed));
        (self.fresh, self.served) = (nesting.fresh, 0);
        self.served_by_others_before = thread::served();
        nesting
    }

    #[inline]
    pub(super) fn end_poll(&mut self) {
        thread::add_served(self.served);
        if core::mem::take(&mut self.must_yield) {
            self.steps = 0;
        }
    }

    /// To be called before returning `Pending`. Says whether work was put off.
    pub(super) fn renew(&mut self) -> bool {
        self.resumed = true;
        core::mem::replace(&mut self.steps, STEPS) == 0
    }

    #[inline]
    pub(super) fn is_spent(&self) -> bool {
        self.steps == 0
    }

    #[inline]
    pub(super) fn spend(&mut self) {
        self.steps = self.steps.saturating_sub(1);
    }

    pub(super) fn yield_soon(&mut self) {
        self.must_yield = true;
    }

    /// Has the batches around this one yield too, before they poll anything else.
    pub(super) fn yield_for_a_fresh_poll(&mut self) {
        self.must_yield = true;
        self.served_by_others_before = self.served_by_others_before.wrapping_add(PASS);
        thread::add_served(PASS);
    }

    #[inline]
    pub(super) fn allows_another_round(&self) -> bool {
        !self.must_yield && !self.is_spent()
    }

    /// Whether another woken slot may be served. If not, the batch will yield.
    #[inline]
    pub(super) fn may_serve(&mut self) -> bool {
        let by_nested = thread::served().wrapping_sub(self.served_by_others_before);
        let may = self.served.saturating_add(by_nested) < PASS;
        self.must_yield |= !may;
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
            thread::lose_freshness();
        }
    }
}

/// What a batch shares with those that are nested in its tasks.
#[cfg(feature = "std")]
mod thread {
    use core::cell::Cell;

    std::thread_local! {
        static SERVED: Cell<usize> = const { Cell::new(0) };
        static FRESH: Cell<bool> = const { Cell::new(true) };
    }

    #[inline]
    pub(super) fn served() -> usize {
        SERVED.get()
    }

    #[inline]
    pub(super) fn add_served(served: usize) {
        SERVED.set(SERVED.get().wrapping_add(served));
    }

    #[inline]
    pub(super) fn lose_freshness() {
        FRESH.set(false);
    }

    pub(in crate::engine) struct Nesting {
        outer_is_fresh: bool,
        pub(super) fresh: bool,
    }

    impl Nesting {
        #[inline]
        pub(super) fn enter(resumed: bool) -> Self {
            let outer_is_fresh = FRESH.get();
            FRESH.set(outer_is_fresh && resumed);
            Self { outer_is_fresh, fresh: outer_is_fresh && resumed }
        }
    }

    impl Drop for Nesting {
        #[inline]
        fn drop(&mut self) {
            FRESH.set(self.outer_is_fresh);
        }
    }
}

/// Without `std`, each batch is on its own.
#[cfg(not(feature = "std"))]
mod thread {
    pub(super) fn served() -> usize {
        0
    }

    pub(super) fn add_served(_: usize) {}

    pub(super) fn lose_freshness() {}

    pub(in crate::engine) struct Nesting {
        pub(super) fresh: bool,
    }

    impl Nesting {
        pub(super) fn enter(resumed: bool) -> Self {
            Self { fresh: resumed }
        }
    }
}
