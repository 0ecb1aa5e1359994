//! One test for each rule of the API, by situation. Time is tokio's paused clock, so it is exact.

mod adaptive;
mod auto_traits;
mod batches;
mod compose;
mod destructors;
mod errors;
mod fairness;
#[cfg(feature = "std")]
mod panics;
mod priority;
mod progress;
mod retries;
#[cfg(feature = "std")]
mod scheduler;
#[path = "../../benches/support/server.rs"]
mod server;
mod signals;
mod streams;
mod support;
mod timeouts;
mod tokio_budget;
