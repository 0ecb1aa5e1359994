//! A caller for each task, as in a service. The tests use it too.

use super::case::{Case, PATIENCE, Results};
use super::server::{Refusal, Server};
use futures::{StreamExt, TryFutureExt, stream};
use futures_settle::{TaskError, Throttle, single};
use std::ops::Range;
use tokio::time::{Instant, sleep};

/// How many callers there are at any time.
pub const CALLERS: usize = 200;

pub async fn each_by_itself(
    tasks: Range<usize>,
    call: impl AsyncFn(usize) -> Result<(), Refusal>,
) -> Results {
    let numbered = stream::iter(tasks).map(async |task| (task, call(task).await));
    let mut results: Vec<_> = numbered.buffer_unordered(CALLERS).collect().await;
    results.sort_by_key(|(task, _)| *task);
    results.into_iter().map(|(_, result)| result).collect()
}

/// The throttle is told only the case's limit, and any rate that the client believes.
pub async fn through_a_throttle(case: &Case, server: &Server, tasks: Range<usize>) -> Results {
    let api = Throttle::with_clock(case.limit, Instant::now, sleep);
    api.set_rates(case.stated_rate);
    let delay = |error: &TaskError<Refusal>| match error {
        TaskError::Failed(refusal) => refusal.retry_after,
        _ => None,
    };
    let call = async |task| {
        let call = single(|| case.call(server, task).map_err(TaskError::Failed)).retries(0);
        let call = call.retry_after(delay).wait_out(|_| true, PATIENCE).through(&api).timer(sleep);
        call.await.map_err(|error| Refusal { retry_after: delay(&error) })
    };
    each_by_itself(tasks, call).await
}
