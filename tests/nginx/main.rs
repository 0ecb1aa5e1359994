//! Tests against a real nginx and HAProxy on loopback. `.ci/nginx` installs them and runs these.
#![cfg(unix)]

mod batch;
mod haproxy;
mod list;
#[path = "../load_images/loader.rs"]
#[allow(dead_code, reason = "the loader's own tests use the rest")]
mod loader;
mod middleware;
mod nginx;
mod throttle;

const TASKS: usize = 600;
const LIMIT: usize = 32;

/// For `--show-output`. The time depends on the machine, so nothing asserts on it.
fn print_figures(requests: usize, began: std::time::Instant) {
    let requests_a_task = requests as f64 / TASKS as f64;
    println!("{requests_a_task:.2} requests a task, in {:.1?}", began.elapsed());
}
