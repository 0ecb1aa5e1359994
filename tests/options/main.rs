//! One test for each rule of items, single calls, policies and pacing. Time is tokio's paused clock,
//! so it is exact.

mod backlog;
mod boxed;
mod buckets;
mod cut_short;
mod failures_in_a_row;
mod input_errors;
mod items;
mod keys;
mod late_starts;
mod memory;
mod permits;
mod policy;
mod rates;
mod service;
mod single;
#[allow(dead_code)]
#[path = "../rules/support.rs"]
mod support;
mod task_timeout;
#[cfg(feature = "std")]
mod through;
mod timers;
mod waits;
mod weighted_rates;

mod prelude {
    pub use crate::{service::*, support::*, timers::*};
    pub use futures_settle::{Rate, RetryPolicy, single};
}
