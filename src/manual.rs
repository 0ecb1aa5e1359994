//! Runs the examples of the README and the manual as doctests.

#[doc = include_str!("../README.md")]
mod readme {}

#[doc = include_str!("../docs/guide.md")]
mod guide {}

#[doc = include_str!("../docs/scheduler.md")]
mod scheduler {}

#[cfg(feature = "reqwest-middleware")]
#[doc = include_str!("../docs/throttle.md")]
mod throttle {}

#[doc = include_str!("../docs/embedded.md")]
mod embedded {}
