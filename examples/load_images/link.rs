//! One thing to load.

use crate::error::LoadError;
use reqwest::Url;

pub struct Link {
    /// Its place among all links, from 0.
    pub index: usize,
    /// As the user wrote it.
    pub text: String,
    /// Or why `text` is none, which fails this link alone.
    pub url: Result<Url, String>,
}

impl Link {
    pub fn new(index: usize, text: String) -> Self {
        let url = Url::parse(&text).map_err(|error| error.to_string());
        Self { index, text, url }
    }

    pub fn numbered(texts: &[String]) -> Vec<Self> {
        texts.iter().cloned().enumerate().map(|(index, text)| Self::new(index, text)).collect()
    }

    pub fn url(&self) -> Result<&Url, LoadError> {
        self.url.as_ref().map_err(|cause| LoadError::BadUrl(cause.clone()))
    }

    /// With the port, since one machine may run several servers. `Url` drops a default port, so
    /// `http` and `https` share a host.
    pub fn host(&self) -> Option<&str> {
        let url = self.url.as_ref().ok().filter(|url| url.has_host())?;
        url.authority().rsplit('@').next()
    }

    /// Links with equal keys share their limits. One with no host sends nothing, so it shares none.
    pub fn key(&self) -> Result<&str, usize> {
        self.host().ok_or(self.index)
    }
}
