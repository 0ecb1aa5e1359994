//! Runs the examples of the README and the manual as doctests.

#[doc = include_str!("../README.md")]
mod readme {}

#[doc = include_str!("../docs/guide.md")]
mod guide {}

#[doc = include_str!("../docs/scheduler.md")]
mod scheduler {}

#[doc = include_str!("../docs/throttle.md")]
mod throttle {}

#[doc = include_str!("../docs/guarantees.md")]
mod guarantees {}

#[doc = include_str!("../docs/embedded.md")]
mod embedded {}

#[doc = include_str!("../docs/coming-from-rust.md")]
mod coming_from_rust {}

#[doc = include_str!("../docs/coming-from-javascript.md")]
mod coming_from_javascript {}

#[doc = include_str!("../docs/design.md")]
mod design {}

#[doc = include_str!("../docs/performance.md")]
mod performance {}
