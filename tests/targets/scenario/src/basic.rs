//! A batch with retries, a backoff and a timeout, and what it must give.

use crate::device::{Device, Error, Reply};
use crate::ensure;
use core::cell::Cell;
use core::time::Duration;
use futures_settle::{Backoff, Interrupted, IteratorExt, TaskError};

const LIMIT: usize = 3;
const TIMEOUT: Duration = Duration::from_millis(200);
const FIRST_BACKOFF: Duration = Duration::from_millis(10);

struct Case {
    /// One for each attempt that the task must make.
    replies: &'static [Reply],
    result: Result<u32, Error>,
}

static CASES: [Case; 6] = {
    use Reply::{Fault, Silence, Value};
    use TaskError::Failed;
    const TIMED_OUT: Error = TaskError::Interrupted(Interrupted::TimedOut);
    [
        // The slowest task is first, so input order differs from the order of settling.
        Case { replies: &[Silence, Silence, Silence], result: Err(TIMED_OUT) },
        Case { replies: &[Value(10)], result: Ok(10) },
        Case { replies: &[Fault(1), Fault(2), Value(20)], result: Ok(20) },
        Case { replies: &[Silence, Value(30)], result: Ok(30) },
        Case { replies: &[Fault(3), Fault(4), Fault(5)], result: Err(Failed(5)) },
        Case { replies: &[Value(40)], result: Ok(40) },
    ]
};

pub async fn run<S: Future>(sleep: impl Fn(Duration) -> S) -> Result<(), &'static str> {
    let (device, sleep) = (&Device::default(), &sleep);
    let attempts = [const { Cell::new(0) }; CASES.len()];
    let (backed_off, timeouts) = (&Cell::new(Duration::ZERO), &Cell::new(0));

    let results = (CASES.iter().zip(&attempts))
        .map(|(case, made)| move || device.ask(case.replies[made.replace(made.get() + 1)], sleep))
        .settle_bounded(LIMIT)
        .retries(2)
        .backoff(Backoff::exponential(FIRST_BACKOFF))
        .attempt_timeout(TIMEOUT)
        .timer(|duration| async move {
            sleep(duration).await;
            match duration {
                TIMEOUT => timeouts.set(timeouts.get() + 1),
                _ => backed_off.set(backed_off.get() + duration),
            }
        })
        .await;

    let expected_results = CASES.iter().map(|case| &case.result);
    let expected_attempts = CASES.iter().map(|case| case.replies.len());
    // Four first retries, and three second retries that wait twice as long.
    let expected_backoff = 4 * FIRST_BACKOFF + 3 * 2 * FIRST_BACKOFF;

    ensure(results.iter().eq(expected_results), "wrong results")?;
    ensure(attempts.iter().map(Cell::get).eq(expected_attempts), "wrong number of attempts")?;
    ensure(backed_off.get() == expected_backoff, "wrong time spent in backoffs")?;
    // Of the four silences, two share a sleep if the target is slow enough to begin them in one poll.
    ensure(matches!(timeouts.get(), 3 | 4), "wrong number of timeouts")?;
    ensure(device.most_open() == LIMIT, "the limit was passed, or never reached")?;
    ensure(device.open() == 0, "an attempt outlived the batch")
}
