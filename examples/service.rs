//! A service's request handlers and its background import share one `Throttle`, through the
//! middleware of their reqwest client.
//!
//! The server, on loopback, allows 100 requests a second and goes down for three seconds. The client
//! is told neither. Run it with `cargo run --example service --features reqwest-middleware`.

use axum::http::{StatusCode, header::RETRY_AFTER};
use futures::future::try_join_all;
use futures_settle::{IteratorExt, Throttle, ThrottleMiddleware};
use governor::{Quota, RateLimiter};
use reqwest_middleware::{ClientBuilder, ClientWithMiddleware, Error, RequestBuilder};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tokio::time::{error::Elapsed, sleep, timeout};

/// How long the server may refuse before the import gives up.
const PATIENCE: Duration = Duration::from_secs(600);
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a handler waits for each permit, and how long it may take in all.
const MAX_WAIT: Duration = Duration::from_millis(300);
const DEADLINE: Duration = Duration::from_secs(1);

const OUTAGE: Range<Duration> = Duration::from_secs(2)..Duration::from_secs(5);
const ROWS: usize = 400;
const HANDLERS: u32 = 180;
const HANDLERS_APART: Duration = Duration::from_millis(50);

/// What a handler got, unless its deadline came first.
type Handled = Result<Result<String, Error>, Elapsed>;

/// The service's client. Its clones share the throttle.
#[derive(Clone)]
struct Api {
    http: ClientWithMiddleware,
    url: String,
    throttle: Throttle,
}

impl Api {
    fn new(url: String) -> reqwest::Result<Self> {
        let http = reqwest::Client::builder().no_proxy().timeout(ATTEMPT_TIMEOUT).build()?;
        let throttle = Throttle::new(32);
        let middleware = ThrottleMiddleware::new(throttle.clone(), PATIENCE);
        Ok(Self { http: ClientBuilder::new(http).with(middleware).build(), url, throttle })
    }

    /// Somebody is waiting, so this goes first, and soon gives up.
    async fn look_up_user(&self) -> Handled {
        let urgent = self.throttle.with_priority(1).with_max_wait(MAX_WAIT);
        let request = self.http.get(format!("{}/user", self.url)).with_extension(urgent);
        timeout(DEADLINE, read(request)).await
    }

    /// This takes what the handlers leave, and waits an outage out. Gives the rows that arrived.
    async fn import(&self) -> usize {
        let fetch = |row| read(self.http.get(format!("{}/rows/{row}", self.url)));
        (0..ROWS).map_task(fetch).settle_bounded(16).await.iter().flatten().count()
    }
}

async fn read(request: RequestBuilder) -> Result<String, Error> {
    Ok(request.send().await?.error_for_status()?.text().await?)
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let began = Instant::now();
    let (url, replies) = start_server(began).await?;
    let api = Api::new(url)?;

    let handlers = try_join_all((0..HANDLERS).map(|number| {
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

    print_handlers(&handled?);
    println!("\nThe import saved {imported} of {ROWS} rows in {import_took:.1?}.");
    println!("\nThe server replied:");
    for (status, count) in &*replies.lock().unwrap() {
        println!("{count:6} times {status}");
    }
    anyhow::ensure!(imported == ROWS, "the import lost rows");
    Ok(())
}

fn print_handlers(handled: &[(Handled, Duration)]) {
    println!("\nThe handlers saw:\nsecond  answered  refused  never sent  too late  slowest");
    let per_second = Duration::from_secs(1).div_duration_f64(HANDLERS_APART).round() as usize;
    for (second, handled) in handled.chunks(per_second).enumerate() {
        let (mut answered, mut refused, mut never_sent, mut late) = (0, 0, 0, 0);
        for (result, _) in handled {
            match result {
                Ok(Ok(_)) => answered += 1,
                Ok(Err(Error::Reqwest(_))) => refused += 1,
                Ok(Err(Error::Middleware(_))) => never_sent += 1,
                Err(_) => late += 1,
            }
        }
        let slowest = handled.iter().map(|(_, took)| took.as_millis()).max().unwrap_or(0);
        println!(
            "{second:6}  {answered:8}  {refused:7}  {never_sent:10}  {late:8}  {slowest:4} ms"
        );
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
        let is_down = status == StatusCode::SERVICE_UNAVAILABLE;
        (status, is_down.then_some([(RETRY_AFTER, "1")]), "{}")
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(serve)).into_future());
    Ok((url, replies))
}
