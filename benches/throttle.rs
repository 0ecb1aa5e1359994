//! `Throttle` beside what it replaces: tokio's `Semaphore`, governor and backon. Prints Markdown
//! tables. `cargo bench --bench throttle -- servers` runs only that one of `alone`, `threads`,
//! `waiting`, `servers` and `live`.

#[allow(dead_code, reason = "the other benchmarks use the rest")]
mod support {
    pub mod callers;
    pub mod case;
    pub mod handlers;
    pub mod kinds;
    pub mod live;
    pub mod peers;
    pub mod race;
    pub mod runs;
    pub mod server;
    pub mod table;
}

use backon::{ExponentialBuilder, Retryable};
use futures_settle::{Backoff, Rate, Throttle, single};
use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use smol::future::yield_now;
use std::hint::black_box;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;
use std::{future, io};
use support::callers::{CALLERS, each_by_itself, through_a_throttle};
use support::case::{Case, Results};
use support::handlers::{self, DEADLINE, EPISODES, PATIENCE, USUAL_CALLS};
use support::kinds::KINDS;
use support::peers::{PATIENT_RETRIES, VirtualClock, true_rate};
use support::race::*;
use support::runs::Runs;
use support::server::{Refusal, Server};
use support::table::print_heading;
use throttle_net::{AdaptiveLimiter, Aimd, Jitter, Retry, RetryAction};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{Mutex, Semaphore};
use tokio::time::{Instant, sleep};

const LIMIT: usize = 64;
/// A rate that is checked for every start, and holds none back.
const AMPLE: u32 = 1_000_000_000;
const SECOND: Duration = Duration::from_secs(1);
const SEEDS: u64 = 10;
const LIVE_SEEDS: u64 = 9;

fn main() {
    if is_wanted("alone") {
        print_alone();
    }
    if is_wanted("threads") {
        print_threads();
    }
    if is_wanted("waiting") {
        print_waiting();
    }
    let paused = || Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    if is_wanted("servers") {
        paused().block_on(print_servers());
    }
    if is_wanted("live") {
        paused().block_on(print_live());
    }
}

#[derive(Clone)]
enum Client {
    /// `single(..).through(..)` and no more.
    Bare(Throttle),
    /// With a rate, retries, a backoff and `wait_out`, to match the stack.
    Full(Throttle),
    Stack(Arc<(Semaphore, DefaultDirectRateLimiter)>),
}

impl Client {
    fn all() -> [Self; 3] {
        let new = || Throttle::with_clock(LIMIT, std::time::Instant::now, sleep);
        let (full, quota) = (new(), Quota::per_second(AMPLE.try_into().unwrap()));
        full.set_rates([Rate::per_second(AMPLE)]);
        let stack = Arc::new((Semaphore::new(LIMIT), RateLimiter::direct(quota)));
        [Self::Bare(new()), Self::Full(full), Self::Stack(stack)]
    }

    async fn make_calls<F: Future>(self, calls: usize, work: impl Fn() -> F) {
        let attempt = || async { io::Result::Ok(black_box(work().await)) };
        for _ in 0..calls {
            let outcome = match &self {
                Self::Bare(api) => single(attempt).through(api).await,
                Self::Full(api) => {
                    let call = single(attempt).retries(3).backoff(Backoff::exponential(SECOND));
                    call.wait_out(|_| true, 60 * SECOND).through(api).timer(sleep).await
                }
                Self::Stack(stack) => {
                    let limited = || async {
                        let _permit = stack.0.acquire().await;
                        stack.1.until_ready().await;
                        attempt().await
                    };
                    limited.retry(ExponentialBuilder::new()).sleep(sleep).await
                }
            };
            outcome.unwrap();
        }
    }

    /// Spawns so many callers, which share the calls. Each attempt yields once, so they queue.
    fn crowd(self, runtime: &Runtime, callers: usize, calls: usize) -> Contender<'_> {
        Box::new(move || {
            let spawn = |_| runtime.spawn(self.clone().make_calls(calls / callers, yield_now));
            let callers = Vec::from_iter((0..callers).map(spawn));
            runtime.block_on(async {
                for caller in callers {
                    caller.await.unwrap();
                }
            });
        })
    }
}

fn one_thread() -> Runtime {
    Builder::new_current_thread().enable_time().build().unwrap()
}

const CLIENTS: [&str; 3] = ["through", "through, with a rate, retries and wait_out", "the stack"];

fn print_alone() {
    const CALLS: usize = 20_000;
    print_heading("Alone", "Call | ns | Over the stack (target: 2x) | Allocations (target: 2)");
    let runtime = &one_thread();
    let mut contenders = Client::all().map(|client| -> Contender<'_> {
        Box::new(move || runtime.block_on(client.clone().make_calls(CALLS, || future::ready(1))))
    });
    let times = race(CALLS, &mut contenders);
    for ((name, run), time) in CLIENTS.iter().zip(contenders).zip(&times) {
        let allocations = allocation_counter::measure(run).count_total as f64 / CALLS as f64;
        println!("| {name} | {time:.0} | {:.2}x | {allocations:.1} |", time / times[2]);
    }
}

fn print_threads() {
    const CALLS: usize = 30_000;
    print_heading("8 threads, 10,000 callers", "Call | ns | Over the stack");
    let runtime = Builder::new_multi_thread().worker_threads(8).enable_time().build().unwrap();
    let times =
        best_of(10, CALLS, &mut Client::all().map(|client| client.crowd(&runtime, 10_000, CALLS)));
    for (name, time) in CLIENTS.iter().zip(&times) {
        println!("| {name} | {time:.0} | {:.2}x |", time / times[2]);
    }
}

