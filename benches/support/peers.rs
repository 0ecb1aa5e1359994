//! What a careful user would write without this crate, for a busy server.

use super::case::{Case, Results};
use super::server::{RateLimit, Refusal, Server};
use backon::{ExponentialBuilder, Retryable};
use futures::{StreamExt, stream};
use governor::{Quota, RateLimiter, clock::Clock};
use std::ops::Range;
use std::time::Duration;
use tokio::time::{Instant, sleep};

pub const USUAL_RETRIES: usize = 5;
/// With backon's delays, so many last at least as long as the patience of `wait_out`.
pub const PATIENT_RETRIES: usize = 10;

pub async fn backon(case: &Case, server: &Server, tasks: Range<usize>, retries: usize) -> Results {
    retry_each(case, tasks, retries, |task| case.call(server, task)).await
}

/// Every attempt waits for the limiter, and backon retries what is refused all the same.
pub async fn governor(case: &Case, server: &Server, tasks: Range<usize>, quota: Quota) -> Results {
    let limiter = RateLimiter::direct_with_clock(quota, VirtualClock(Instant::now()));
    // `until_ready` would sleep on the real clock.
    let limiter = &tokio::sync::Mutex::new(limiter);
    let call = |task| async move {
        let limiter = limiter.lock().await;
        while let Err(not_until) = limiter.check() {
            sleep(not_until.wait_time_from(limiter.clock().now())).await;
        }
        drop(limiter);
        case.call(server, task).await
    };
    retry_each(case, tasks, USUAL_RETRIES, call).await
}

/// The server's rate, if it has a constant one, all tasks cost the same, and the batch has it to itself.
pub fn true_rate(case: &Case) -> Option<Quota> {
    let (spacing, burst) = match &case.profile.rate {
        _ if case.batches.len() > 1 || case.profile.costs.len() > 1 => return None,
        RateLimit::Bucket { per_second, burst } if per_second.len() == 1 => {
            (1000.0 / per_second[0].1, *burst)
        }
        // A burst on top of the even rate would overfill a window.
        RateLimit::FixedWindow { quota, length, .. }
        | RateLimit::SlidingWindow { quota, length } => (length / *quota as f64, 1),
        _ => return None,
    };
    let quota = Quota::with_period(Duration::from_nanos((spacing * 1e6).ceil() as u64))?;
    Some(quota.allow_burst(burst.try_into().ok()?))
}

/// The delays are backon's defaults, from 1 s and doubling up to 60 s, with jitter.
async fn retry_each<F>(
    case: &Case,
    tasks: Range<usize>,
    retries: usize,
    call: impl Fn(usize) -> F,
) -> Results
where
    F: Future<Output = Result<(), Refusal>>,
{
    let (policy, call) = (ExponentialBuilder::new().with_max_times(retries).with_jitter(), &call);
    let retried = |task| {
        (move || call(task))
            .retry(policy.with_jitter_seed(case.seed.wrapping_add(task as u64)))
            .adjust(|refusal, delay| Some(delay?.max(refusal.retry_after.unwrap_or_default())))
            .sleep(sleep)
    };
    let numbered = stream::iter(tasks).map(|task| async move { (task, retried(task).await) });
    let mut results: Vec<_> = numbered.buffer_unordered(case.limit).collect().await;
    results.sort_by_key(|(task, _)| *task);
    results.into_iter().map(|(_, result)| result).collect()
}

pub struct VirtualClock(pub Instant);

impl Clock for VirtualClock {
    type Instant = Duration;

    fn now(&self) -> Duration {
        self.0.elapsed()
    }
}
