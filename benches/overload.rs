//! An adaptive batch beside `buffer_unordered` with backon, against servers that refuse what they
//! can't take. The clock is virtual, so the figures are the same on every machine.

mod support {
    pub mod server;
    pub mod table;
}

use backon::{ExponentialBuilder, Retryable};
use futures::{StreamExt, stream};
use futures_settle::{Backoff, IteratorExt};
use std::time::Duration;
use support::server::{Profile, Score, Server};
use support::table::print_heading;
use tokio::time::sleep;

const TASKS: usize = 5000;
const LIMIT: usize = 200;
const FIRST_DELAY: Duration = Duration::from_millis(100);
const SEEDS: u64 = 20;

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() {
    let moving = |capacity: &[_]| Profile { capacity: capacity.to_vec(), ..Profile::fixed(0) };
    let fixed = [1, 4, 10, 60, 140, 190, 200]
        .map(|capacity| (format!("capacity {capacity}"), Profile::fixed(capacity)));
    let others = [
        ("60, service of 10 to 400 ms", Profile { service: 10..=400, ..Profile::fixed(60) }),
        ("60, refusals of 100 ms", Profile { refusal: 100..=100, ..Profile::fixed(60) }),
        ("10, requests overtake each other", Profile { network: 0..=30, ..Profile::fixed(10) }),
        ("100, and 25 from 1.5 s to 5 s", moving(&[(0, 100), (1500, 25), (5000, 100)])),
        ("60, and dead for 0.3 s", moving(&[(0, 60), (2000, 0), (2300, 60)])),
        ("60, and dead for 3 s", moving(&[(0, 60), (2000, 0), (5000, 60)])),
    ];

    print_heading(
        "Overload",
        "Server | ours: lost | requests | time | futures + backon: lost | requests | time",
    );
    for (name, profile) in
        fixed.into_iter().chain(others.map(|(name, profile)| (name.into(), profile)))
    {
        let (mut our_scores, mut peer_scores) = (Vec::new(), Vec::new());
        for seed in 0..SEEDS {
            our_scores.push(ours(&Server::new(profile.clone(), seed), seed).await);
            peer_scores.push(peer(&Server::new(profile.clone(), seed), seed).await);
        }
        println!("| {name} | {} | {} |", worst(&our_scores), worst(&peer_scores));
    }
    println!("\nTasks lost, requests a task, and time over the ideal: the worst of {SEEDS} seeds.");
}

async fn ours(server: &Server, seed: u64) -> Score {
    let batch = (0..TASKS).map(|_| || server.call()).settle_bounded(LIMIT).retries(3);
    let batch = batch.backoff(Backoff::exponential(FIRST_DELAY).jitter_with_seed(seed));
    server.score(&batch.adaptive(|_| true).timer(sleep).await)
}

async fn peer(server: &Server, seed: u64) -> Score {
    let policy =
        ExponentialBuilder::new().with_min_delay(FIRST_DELAY).with_max_times(3).with_jitter();
    let task = |id| {
        (|| server.call())
            .retry(policy.with_jitter_seed(seed * TASKS as u64 + id as u64))
            .sleep(sleep)
    };
    server
        .score(&stream::iter(0..TASKS).map(task).buffer_unordered(LIMIT).collect::<Vec<_>>().await)
}

fn worst(scores: &[Score]) -> String {
    let most = |of: fn(&Score) -> f64| scores.iter().map(of).fold(0.0, f64::max);
    format!(
        "{} | {:.2} | {:.2}x",
        most(|s| s.lost as f64),
        most(|s| s.requests_a_task),
        most(|s| s.time_over_ideal)
    )
}
