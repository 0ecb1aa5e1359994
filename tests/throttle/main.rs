//! The rules of `Throttle`, on tokio's paused clock. Times are in milliseconds.

#[path = "../../benches/support"]
#[allow(dead_code, reason = "the benchmarks use the rest")]
mod support {
    pub mod callers;
    pub mod case;
    pub mod kinds;
    pub mod live;
    pub mod server;
}

mod chaos;
mod counts;
mod foreign_code;
mod lab;
mod order;
mod outages;
mod permits;
mod queue;
mod rates;
mod schedules;
mod servers;
mod stalls;
mod threads;
mod troubles;
