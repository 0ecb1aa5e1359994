//! One file for each part, and `whole` for how they work together. Times are in milliseconds.

mod breaker;
mod history;
mod pace;
mod pauses;
mod quota;
mod tolerance;
mod traffic;
mod whole;

use super::{History, NEVER};
use core::time::Duration;

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn task(patience: u64) -> History {
    History::new(ms(patience), NEVER)
}

/// A patient task whose first attempt has this number, and began at this time.
fn attempt(number: u64, began: u64) -> History {
    let mut task = task(60_000);
    task.started(number, ms(began));
    task
}

#[track_caller]
fn assert_near(value: f64, expected: f64) {
    assert!((value / expected - 1.0).abs() < 0.002, "{value} for {expected}");
}
