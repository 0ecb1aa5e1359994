//! How requests are sent.

use crate::error::LoadError;
use hyper_util::client::proxy::matcher::Matcher;
use reqwest::redirect::Policy;
use reqwest::{ClientBuilder, Response, Url};
use std::cell::RefCell;
use std::collections::HashMap;
use std::time::{Duration, Instant};
use url::Origin;

/// For all hosts together. A process may have as few as 256 open files, and reqwest has a limit
/// only for each host.
const MAX_IDLE_CONNECTIONS: usize = 64;
const MAX_IDLE: Duration = Duration::from_secs(2);

pub struct Client {
    /// Keeps connections open, for the hosts in `last_pooled`.
    pooled: reqwest::Client,
    unpooled: reqwest::Client,
    last_pooled: RefCell<HashMap<Origin, Instant>>,
    max_pooled_hosts: usize,
    /// The rules that reqwest follows. Its errors don't tell that a proxy was used.
    proxies: Matcher,
}

impl Client {
    pub fn new(limit_per_host: usize) -> reqwest::Result<Self> {
        Self::build(limit_per_host, builder, Matcher::from_system())
    }

    /// For the built-in server, which no proxy can reach and which needs no root certificates.
    pub fn for_loopback(limit: usize) -> reqwest::Result<Self> {
        Self::build(limit, || builder().no_proxy().tls_certs_only([]), Matcher::builder().build())
    }

    fn build(
        limit: usize,
        builder: fn() -> ClientBuilder,
        proxies: Matcher,
    ) -> reqwest::Result<Self> {
        let idle_per_host = limit.min(MAX_IDLE_CONNECTIONS / 4);
        Ok(Self {
            pooled: builder().pool_max_idle_per_host(idle_per_host).build()?,
            unpooled: builder().pool_max_idle_per_host(0).build()?,
            last_pooled: RefCell::default(),
            max_pooled_hosts: MAX_IDLE_CONNECTIONS / idle_per_host,
            proxies,
        })
    }

    pub async fn get(&self, url: &Url) -> Result<Response, LoadError> {
        let client = if self.pools(url.origin()) { &self.pooled } else { &self.unpooled };
        let response = client.get(url.clone()).send().await;
        response.map_err(|error| LoadError::from_request(error, self.proxy(url)))
    }

    fn pools(&self, origin: Origin) -> bool {
        let mut last_pooled = self.last_pooled.borrow_mut();
        // reqwest looks for expired connections once in each `MAX_IDLE`.
        last_pooled.retain(|_, last| last.elapsed() < 2 * MAX_IDLE);
        let pools = last_pooled.len() < self.max_pooled_hosts || last_pooled.contains_key(&origin);
        if pools {
            last_pooled.insert(origin, Instant::now());
        }
        pools
    }

    /// Its name and port, without its login.
    fn proxy(&self, url: &Url) -> Option<String> {
        let proxy = self.proxies.intercept(&url.as_str().parse().ok()?)?;
        proxy.uri().authority().map(ToString::to_string)
    }
}

fn builder() -> ClientBuilder {
    reqwest::Client::builder()
        // Some image hosts refuse a client that has no name.
        .user_agent(concat!("load_images/", env!("CARGO_PKG_VERSION")))
        // The loader follows them itself, so that each request can wait for its own host.
        .redirect(Policy::none())
        .pool_idle_timeout(MAX_IDLE)
}
