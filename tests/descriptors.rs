//! The default timer works though the tasks have used up the process's file descriptors.
//!
//! Its reactor needs some, and starts once in a process, so each case runs in a child.
#![cfg(all(unix, feature = "async-io"))]

use futures::StreamExt;
use futures::executor::block_on;
use futures_settle::{Backoff, Interrupted, IteratorExt, Rate, RetryPolicy, TaskStreamExt, single};
use std::cell::RefCell;
use std::fs::File;
use std::process::Command;
use std::time::Duration;

const IN_CHILD: &str = "FUTURES_SETTLE_FEW_DESCRIPTORS";
const MOMENT: Duration = Duration::from_millis(1);

/// Runs the test `name` again, alone and with few descriptors. There it runs `case`.
fn in_child(name: &str, case: impl FnOnce(&Hoard)) {
    if std::env::var_os(IN_CHILD).is_some() {
        return case(&Hoard::default());
    }
    let child = Command::new("sh")
        .args(["-c", r#"ulimit -n 64 && exec "$0" --exact "$1""#])
        .arg(std::env::current_exe().unwrap())
        .arg(name)
        .env(IN_CHILD, "1")
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&child.stdout);
    assert!(child.status.success() && report.contains("1 passed"), "{report}");
}

#[derive(Default)]
struct Hoard(RefCell<Vec<File>>);

impl Hoard {
    /// The first call opens files until that fails, and keeps them. Later ones succeed.
    async fn fails_once(&self) -> Result<(), Interrupted> {
        let mut files = self.0.borrow_mut();
        if !files.is_empty() {
            return Ok(());
        }
        files.extend(std::iter::from_fn(|| File::open("/dev/null").ok()));
        Err(Interrupted::Cancelled)
    }
}

#[test]
fn a_backoff() {
    in_child("a_backoff", |hoard| {
        let batch = [|| hoard.fails_once()].into_iter().settle_bounded(1).retries(1);
        assert_eq!(block_on(batch.backoff(Backoff::constant(MOMENT))), [Ok(())]);
    });
}

#[test]
fn a_delay_that_the_error_asks_for() {
    in_child("a_delay_that_the_error_asks_for", |hoard| {
        let batch = futures::stream::iter([|| hoard.fails_once()]).try_all_bounded(1).retries(1);
        assert_eq!(block_on(batch.retry_after(|_| Some(MOMENT))), Ok(vec![()]));
    });
}

#[test]
fn a_timeout_in_a_stream() {
    in_child("a_timeout_in_a_stream", |hoard| {
        let hangs = async {
            hoard.fails_once().await.unwrap_err();
            std::future::pending::<Result<(), Interrupted>>().await
        };
        let mut results =
            [hangs].into_iter().settle_bounded(1).attempt_timeout(MOMENT).into_stream();
        assert_eq!(block_on(results.next()).unwrap().result, Err(Interrupted::TimedOut));
    });
}

#[test]
fn a_single_call_with_a_policy() {
    in_child("a_single_call_with_a_policy", |hoard| {
        let policy = RetryPolicy::new(1).backoff(Backoff::constant(MOMENT));
        assert_eq!(block_on(single(|| hoard.fails_once()).retry_with(&policy)), Ok(()));
    });
}

#[test]
fn a_rate() {
    in_child("a_rate", |hoard| {
        let batch = (0..2).map(|_| hoard.fails_once()).join_bounded(1);
        assert_eq!(block_on(batch.rate_limit(Rate::new(1, MOMENT)))[1], Ok(()));
    });
}
