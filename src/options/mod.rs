//! The methods of `Batch`, one file for each purpose. Rustdoc shows them in this order.

mod retry;

mod busy;

#[cfg(feature = "std")]
mod through;

mod pacing;

mod timeouts;

mod ending;

mod results;

/// What every option's `impl` block names.
mod prelude {
    pub(super) use crate::batch::Batch;
    pub(super) use crate::chain::misuse::*;
    pub(super) use crate::chain::{Chain, Like, Repeating, with};
    pub(super) use crate::hooks::{Acquire, Progress, Retrying, Shutdown, entries::*};
    pub(super) use crate::launch::Launch;
}
