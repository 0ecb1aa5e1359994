//! A service's request handlers and its background import share one `Throttle`.
//!
//! The server, on loopback, allows 100 requests a second and goes down for three seconds. The client
//! is told neither. Run it with `cargo run --example service`.

use axum::http::StatusCode;
use futures::future::join_all;
use futures_settle::{Backoff, Interrupted, IteratorExt, RetryPolicy, TaskError, Throttle, single};
use governor::{Quota, RateLimiter};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tokio::time::sleep;

const OUTAGE: Range<Duration> = Duration::from_secs(2)..Duration::from_secs(5);
const ROWS: usize = 400;
const HANDLERS: u32 = 180;
const HANDLERS_APART: Duration = Duration::from_millis(50);

type Error = TaskError<reqwest::Error>;

fn is_busy(error: &Error) -> bool {
    let TaskError::Failed(error) = error else { return false };
    error.is_connect() || error.status().is_some_and(|status| matches!(status.as_u16(), 429 | 503))
}

/// The service's client. Its clones share the throttle.
#[derive(Clone)]
struct Api {
    http: reqwest::Client,
    url: String,
    policy: RetryPolicy<Error>,
    throttle: Throttle,
}

impl Api {
    async fn send(&self, path: &str) -> Result<(), Error> {
        let reply = self.http.get(format!("{}/{path}", self.url)).send().await;
        reply.and_then(|reply| reply.error_for_status()).map(drop).map_err(TaskError::Failed)
    }

    /// Somebody is waiting, so this goes first, and soon gives up.
    async fn look_up_user(&self) -> Result<(), Error> {
        single(|| self.send("user"))
            .retry_with(&self.policy)
            .wait_out(is_busy, Duration::from_millis(500))
            .through(&self.throttle.with_priority(1))
            .await
    }

    /// This takes what the handlers leave, and waits an outage out. Gives the rows that arrived.
    async fn import(&self) -> usize {
        let results = (0..ROWS)
            .map_task(async |row| self.send(&format!("rows/{row}")).await)
            .settle_bounded(16)
            .retry_with(&self.policy)
            .wait_out(is_busy, Duration::from_secs(600))
            .through(&self.throttle)
            .await;
        results.iter().flatten().count()
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let http = reqwest::Client::builder().no_proxy().build()?;
    let began = Instant::now();
    let (url, replies) = start_server(began).await?;
    let policy = RetryPolicy::new(2).backoff(Backoff::exponential(Duration::from_millis(50)));
    let api = Api { http, url, policy, throttle: Throttle::new(32) };

    let handlers = join_all((0..HANDLERS).map(|number| {
        let api = api.clone();
        tokio::spawn(async move {
            sleep(HANDLERS_APART * number).await;
            let asked = Instant::now();
            (api.look_up_user().await, asked.elapsed())
        })
    }));
    let import = async { (api.import().await, began.elapsed()) };
    println!("The server will be down from {:?} to {:?}.", OUTAGE.start, OUTAGE.end);
    let (handled, (imported, import_took)) = tokio::join!(handlers, import);

    print_handlers(&handled.into_iter().collect::<Result<Vec<_>, _>>()?);
    println!("\nThe import saved {imported} of {ROWS} rows in {import_took:.1?}.");
    println!("\nThe server replied:");
    for (status, count) in &*replies.lock().unwrap() {
        println!("{count:6} times {status}");
    }
    anyhow::ensure!(imported == ROWS, "the import lost rows");
    Ok(())
}

fn print_handlers(handled: &[(Result<(), Error>, Duration)]) {
    println!("\nThe handlers saw:\nsecond  answered  refused  never sent  slowest");
    let per_second = Duration::from_secs(1).div_duration_f64(HANDLERS_APART).round() as usize;
    for (second, handled) in handled.chunks(per_second).enumerate() {
        let (mut answered, mut refused, mut never_sent) = (0, 0, 0);
        for (result, _) in handled {
            match result {
                Ok(()) => answered += 1,
                Err(TaskError::Interrupted(Interrupted::Unavailable)) => never_sent += 1,
                Err(_) => refused += 1,
            }
        }
        let slowest = handled.iter().map(|(_, took)| took.as_millis()).max().unwrap_or(0);
        println!("{second:6}  {answered:8}  {refused:7}  {never_sent:10}  {slowest:4} ms");
    }
}

type Replies = Arc<Mutex<BTreeMap<StatusCode, usize>>>;

/// Serves until the process ends. Gives its URL, and the count of each kind of reply.
async fn start_server(began: Instant) -> anyhow::Result<(String, Replies)> {
    let quota = Quota::per_second(100.try_into()?).allow_burst(10.try_into()?);
    let (limiter, replies) = (RateLimiter::direct(quota), Replies::default());
    let state = Arc::new((limiter, replies.clone()));
    let serve = move || async move {
        let (limiter, replies) = &*state;
        let status = if OUTAGE.contains(&began.elapsed()) {
            StatusCode::SERVICE_UNAVAILABLE
        } else if limiter.check().is_err() {
            StatusCode::TOO_MANY_REQUESTS
        } else {
            sleep(Duration::from_millis(20)).await;
            StatusCode::OK
        };
        *replies.lock().unwrap().entry(status).or_default() += 1;
        status
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(serve)).into_future());
    Ok((url, replies))
}
