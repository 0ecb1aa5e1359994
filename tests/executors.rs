//! One scenario with real timers, on each executor.
#![cfg(feature = "async-io")]

use futures::task::{LocalSpawnExt, SpawnExt};
use futures_settle::{Backoff, IteratorExt};
use std::future::pending;
use std::io::{self, ErrorKind};
use std::rc::Rc;
use std::time::Duration;

const TICK: Duration = Duration::from_millis(2);

/// Its result doesn't depend on timing: attempts are either ready at once, or never.
async fn attempt<H>(word: &str, number: u32, _held: H) -> io::Result<usize> {
    match (word, number) {
        ("silent", _) | ("slow", 1) => pending().await,
        ("flaky", 1 | 2) | ("broken", _) => Err(ErrorKind::ConnectionReset.into()),
        _ => Ok(word.len()),
    }
}

/// Every attempt holds an `H`, which decides whether the scenario is `Send`.
async fn scenario<H: Default>() {
    let words = ["slow", "fine", "silent", "flaky", "broken"].map(String::from);
    let mut attempts = [0; 5];
    let results = words
        .iter()
        .map(|word| {
            let mut number = 0;
            move || {
                number += 1;
                attempt(word, number, H::default())
            }
        })
        .settle_bounded(2)
        .retries(2)
        .backoff(Backoff::exponential(TICK).jitter())
        .attempt_timeout(TICK)
        .on_progress(|progress| attempts[progress.index] = progress.attempts)
        .await;

    let results: Vec<_> = results.into_iter().map(|result| result.map_err(|e| e.kind())).collect();
    let (timed_out, reset) = (Err(ErrorKind::TimedOut), Err(ErrorKind::ConnectionReset));
    assert_eq!(results, [Ok(4), Ok(4), timed_out, Ok(5), reset]);
    assert_eq!(attempts, [2, 1, 3, 3, 3]);
}

type Sendable = ();
type Local = Rc<()>;

#[test]
fn on_smol() {
    smol::block_on(scenario::<Local>());
    smol::block_on(smol::spawn(scenario::<Sendable>()));
    let local = smol::LocalExecutor::new();
    smol::block_on(local.run(local.spawn(scenario::<Local>())));
}

#[test]
fn on_async_std() {
    async_std::task::block_on(scenario::<Local>());
    async_std::task::block_on(async_std::task::spawn(scenario::<Sendable>()));
}

#[test]
fn on_tokio() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(scenario::<Local>());
    runtime.block_on(runtime.spawn(scenario::<Sendable>())).unwrap();
    let local = tokio::task::LocalSet::new();
    local.block_on(&runtime, local.spawn_local(scenario::<Local>())).unwrap();
}

#[test]
fn on_the_executor_of_futures() {
    futures::executor::block_on(scenario::<Local>());
    let mut pool = futures::executor::LocalPool::new();
    let sendable = pool.spawner().spawn_with_handle(scenario::<Sendable>()).unwrap();
    let local = pool.spawner().spawn_local_with_handle(scenario::<Local>()).unwrap();
    pool.run_until(futures::future::join(sendable, local));
}

#[test]
fn the_default_timer_takes_the_longest_duration() {
    let tasks = [async { io::Result::Ok(smol::Timer::after(TICK).await) }].into_iter();
    assert!(smol::block_on(tasks.try_all_bounded(1).attempt_timeout(Duration::MAX)).is_ok());
}
