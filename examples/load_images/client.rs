//! How requests are sent.

use reqwest::redirect::{Action, Attempt, Policy};
use reqwest::{ClientBuilder, RequestBuilder, Url};
use std::time::Duration;

/// Each host of a long list leaves an open connection behind, and a process may have only so many.
const MAX_IDLE: Duration = Duration::from_secs(2);

pub struct Client {
    anonymous: reqwest::Client,
    /// For URLs that hold a user name or a password.
    with_login: reqwest::Client,
}

impl Client {
    pub fn new() -> reqwest::Result<Self> {
        Self::build(builder)
    }

    /// For the built-in server, which no proxy can reach and which needs no root certificates.
    pub fn for_loopback() -> reqwest::Result<Self> {
        Self::build(|| builder().no_proxy().tls_certs_only([]))
    }

    fn build(builder: fn() -> ClientBuilder) -> reqwest::Result<Self> {
        let with_login = builder().redirect(Policy::custom(keep_login_at_home)).build()?;
        Ok(Self { anonymous: builder().build()?, with_login })
    }

    pub fn get(&self, url: &Url) -> RequestBuilder {
        let has_login = !url.username().is_empty() || url.password().is_some();
        if has_login { &self.with_login } else { &self.anonymous }.get(url.clone())
    }
}

fn builder() -> ClientBuilder {
    reqwest::Client::builder()
        // Some image hosts refuse a client that has no name.
        .user_agent(concat!("load_images/", env!("CARGO_PKG_VERSION")))
        // It would tell the target of a redirect the first URL's query, which may be a token.
        .referer(false)
        .pool_idle_timeout(MAX_IDLE)
}

/// reqwest drops the login on a redirect to another origin, but sends it again on one within that.
fn keep_login_at_home(attempt: Attempt) -> Action {
    let is_same_origin = |url: &Url| url.origin() == attempt.url().origin();
    match attempt.previous() {
        [first, .., last] if is_same_origin(last) && !is_same_origin(first) => {
            attempt.error("a redirect would give the URL's login to another site")
        }
        _ => Policy::default().redirect(attempt),
    }
}
