use crate::sync::Arc;
use spin::mutex::SpinMutex;

/// The allowance counts billionths, because in floating point ten tenths fall short of 1.
const ONE_RETRY: u64 = 1_000_000_000;

/// An allowance of retries, which successes refill. Its clones share it.
#[derive(Clone)]
pub(crate) struct RetryBudget(Arc<Allowance>);

struct Allowance {
    /// The lock is held for a few instructions. Not every chip has atomics of 64 bits.
    left: SpinMutex<u64>,
    full: u64,
    per_success: u64,
}

impl RetryBudget {
    pub(crate) fn new(burst: u32, per_success: f64) -> Self {
        let full = u64::from(burst) * ONE_RETRY;
        // The cast saturates, and makes NaN 0. Rounding up lets three thirds pay for a retry.
        let exact = per_success * ONE_RETRY as f64;
        let per_success = (exact as u64).saturating_add(u64::from(exact % 1.0 > 0.0));
        Self(Arc::new(Allowance { left: SpinMutex::new(full), full, per_success }))
    }

    /// Takes one retry, if there is one.
    pub(crate) fn take(&self) -> bool {
        let mut left = self.0.left.lock();
        left.checked_sub(ONE_RETRY).map(|rest| *left = rest).is_some()
    }

    pub(crate) fn reward_success(&self) {
        let mut left = self.0.left.lock();
        *left = left.saturating_add(self.0.per_success).min(self.0.full);
    }
}
