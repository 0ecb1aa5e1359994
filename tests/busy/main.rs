//! `wait_out` in whole batches. Time is tokio's paused clock, so it is exact.

#[path = "../../benches/support/case.rs"]
mod case;
#[path = "../../benches/support/kinds.rs"]
mod kinds;
#[path = "../../benches/support/server.rs"]
mod server;

mod lab;

mod endings;
mod holds;
mod inputs_and_outputs;
mod keys;
mod mixed;
mod options;
mod pace;
mod patience;
mod refusals;
mod servers;
mod simulation;
mod timers;
