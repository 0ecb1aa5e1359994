//! How requests are sent.

use crate::{args::Args, error::LoadError, list::Link};
use hyper_util::client::proxy::matcher::Matcher;
use reqwest::redirect::{Action, Attempt, Policy};
use reqwest::{Response, Url};
use std::collections::HashSet;
use std::time::Duration;

pub struct Client {
    plain: reqwest::Client,
    /// For URLs that have a login.
    guarded: reqwest::Client,
    /// The rules that reqwest follows. Its errors don't tell that a proxy was used.
    proxies: Matcher,
}

impl Client {
    pub fn new(links: &[Link], args: &Args) -> reqwest::Result<Self> {
        // reqwest limits idle connections only for each host, so the hosts share half of the files.
        let max_idle = rlimit::increase_nofile_limit(1 << 16).unwrap_or(256) as usize / 2;
        let hosts = links.iter().map(Link::host).collect::<HashSet<_>>().len().max(1);
        let client = |redirects| {
            let builder = reqwest::Client::builder()
                // Some image hosts refuse a client that has no name.
                .user_agent(concat!("load_images/", env!("CARGO_PKG_VERSION")))
                .redirect(redirects)
                .referer(false)
                .pool_idle_timeout(Duration::from_secs(2))
                .pool_max_idle_per_host(args.limit_per_host().min(max_idle / hosts));
            // No proxy can reach the built-in server, which also needs no root certificates.
            if args.is_demo() { builder.no_proxy().tls_certs_only([]) } else { builder }.build()
        };
        let (plain, guarded) = (client(Policy::default())?, client(Policy::custom(guard_login))?);
        Ok(Self { plain, guarded, proxies: Matcher::from_system() })
    }

    pub async fn get(&self, url: &Url) -> Result<Response, LoadError> {
        let client = if url.authority().contains('@') { &self.guarded } else { &self.plain };
        client.get(url.clone()).send().await.map_err(|error| match error.is_connect() {
            true => LoadError::Connect { error, route: self.route(url).unwrap_or_default() },
            false => LoadError::Request(error),
        })
    }

    /// Names the proxy without its login.
    fn route(&self, url: &Url) -> Option<String> {
        let proxy = self.proxies.intercept(&url.as_str().parse().ok()?)?;
        Some(format!(" through the proxy {}", proxy.uri().authority()?))
    }
}

/// reqwest leaves out the login when a redirect leads to another site, but sends it again when that
/// site redirects within itself.
fn guard_login(redirect: Attempt) -> Action {
    let site = redirect.url().origin();
    match redirect.previous() {
        [first, .., last] if first.origin() != site && last.origin() == site => {
            redirect.error("a redirect would give the URL's login to another site")
        }
        _ => Policy::default().redirect(redirect),
    }
}
