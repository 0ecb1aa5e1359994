//! `wait_out` and its peers, against servers that refuse what they can't take. The clock is virtual,
//! so the figures don't depend on the machine's speed.

mod support {
    pub mod case;
    pub mod kinds;
    pub mod peers;
    pub mod runs;
    pub mod server;
    pub mod table;
}

use futures_settle::{Backoff, IteratorExt};
use std::ops::Range;
use std::time::Duration;
use support::case::{Case, PATIENCE};
use support::kinds::KINDS;
use support::peers::{PATIENT_RETRIES, USUAL_RETRIES, backon, governor, true_rate};
use support::runs::Runs;
use support::server::Server;
use support::table::print_heading;
use tokio::time::sleep;

const SEEDS: u64 = 50;

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() {
    print_wait_out().await;
    print_peers().await;
    print_other_options().await;
    println!(
        "\nEach row has {SEEDS} seeds, which draw the server's limits, a latency of 1 ms to 2 s, a \
         limit of 8 to 128 and 400 to 3,200 tasks. Lost is the share of all their tasks, leaving out \
         those that are always refused. Requests are for each task, and time is over the ideal: both \
         are the median seed, with the worst in brackets.\n\n\
         The ideal is the time of a client that knows the server's limits and is never refused. From \
         the first moment, it starts each task as soon as those and its own limit allow, and each \
         takes the mean latency. A client that loses tasks can be faster."
    );
}

async fn print_wait_out() {
    print_heading("wait_out", "Server | lost | requests | bound | time | bound");
    for kind in &KINDS {
        let runs =
            Runs::of(kind, SEEDS, async |case, server, tasks| case.wait_out(server, tasks).await)
                .await;
        let [lost, requests, time] = runs.cells();
        let Kind { name, most_requests, most_time, .. } = kind;
        let most_time = if most_time.is_finite() { most_time.to_string() } else { String::new() };
        println!("| {name} | {lost} | {requests} | {most_requests} | {time} | {most_time} |");
    }
    println!(
        "\nIt has no retries, and a patience of {PATIENCE:?}. The bounds are for the median. A batch \
         that ends on always-refused tasks waits that long for them, which the time leaves out."
    );
}

async fn print_peers() {
    let columns = format!(
        "Server | backon, {USUAL_RETRIES} retries: lost | requests | time \
         | backon, {PATIENT_RETRIES} retries: lost | requests | time | governor: lost | requests | time"
    );
    print_heading("Peers", &columns);
    for kind in &KINDS {
        let mut cells = Vec::new();
        for retries in [USUAL_RETRIES, PATIENT_RETRIES] {
            let client = async |case: &Case, server: &Server, tasks| {
                backon(case, server, tasks, retries).await
            };
            cells.extend(Runs::of(kind, SEEDS, client).await.cells());
        }
        cells.extend(if (0..SEEDS).all(|seed| true_rate(&kind.draw(seed)).is_some()) {
            let client = async |case: &Case, server: &Server, tasks| {
                governor(case, server, tasks, true_rate(case).unwrap()).await
            };
            Runs::of(kind, SEEDS, client).await.cells()
        } else {
            Default::default()
        });
        println!("| {} | {} |", kind.name, cells.join(" | "));
    }
    println!(
        "\nAll run in `buffer_unordered`. backon's delay doubles from 1 s up to 60 s, with jitter, and \
         is never less than a Retry-After. That first second is what makes it slow on quick servers. \
         governor is given the true rate, where there is one that is constant and not shared, and \
         has backon's {USUAL_RETRIES} retries behind it."
    );
}

async fn print_other_options() {
    print_heading(
        "Other options",
        "Server | adaptive: lost | requests | time | budget: lost | requests | time",
    );
    for kind in &KINDS[1..3] {
        let mut cells = Vec::new();
        for adapts in [true, false] {
            let client = async |case: &Case, server: &Server, tasks: Range<usize>| {
                let backoff =
                    Backoff::exponential(Duration::from_secs(1)).jitter_with_seed(case.seed);
                let batch = tasks.map_task(|_| server.request(false)).settle_bounded(case.limit);
                let batch = batch.retries(USUAL_RETRIES as u32).backoff(backoff).timer(sleep);
                if adapts {
                    batch.adaptive(|_| true).await
                } else {
                    batch.retry_budget(10, 0.1).await
                }
            };
            cells.extend(Runs::of(kind, SEEDS, client).await.cells());
        }
        println!("| {} | {} |", kind.name, cells.join(" | "));
    }
    println!(
        "\nBoth have {USUAL_RETRIES} retries and a jittered backoff from 1 s. The budget is \
         `retry_budget(10, 0.1)`, which gives tasks up to spare the server."
    );
}
