//! More attempts and backoffs sleep at once than a small queue of timers has room for. The batch
//! must rest meanwhile.

use crate::ensure;
use core::cell::Cell;
use core::future::poll_fn;
use core::pin::pin;
use core::time::Duration;
use futures_settle::{Backoff, IteratorExt};

const TASKS: usize = 20;
const WAIT: Duration = Duration::from_millis(500);
/// Each sleep may end at a tick of its own, and the batch may yield a few times.
const MOST_POLLS: usize = 3 * TASKS;

pub async fn run<S: Future>(sleep: impl Fn(Duration) -> S) -> Result<(), &'static str> {
    let (sleep, attempts) = (&sleep, &Cell::new(0));
    let fails_at_first = |_| async move {
        if attempts.replace(attempts.get() + 1) >= TASKS {
            return Ok(());
        }
        sleep(WAIT).await;
        Err(())
    };
    let batch = (0..TASKS).map_task(fails_at_first).try_all_bounded(TASKS).retries(1);
    let (mut batch, mut polls) = (pin!(batch.backoff(Backoff::constant(WAIT)).timer(sleep)), 0);
    let result = poll_fn(|cx| {
        polls += 1;
        batch.as_mut().poll(cx)
    });

    ensure(result.await.is_ok() && attempts.get() == 2 * TASKS, "wrong results")?;
    ensure(polls <= MOST_POLLS, "the batch spins")
}
