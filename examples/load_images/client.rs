//! How requests are sent.

use crate::error::LoadError;
use crate::link::Link;
use hyper_util::client::proxy::matcher::Matcher;
use reqwest::redirect::Policy;
use reqwest::{ClientBuilder, Response, Url};
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};
use url::Origin;

/// What to ask the system for. A process may start with 256, and may be held to that.
const MAX_OPEN_FILES: u64 = 1 << 16;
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
    /// No proxy can reach the built-in server, which also needs no root certificates.
    pub fn new(links: &[Link], limit_per_host: usize, is_demo: bool) -> reqwest::Result<Self> {
        let builder = || if is_demo { builder().no_proxy().tls_certs_only([]) } else { builder() };
        // reqwest limits idle connections only for each host, so the hosts share a quarter of the
        // files. Redirects may add a few hosts.
        let max_idle = rlimit::increase_nofile_limit(MAX_OPEN_FILES).unwrap_or(256) as usize / 4;
        let hosts = links.iter().map(Link::host).collect::<HashSet<_>>().len() + 3;
        let idle_per_host = (max_idle / hosts).clamp(1, limit_per_host);
        Ok(Self {
            pooled: builder().pool_max_idle_per_host(idle_per_host).build()?,
            unpooled: builder().pool_max_idle_per_host(0).build()?,
            last_pooled: RefCell::default(),
            max_pooled_hosts: max_idle / idle_per_host,
            proxies: if is_demo { Matcher::builder().build() } else { Matcher::from_system() },
        })
    }

    pub async fn get(&self, url: &Url) -> Result<Response, LoadError> {
        let client = if self.pools(url.origin()) { &self.pooled } else { &self.unpooled };
        let response = client.get(url.clone()).send().await;
        response.map_err(|error| LoadError::from_request(error, self.proxy(url)))
    }

    fn pools(&self, origin: Origin) -> bool {
        let mut last_pooled = self.last_pooled.borrow_mut();
        if last_pooled.len() >= self.max_pooled_hosts {
            // reqwest looks for expired connections once in each `MAX_IDLE`.
            last_pooled.retain(|_, last| last.elapsed() < 2 * MAX_IDLE);
        }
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
