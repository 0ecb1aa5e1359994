use crate::sync::Arc;
use spin::mutex::SpinMutex;

/// The allowance counts billionths, because in floating point ten tenths fall short of 1.
const ONE_RETRY: u64 = 1_000_000_000;

/// An allowance of retries, which successes refill.
#[derive(Clone)]
pub(crate) enum RetryBudget {
    Own(Allowance),
    /// The lock is held for a few instructions. Not every chip has atomics of 64 bits.
    Shared(Arc<SpinMutex<Allowance>>),
}

#[derive(Clone)]
pub(crate) struct Allowance {
    left: u64,
    full: u64,
    per_success: u64,
}

impl RetryBudget {
    pub(crate) fn own(burst: u32, per_success: f64) -> Self {
        Self::Own(Allowance::new(burst, per_success))
    }

    pub(crate) fn shared(burst: u32, per_success: f64) -> Self {
        Self::Shared(Arc::new(SpinMutex::new(Allowance::new(burst, per_success))))
    }

    /// Takes one retry, if there is one.
    pub(crate) fn take(&mut self) -> bool {
        self.update(|it| it.left.checked_sub(ONE_RETRY).map(|left| it.left = left).is_some())
    }

    pub(crate) fn reward_success(&mut self) {
        self.update(|it| it.left = it.left.saturating_add(it.per_success).min(it.full));
    }

    fn update<R>(&mut self, change: impl FnOnce(&mut Allowance) -> R) -> R {
        match self {
            Self::Own(allowance) => change(allowance),
            Self::Shared(allowance) => change(&mut allowance.lock()),
        }
    }
}

impl Allowance {
    fn new(burst: u32, per_success: f64) -> Self {
        let full = u64::from(burst) * ONE_RETRY;
        // The cast saturates, and makes NaN 0. Rounding up lets three thirds pay for a retry.
        let exact = per_success * ONE_RETRY as f64;
        let per_success = (exact as u64).saturating_add(u64::from(exact % 1.0 > 0.0));
        Self { left: full, full, per_success }
    }
}