fn print_waiting() {
    const CALLS: usize = 200_000;
    print_heading("One thread", "Call | ns, 100 wait | ns, 100,000 wait | Ratio (target: 2x)");
    let runtime = one_thread();
    for (name, client) in CLIENTS.iter().zip(Client::all()) {
        let mut contenders =
            [100 + LIMIT, 100_000].map(|n| client.clone().crowd(&runtime, n, CALLS));
        let times = best_of(5, CALLS, &mut contenders);
        println!("| {name} | {:.0} | {:.0} | {:.2}x |", times[0], times[1], times[1] / times[0]);
    }
}

async fn print_servers() {
    let figures = "lost | requests | time";
    let columns = format!("Server | ours: {figures} | stack: {figures} | throttle-net: {figures}");
    print_heading("A caller for each task", &columns);
    for kind in KINDS.iter().filter(|kind| kind.draw(0).batches.len() == 1) {
        let runs = [
            Runs::of(kind, SEEDS, through_a_throttle).await,
            Runs::of(kind, SEEDS, through_the_stack).await,
            Runs::of(kind, SEEDS, through_throttle_net).await,
        ];
        let told = if true_rate(&kind.draw(0)).is_some() { " *" } else { "" };
        println!(
            "| {}{told} | {} |",
            kind.name,
            runs.map(|runs| runs.cells().join(" | ")).join(" | ")
        );
    }
    println!(
        "\n{CALLERS} callers at a time share each client, on {SEEDS} seeds of the overload \
         benchmark's servers. In the rows with a star, the stack's governor is told the true rate. \
         throttle-net is told none, and uses its AIMD limiter. Both peers make up to \
         {PATIENT_RETRIES} retries, with jittered delays from 1 s to 60 s, and heed Retry-After."
    );
}

async fn print_live() {
    let figures = "served | sent | well after";
    let columns =
        format!("Trouble | ours: {figures} | backon: {figures} | throttle-net: {figures}");
    print_heading("Live traffic", &columns);
    for episode in &EPISODES {
        let figures = [
            episode.figures(LIVE_SEEDS, handlers::with_a_throttle).await,
            episode.figures(LIVE_SEEDS, handlers::with_backon).await,
            episode.figures(LIVE_SEEDS, handlers::with_throttle_net).await,
        ];
        let cells =
            figures.map(|[served, sent, well]| format!("{served:.1} | {sent:.1} | {well:.0} s"));
        println!("| {} | {} |", episode.name, cells.join(" | "));
    }
    println!(
        "\nHandlers come at random, {USUAL_CALLS} a second, with a patience of {PATIENCE:?} and a \
         deadline of {DEADLINE:?}. Served and sent are successes and requests a second during the \
         trouble. Well after is from its end until the last call came that failed or took over half \
         a second. Each is the median of {LIVE_SEEDS} seeds, on a virtual clock. backon retries behind \
         a semaphore, and throttle-net behind its circuit breaker and AIMD limiter."
    );
}

async fn through_the_stack(case: &Case, server: &Server, tasks: Range<usize>) -> Results {
    let places = Semaphore::new(case.limit);
    let on_virtual_clock =
        |quota| RateLimiter::direct_with_clock(quota, VirtualClock(Instant::now()));
    // `until_ready` would sleep on the real clock.
    let limiter = Mutex::new(true_rate(case).map(on_virtual_clock));
    let attempt = async |task| {
        let _permit = places.acquire().await;
        if let Some(limiter) = &*limiter.lock().await {
            while let Err(not_until) = limiter.check() {
                sleep(not_until.wait_time_from(limiter.clock().now())).await;
            }
        }
        case.call(server, task).await
    };
    let policy = ExponentialBuilder::new().with_max_times(PATIENT_RETRIES).with_jitter();
    let call = async |task| {
        (|| attempt(task))
            .retry(policy.with_jitter_seed(case.seed.wrapping_add(task as u64)))
            .adjust(|refusal, delay| Some(delay?.max(refusal.retry_after.unwrap_or_default())))
            .sleep(sleep)
            .await
    };
    each_by_itself(tasks, call).await
}

async fn through_throttle_net(case: &Case, server: &Server, tasks: Range<usize>) -> Results {
    let limit = case.limit as u32;
    let limiter = AdaptiveLimiter::builder().ceiling(limit).initial(limit).build(Aimd::default());
    let attempt = async |task| {
        let permit = limiter.acquire().await;
        let outcome = case.call(server, task).await;
        if outcome.is_ok() {
            permit.success()
        } else {
            permit.failure()
        }
        outcome
    };
    let action =
        |refusal: &Refusal| refusal.retry_after.map_or(RetryAction::Retry, RetryAction::RetryAfter);
    let call = async |task| {
        let backoff = throttle_net::Backoff::exponential(SECOND, 2.0)
            .with_max(60 * SECOND)
            .with_jitter(Jitter::Decorrelated)
            .with_seed(case.seed.wrapping_add(task as u64));
        let retry = Retry::new(backoff).max_attempts(PATIENT_RETRIES as u32 + 1);
        retry.respect_retry_after(true).run(|| attempt(task), action).await
    };
    each_by_itself(tasks, call).await
}
