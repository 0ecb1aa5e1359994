//! The options. Each file adds its method to `Batch`, and holds the piece that the engine asks.

mod adaptive;
mod backoff;
#[cfg(feature = "std")]
mod catch_panics;
mod on_retry;
mod priority;
mod progress;
mod retries;
mod retry_after;
mod retry_budget;
mod retry_if;
mod signal;
mod stop_after_failures;
mod timeout;
mod timer;

pub use backoff::Backoff;
pub use progress::Progress;

/// What every option's `impl` block names.
mod prelude {
    pub(super) use crate::batch::Batch;
    pub(super) use crate::parts::plan::{Like, With};
    pub(super) use crate::parts::policy::Policy;
    pub(super) use crate::parts::{ErrorOf, Runnable};
}
