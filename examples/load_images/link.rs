//! One thing to load.

use crate::error::LoadError;
use std::cell::Cell;
use url::{ParseError, Url};

pub struct Link {
    /// Its place among all links, from 0.
    pub index: usize,
    /// As the user wrote it.
    pub text: String,
    /// Or why `text` is none, which fails this link alone.
    pub url: Result<Url, String>,
    /// Whether a request was made for it.
    pub is_tried: Cell<bool>,
}

impl Link {
    pub fn new(index: usize, text: String) -> Self {
        Self { index, url: parse(&text), text, is_tried: Cell::new(false) }
    }

    pub fn numbered(texts: &[String]) -> Vec<Self> {
        texts.iter().cloned().enumerate().map(|(index, text)| Self::new(index, text)).collect()
    }

    pub fn url(&self) -> Result<&Url, LoadError> {
        self.url.as_ref().map_err(|cause| LoadError::BadUrl(cause.clone()))
    }

    pub fn host(&self) -> Option<&str> {
        host(self.url.as_ref().ok()?)
    }
}

/// With the port, since one machine may run several servers. `Url` drops a default port, so `http`
/// and `https` share a host.
pub fn host(url: &Url) -> Option<&str> {
    url.authority().rsplit('@').next().filter(|_| url.has_host())
}

fn parse(text: &str) -> Result<Url, String> {
    let parsed = Url::parse(text);
    let lacks_scheme = match &parsed {
        Err(error) => *error == ParseError::RelativeUrlWithoutBase && text.contains(['.', '/']),
        // In `localhost:8080/cat.png`, the host passes for a scheme.
        Ok(url) => url.cannot_be_a_base() && url.path().starts_with(|c: char| c.is_ascii_digit()),
    };
    if lacks_scheme {
        return Err("it has no scheme, so start it with https:// or http://".to_owned());
    }
    parsed.map_err(|error| error.to_string())
}
