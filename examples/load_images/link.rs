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

    pub fn numbered(texts: Vec<String>) -> Vec<Self> {
        texts.into_iter().enumerate().map(|(index, text)| Self::new(index, text)).collect()
    }

    pub fn url(&self) -> Result<&Url, LoadError> {
        self.url.as_ref().map_err(|cause| LoadError::BadUrl(cause.clone()))
    }
}
