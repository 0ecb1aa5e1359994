//! A client with the middleware, which counts the attempts that pass it.

use futures_settle::{Interrupted, Throttle, ThrottleMiddleware};
use http::Extensions;
use reqwest::{Request, Response};
use reqwest_middleware::{ClientBuilder, ClientWithMiddleware, Error, Middleware, Next, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use tokio::time::{sleep, timeout};

pub const PATIENCE: Duration = Duration::from_secs(600);

pub struct Client {
    pub http: ClientWithMiddleware,
    /// The same client without any middleware.
    pub plain: reqwest::Client,
    pub throttle: Throttle,
    attempts: Arc<Attempts>,
}

impl Client {
    pub fn new() -> Self {
        Self::with(reqwest::Client::builder(), |api| ThrottleMiddleware::new(api, PATIENCE))
    }

    pub fn with(
        http: reqwest::ClientBuilder,
        middleware: impl FnOnce(Throttle) -> ThrottleMiddleware,
    ) -> Self {
        let throttle = Throttle::with_clock(4, Instant::now, sleep);
        let attempts = Arc::<Attempts>::default();
        let plain = http.no_proxy().tls_certs_only([]).build().unwrap();
        let http = ClientBuilder::new(plain.clone());
        let http = http.with(middleware(throttle.clone())).with_arc(attempts.clone()).build();
        Self { http, plain, throttle, attempts }
    }

    /// How many attempts have ended.
    pub fn attempts(&self) -> usize {
        self.attempts.0.load(Relaxed)
    }

    pub fn running(&self) -> usize {
        self.throttle.status().running
    }

    pub fn saw_a_refusal(&self) -> bool {
        self.throttle.status().refused_for.is_some()
    }
}

#[derive(Default)]
struct Attempts(AtomicUsize);

#[async_trait::async_trait]
impl Middleware for Attempts {
    async fn handle(&self, it: Request, more: &mut Extensions, next: Next<'_>) -> Result<Response> {
        let outcome = next.run(it, more).await;
        self.0.fetch_add(1, Relaxed);
        outcome
    }
}

pub fn is_unavailable(error: &Error) -> bool {
    matches!(error, Error::Middleware(it) if it.downcast_ref() == Some(&Interrupted::Unavailable))
}

/// Turns a hang into a failure.
pub async fn ends<T>(future: impl Future<Output = T>) -> T {
    timeout(Duration::from_secs(20), future).await.expect("it hangs")
}

pub async fn until(condition: impl Fn() -> bool) {
    ends(async {
        while !condition() {
            sleep(Duration::from_millis(1)).await;
        }
    })
    .await;
}
