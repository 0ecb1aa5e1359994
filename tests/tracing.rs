//! Spans and events, as a real subscriber prints them.
//!
//! This is a binary of its own, since `tracing` may disable a span for all threads if it first meets
//! it on one that has no subscriber.

use futures_settle::{Backoff, IteratorExt, TaskError, Throttle, single};
use std::future::{pending, ready};
use std::io::{self, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::time::sleep;
use tracing::instrument::WithSubscriber;
use tracing::{Instrument, Level, info, info_span};
use tracing_subscriber::fmt::format::FmtSpan;

type Outcome = Result<(), TaskError<u16>>;

const BUSY: Outcome = Err(TaskError::Failed(429));
const SECOND: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
struct Page(Arc<Mutex<Vec<u8>>>);

impl Write for Page {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The lines printed while `future` runs in a span named `caller`, each without that name.
async fn printed(span_events: FmtSpan, future: impl Future) -> Vec<String> {
    let page = Page::default();
    let subscriber = tracing_subscriber::fmt()
        .with_writer(Mutex::new(page.clone()))
        .with_max_level(Level::DEBUG)
        .with_span_events(span_events)
        .with_ansi(false)
        .with_level(false)
        .with_target(false)
        .without_time();
    let in_span = async { future.instrument(info_span!("caller")).await };
    in_span.with_subscriber(subscriber.finish()).await;

    let text = String::from_utf8(page.0.lock().unwrap().clone()).unwrap();
    let nested = |line: &str| line.strip_prefix("caller:").expect(line).trim().to_owned();
    text.lines().map(nested).collect()
}

#[tokio::test(start_paused = true)]
async fn attempts_that_take_turns_each_keep_their_own_span_under_the_callers() {
    let tasks = [2, 1].into_iter().map_task(|seconds| {
        info!("made");
        async move {
            sleep(seconds * SECOND).await;
            info!("woke");
        }
    });
    let batch = tasks.join_bounded(2).on_progress(|_| info!("settled"));
    assert_eq!(
        printed(FmtSpan::NONE, batch).await,
        [
            "attempt{index=0 attempt=1}: made",
            "attempt{index=1 attempt=1}: made",
            "attempt{index=1 attempt=1}: woke",
            "settled",
            "attempt{index=0 attempt=1}: woke",
            "settled",
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_batch_inside_a_task_nests_under_that_attempt() {
    let tasks = (0..2).map_task(|_| {
        single(async {
            info!("inner");
            BUSY
        })
    });
    assert_eq!(
        printed(FmtSpan::NONE, tasks.settle_bounded(1).priority_by(|index| index)).await,
        [
            "attempt{index=1 attempt=1}:attempt{index=0 attempt=1}: inner",
            "attempt{index=0 attempt=1}:attempt{index=0 attempt=1}: inner",
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn timeouts_and_retries_are_events_and_each_attempt_closes_its_span() {
    let call = single(pending::<Outcome>).retries(1).backoff(Backoff::constant(SECOND));
    assert_eq!(
        printed(FmtSpan::CLOSE, call.attempt_timeout(SECOND).timer(sleep)).await,
        [
            "attempt{index=0 attempt=1}: timed out index=0 attempt=1",
            "attempt{index=0 attempt=1}: retrying index=0 attempt=1 delay=1s",
            "attempt{index=0 attempt=1}: close",
            "attempt{index=0 attempt=2}: timed out index=0 attempt=2",
            "attempt{index=0 attempt=2}: close",
            "close",
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_task_that_times_out_in_backoff_is_an_event_outside_any_attempt() {
    let call = single(|| ready(BUSY)).retries(1).backoff(Backoff::constant(9 * SECOND));
    let lines = printed(FmtSpan::NONE, call.task_timeout(SECOND).timer(sleep)).await;
    assert_eq!(lines[1..], ["timed out index=0 attempt=1"]);
}

#[tokio::test(start_paused = true)]
async fn a_cancel_closes_the_spans_and_is_no_timeout() {
    let call = single(pending::<Outcome>()).cancel_on(sleep(SECOND));
    assert_eq!(printed(FmtSpan::CLOSE, call).await, ["attempt{index=0 attempt=1}: close", "close"]);
}

#[tokio::test(start_paused = true)]
async fn a_change_of_pace_is_an_event() {
    let server = tokio::sync::Semaphore::new(2);
    let call = |_| async {
        let Ok(_permit) = server.try_acquire() else { return BUSY };
        sleep(SECOND).await;
        Ok(())
    };
    let batch = || (0..50).map_task(call).settle_bounded(16).retries(9);
    let changes = |lines: Vec<String>, field: &str| {
        lines.iter().filter(|line| line.starts_with("pace changed") && line.contains(field)).count()
    };

    let waits_out = batch().wait_out(|_| true, 60 * SECOND).timer(sleep);
    assert_ne!(changes(printed(FmtSpan::NONE, waits_out).await, "gap="), 0);
    assert_ne!(changes(printed(FmtSpan::NONE, batch().adaptive(|_| true)).await, "at_once="), 0);
    assert_eq!(changes(printed(FmtSpan::NONE, batch()).await, ""), 0);
}

#[tokio::test(start_paused = true)]
async fn a_throttles_hold_and_its_end_are_events() {
    let api = Throttle::with_clock(4, tokio::time::Instant::now, sleep);
    // One task's refusals open the circuit only with a delay.
    let mut replies = std::iter::repeat_n(BUSY, 2);
    let calls = async {
        api.hold_for(SECOND);
        let call = single(|| ready(replies.next().unwrap_or(Ok(())))).retries(0);
        let call = call.retry_after(|_| Some(SECOND));
        call.wait_out(|_| true, 60 * SECOND).through(&api).timer(sleep).await.unwrap();
    };
    let lines = printed(FmtSpan::NONE, calls).await;
    let holds = lines.iter().filter_map(|line| Some(line.split_once("throttle")?.1));
    assert_eq!(Vec::from_iter(holds), [" holds", "'s hold ended"].repeat(2));
}
