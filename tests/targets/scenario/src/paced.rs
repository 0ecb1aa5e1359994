//! A batch with items, keys, a rate, a permit and a busy device, and then a call on the same budget.

use crate::device::{Device, Error, Reply};
use crate::ensure;
use core::cell::Cell;
use core::future::ready;
use core::time::Duration;
use futures_settle::{Interrupted, IteratorExt, Rate, RetryPolicy, TaskError, single};

const BUSY: u8 = 0;
const SPACING: Duration = Duration::from_millis(25);
const TIMEOUT: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(2);

struct Case {
    device: usize,
    /// One for each attempt that the task must make.
    replies: &'static [Reply],
    result: Result<u32, Error>,
}

static CASES: [Case; 4] = {
    use Reply::{Fault, Silence, Value};
    const TIMED_OUT: Error = TaskError::Interrupted(Interrupted::TimedOut);
    [
        Case { device: 0, replies: &[Silence], result: Err(TIMED_OUT) },
        // Only its key keeps this from running beside the silence.
        Case { device: 0, replies: &[Fault(1), Value(10)], result: Ok(10) },
        // Refusals use up neither retries nor the budget.
        Case { device: 1, replies: &[Fault(BUSY), Fault(BUSY), Value(20)], result: Ok(20) },
        Case { device: 1, replies: &[Value(30)], result: Ok(30) },
    ]
};

/// Counts as held until it is dropped.
struct Permit<'a>(&'a Cell<usize>);

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.0.set(self.0.get() - 1);
    }
}

/// Gives the count as it was.
fn bump(count: &Cell<usize>) -> usize {
    count.replace(count.get() + 1)
}

pub async fn run<S: Future>(sleep: impl Fn(Duration) -> S) -> Result<(), &'static str> {
    let policy = RetryPolicy::new(1).retry_budget(2, 0.0);
    let policy = policy.retry_if(|error| matches!(error, TaskError::Failed(_)));
    run_batch(&policy, &sleep).await?;

    // The batch has left one retry in the budget.
    let (device, attempts) = (Device::default(), Cell::new(0));
    let call = single(|| device.ask(Reply::Fault(bump(&attempts) as u8), &sleep));
    let result = call.retry_with(&policy).retries(9).timer(&sleep).await;
    ensure(result == Err(TaskError::Failed(1)), "the budget was not shared")
}

async fn run_batch<S: Future>(
    policy: &RetryPolicy<Error>,
    sleep: &impl Fn(Duration) -> S,
) -> Result<(), &'static str> {
    let devices = [Device::default(), Device::default()];
    let attempts = [const { Cell::new(0) }; CASES.len()];
    let [starts, spacings, permits] = &[const { Cell::new(0) }; 3];
    let (kept_to_rate, had_permits) = (Cell::new(true), Cell::new(true));

    let results = (0..CASES.len())
        .map_task(|id| {
            let open: usize = devices.iter().map(Device::open).sum();
            had_permits.set(had_permits.get() & (permits.get() == open + 1));
            kept_to_rate.set(kept_to_rate.get() & (bump(starts) <= spacings.get()));
            devices[CASES[id].device].ask(CASES[id].replies[bump(&attempts[id])], sleep)
        })
        .settle_bounded(3)
        .with_items()
        .retry_with(policy)
        .wait_out(|error| *error == TaskError::Failed(BUSY), PATIENCE)
        .task_timeout(TIMEOUT)
        .rate_limit(Rate::new(1, SPACING))
        .limit_per_key(1, |id| CASES[*id].device)
        .with_permit(|| {
            bump(permits);
            ready(Permit(permits))
        })
        .timer(|duration| async move {
            sleep(duration).await;
            spacings.set(spacings.get() + usize::from(duration == SPACING));
        })
        .await;

    let expected_results = CASES.iter().enumerate().map(|(id, case)| {
        case.result.clone().map(|value| (id, value)).map_err(|error| (id, error))
    });
    let expected_attempts = CASES.iter().map(|case| case.replies.len());

    ensure(results.into_iter().eq(expected_results), "wrong items or results")?;
    ensure(attempts.iter().map(Cell::get).eq(expected_attempts), "wrong number of attempts")?;
    ensure(kept_to_rate.get(), "a start came before its spacing had passed")?;
    ensure(had_permits.get() && permits.get() == 0, "attempts and permits didn't match")?;
    ensure(devices.iter().all(|device| device.most_open() == 1), "a key's limit was passed")
}
