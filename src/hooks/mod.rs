//! The caller's closures and futures, in one list for each concern.
//!
//! A list is `()` or a pair of a list and one more entry. Every entry is asked, so the order of the
//! chain doesn't matter.

pub(crate) mod measures;
pub(crate) mod observers;
pub(crate) mod permits;
pub(crate) mod rules;
pub(crate) mod signals;
#[cfg(feature = "std")]
pub(crate) mod through;
pub(crate) mod turns;
