//! Request handlers that call a [`LiveServer`], written with this crate and with its peers. All have
//! the same limit, patience and deadline, and none is told what the server allows.

use super::live::{Calls, LiveServer, Refused, Trouble, random_times};
use backon::{ExponentialBuilder, Retryable};
use futures::TryFutureExt;
use futures_settle::{TaskError, Throttle, single};
use std::ops::Range;
use std::time::Duration;
use throttle_net::{AdaptiveLimiter, Aimd, CircuitBreaker, Jitter, Retry, RetryAction};
use throttle_net::{TokioClock, Trip};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};

pub const PATIENCE: Duration = Duration::from_secs(2);
pub const DEADLINE: Duration = Duration::from_secs(3);
/// The peers' backoff, which is that of a refused task in a throttle.
const BACKOFF: Range<Duration> = Duration::from_millis(50)..Duration::from_millis(500);
/// Calls a second, but for a spike.
pub const USUAL_CALLS: f64 = 20.0;

// In milliseconds.
const CALM_BEFORE: u64 = 20_000;
const CALM_AFTER: u64 = 300_000;

pub struct Episode {
    pub name: &'static str,
    limit: usize,
    trouble: Option<Trouble>,
    seconds: u64,
    calls_a_second: f64,
}

const fn episode(name: &'static str, trouble: Trouble, seconds: u64) -> Episode {
    Episode { name, limit: 64, trouble: Some(trouble), seconds, calls_a_second: USUAL_CALLS }
}

pub const EPISODES: [Episode; 10] = [
    episode("5 a second, for 60 s", Trouble::PerSecond(5), 60),
    episode("1 at once, for 120 s", Trouble::AtOnce(1), 120),
    episode("300 a minute, for 280 s", Trouble::Quota(300, 60_000), 280),
    episode("down for 5 s", Trouble::Down, 5),
    episode("down for 65 s", Trouble::Down, 65),
    episode("refuses 20%, for 200 s", Trouble::Noise(0.2), 200),
    episode("refuses 50%, for 200 s", Trouble::Noise(0.5), 200),
    episode("refuses 80%, for 200 s", Trouble::Noise(0.8), 200),
    episode("1 bad call in 20, for 200 s", Trouble::BadTasks(20), 200),
    Episode {
        name: "120 calls a second at a limit of 8, for 60 s",
        limit: 8,
        trouble: None,
        seconds: 60,
        calls_a_second: 120.0,
    },
];

/// One run of an episode.
pub struct Run {
    server: LiveServer,
    times: Vec<u64>,
    limit: usize,
    seed: u64,
}

impl Run {
    async fn serve(&self, call: impl AsyncFn(usize) -> bool) -> Calls {
        let handler = async |task| timeout(DEADLINE, call(task)).await == Ok(true);
        self.server.receive(&self.times, handler).await
    }
}

impl Episode {
    /// The successes and the requests a second while it lasts, and the seconds from its end until the
    /// last call came that failed or was slow. Each is the median of the seeds.
    pub async fn figures(&self, seeds: u64, client: impl AsyncFn(&Run) -> Calls) -> [f64; 3] {
        let span = CALM_BEFORE..CALM_BEFORE + self.seconds * 1000;
        let mut figures: [Vec<f64>; 3] = Default::default();
        for seed in 0..seeds {
            let times = [
                random_times(USUAL_CALLS, 0..span.start, 3 * seed),
                random_times(self.calls_a_second, span.clone(), 3 * seed + 1),
                random_times(USUAL_CALLS, span.end..span.end + CALM_AFTER, 3 * seed + 2),
            ];
            let server = LiveServer::new(self.trouble.map(|trouble| (span.clone(), trouble)), seed);
            let run = Run { server, times: times.concat(), limit: self.limit, seed };
            let calls = client(&run).await;
            figures[0].push(calls.successes_a_second(&span));
            figures[1].push(run.server.requests_in(&span) as f64 / self.seconds as f64);
            figures[2].push(calls.last_hurt().saturating_sub(span.end) as f64 / 1000.0);
        }
        figures.map(|mut all| *all.select_nth_unstable_by(seeds as usize / 2, f64::total_cmp).1)
    }
}

pub async fn with_a_throttle(run: &Run) -> Calls {
    fastrand::seed(run.seed);
    let api = Throttle::with_clock(run.limit, Instant::now, sleep);
    let call = async |task| {
        let call = single(|| run.server.request(task).map_err(TaskError::Failed)).retries(0);
        call.wait_out(|_| true, PATIENCE).through(&api).timer(sleep).await.is_ok()
    };
    run.serve(call).await
}

/// The wait for the semaphore is bounded, or a spike would start every call just before its deadline.
/// A call holds no permit while it backs off.
pub async fn with_backon(run: &Run) -> Calls {
    let places = Semaphore::new(run.limit);
    let attempt = async |task| {
        let _permit = timeout(PATIENCE, places.acquire()).await.map_err(|_| Failure::NoPlace)?;
        run.server.request(task).await.map_err(|Refused| Failure::Refused)
    };
    let policy = ExponentialBuilder::new().with_min_delay(BACKOFF.start).with_jitter();
    let policy = policy.with_max_delay(BACKOFF.end).with_total_delay(Some(PATIENCE));
    let call = async |task| {
        let policy = policy.without_max_times().with_jitter_seed(run.seed << 32 | task as u64);
        let retried = (|| attempt(task)).retry(policy).when(|why| *why == Failure::Refused);
        retried.sleep(sleep).await.is_ok()
    };
    run.serve(call).await
}

/// A circuit breaker before an AIMD limit, with the same bounded wait. The breaker's defaults, of five
/// failures in a row and 30 s, would shut out a server that only limits.
pub async fn with_throttle_net(run: &Run) -> Calls {
    let limit = run.limit as u32;
    let limiter = AdaptiveLimiter::builder().ceiling(limit).initial(limit).build(Aimd::default());
    let breaker = CircuitBreaker::builder()
        .trip(Trip::Consecutive(20))
        .cooldown(Duration::from_secs(1))
        .build(throttle_net::Throttle::per_second(1_000_000))
        .with_clock(TokioClock::new());
    let attempt = async |task| {
        let Ok(Some(passage)) = breaker.try_acquire() else { return Err(Failure::Refused) };
        let Ok(permit) = timeout(PATIENCE, limiter.acquire()).await else {
            passage.cancel();
            return Err(Failure::NoPlace);
        };
        // Both count a permit that is dropped as a failure.
        run.server.request(task).await.map_err(|Refused| Failure::Refused)?;
        permit.success();
        passage.success();
        Ok(())
    };
    let action = |why: &Failure| match why {
        Failure::Refused => RetryAction::Retry,
        Failure::NoPlace => RetryAction::GiveUp,
    };
    let call = async |task| {
        let backoff = throttle_net::Backoff::exponential(BACKOFF.start, 2.0)
            .with_max(BACKOFF.end)
            .with_jitter(Jitter::Decorrelated)
            .with_seed(run.seed << 32 | task as u64);
        let retry = Retry::new(backoff).max_attempts(u32::MAX).max_elapsed(PATIENCE);
        retry.run(|| attempt(task), action).await.is_ok()
    };
    run.serve(call).await
}

#[derive(PartialEq)]
enum Failure {
    Refused,
    NoPlace,
}
