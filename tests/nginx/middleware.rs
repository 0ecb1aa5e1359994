//! `ThrottleMiddleware`, and reqwest-retry on the same server.

use crate::nginx::{FIFTY_A_SECOND, Log, Nginx};
use futures::future::{join_all, try_join_all};
use futures_settle::{Throttle, ThrottleMiddleware};
use reqwest::dns::{Name, Resolve, Resolving};
use reqwest_middleware::{ClientBuilder, ClientWithMiddleware, Middleware};
use reqwest_retry::{RetryTransientMiddleware, policies::ExponentialBackoff};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use tokio::time::{sleep, timeout};

const CALLERS: usize = 200;
const PATIENCE: Duration = Duration::from_secs(60);

fn throttled(limit: usize) -> ThrottleMiddleware {
    ThrottleMiddleware::new(Throttle::with_clock(limit, Instant::now, sleep), PATIENCE)
}

fn client(middleware: impl Middleware) -> ClientWithMiddleware {
    ClientBuilder::new(reqwest::Client::builder().no_proxy().build().unwrap())
        .with(middleware)
        .build()
}

/// Sends all the requests at once to a new nginx, and prints what that took.
async fn crowd(name: &str, directives: &str, middleware: impl Middleware) -> Log {
    let (nginx, client, began) = (Nginx::start(directives), client(middleware), Instant::now());
    let callers = (0..CALLERS).map(|task| {
        let request = client.get(nginx.url(task));
        tokio::spawn(async { anyhow::Ok(request.send().await?.error_for_status()?.bytes().await?) })
    });
    let results = timeout(10 * PATIENCE, try_join_all(callers)).await.expect("it hangs").unwrap();
    let (took, log) = (began.elapsed(), nginx.finish());
    let lost = results.iter().filter(|result| result.is_err()).count();
    println!("{name}: lost {lost} of {CALLERS}, with {} requests, in {took:.1?}", log.requests);
    assert_eq!(log.served + lost, CALLERS);
    log
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
#[ignore = "needs nginx"]
async fn two_hundred_requests_at_once_lose_nothing() {
    let with_a_delay = format!("{FIFTY_A_SECOND} add_header Retry-After 1 always;");
    for (name, directives) in [("a throttle", FIFTY_A_SECOND), ("with Retry-After", &with_a_delay)]
    {
        let log = crowd(name, directives, throttled(64)).await;
        assert!(log.served == CALLERS && (1..2 * CALLERS).contains(&log.refused), "{log:?}");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
#[ignore = "needs nginx"]
async fn reqwest_retry_sends_more_requests() {
    let ours = crowd("a throttle", FIFTY_A_SECOND, throttled(64)).await;
    let backoff = ExponentialBackoff::builder;
    let brisk = backoff().retry_bounds(Duration::from_millis(100), Duration::from_secs(2));
    let policies = [
        ("3 retries, as in its docs", backoff().build_with_max_retries(3)),
        ("10 retries", backoff().build_with_max_retries(10)),
        ("30 retries, from 0.1 s to 2 s apart", brisk.build_with_max_retries(30)),
    ];
    for (name, policy) in policies {
        let peer = RetryTransientMiddleware::new_with_policy(policy);
        let theirs = crowd(&format!("reqwest-retry, {name}"), FIFTY_A_SECOND, peer).await;
        assert!(ours.requests < theirs.requests, "{ours:?} against {theirs:?}");
    }
}

#[tokio::test]
#[ignore = "needs nginx"]
async fn a_throttle_of_four_never_has_more_than_four_bodies_open() {
    // The headers come at once, and the body takes over half a second. A fifth would be refused.
    let (nginx, client) =
        (Nginx::start("limit_conn open 4; limit_rate 40k;"), client(throttled(4)));
    let (open, most) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let download = async |task| {
        let response =
            client.get(nginx.url(task).replace("image.png", "large")).send().await.unwrap();
        most.fetch_max(open.fetch_add(1, Relaxed) + 1, Relaxed);
        assert_eq!(response.bytes().await.unwrap().len(), 65_536);
        open.fetch_sub(1, Relaxed);
    };
    timeout(PATIENCE, join_all((0..16).map(download))).await.expect("it hangs");
    let log = nginx.finish();
    assert_eq!((most.into_inner(), log.served, log.refused), (4, 16, 0));
}

#[tokio::test]
#[ignore = "needs nginx"]
async fn a_post_is_not_repeated_after_a_503() {
    let nginx = Nginx::start("return 503;");
    let response = client(throttled(4)).post(nginx.url(0)).body("row").send().await.unwrap();
    assert_eq!((response.status().as_u16(), nginx.finish().requests), (503, 1));
}

/// Counts lookups, and fails them all.
#[derive(Default)]
struct NoSuchHost(AtomicUsize);

impl Resolve for NoSuchHost {
    fn resolve(&self, _: Name) -> Resolving {
        self.0.fetch_add(1, Relaxed);
        Box::pin(async { Err("no such host".into()) })
    }
}

#[tokio::test]
#[ignore = "needs nginx"]
async fn a_mistyped_host_fails_at_once_and_holds_up_nobody() {
    let (nginx, resolver) = (Nginx::start(""), Arc::<NoSuchHost>::default());
    let http =
        reqwest::Client::builder().no_proxy().dns_resolver(resolver.clone()).build().unwrap();
    let api = Throttle::with_clock(4, Instant::now, sleep);
    let client =
        ClientBuilder::new(http).with(ThrottleMiddleware::new(api.clone(), PATIENCE)).build();
    for lookups in 1..=20 {
        assert!(client.get("http://mistyped.invalid").send().await.unwrap_err().is_connect());
        assert_eq!(resolver.0.load(Relaxed), lookups);
    }
    let without_waiting =
        client.get(nginx.url(0)).with_extension(api.with_max_wait(Duration::ZERO));
    assert_eq!(without_waiting.send().await.unwrap().status(), 200);
}
