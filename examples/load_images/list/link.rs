//! One thing to load, and what the text of a URL looks like.

use url::{Position, Url};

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
        Self { index, url: parse(&text), text }
    }

    /// For a row of a table that has nothing in the column.
    pub fn missing(index: usize, line: u64) -> Self {
        Self { index, text: format!("(line {line})"), url: Err("the cell is empty".to_owned()) }
    }

    pub fn numbered(texts: &[String]) -> Vec<Self> {
        texts.iter().cloned().enumerate().map(|(index, text)| Self::new(index, text)).collect()
    }

    /// With the port, since one machine may run several servers. `Url` drops a default port, so
    /// `http` and `https` share a host.
    pub fn host(&self) -> Option<&str> {
        Some(&self.url.as_ref().ok()?[Position::BeforeHost..Position::AfterPort])
    }
}

pub fn is_url(text: &str) -> bool {
    let start = trim(text).trim_start_matches(['"', '\'']).split_once("://").unwrap_or_default().0;
    start.eq_ignore_ascii_case("http") || start.eq_ignore_ascii_case("https")
}

/// Takes off the spaces and quotes around a URL.
pub fn unquote(text: &str) -> String {
    let text = trim(text);
    for quote in ["\"", "'"] {
        if let Some(inside) = text.strip_prefix(quote).and_then(|rest| rest.strip_suffix(quote)) {
            // Between quotes, a quote is written twice.
            return trim(inside).replace(&quote.repeat(2), quote);
        }
    }
    text.to_owned()
}

/// Lists that were joined have a byte order mark in the middle.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

/// `Url` alone would drop or escape what it can't use, and so ask for something else.
fn parse(text: &str) -> Result<Url, String> {
    // After `=` or `/`, a second URL is part of the first, as for a service that scales images.
    let words = text.split(|c: char| c.is_whitespace() || ",;|".contains(c));
    let flaw = if words.filter(|word| is_url(word)).count() > 1 {
        "more than one URL"
    } else if !text.contains("://") {
        "it has no scheme, so start it with https:// or http://"
    } else if !is_url(text) {
        "its scheme is not https:// or http://"
    } else if text.contains(char::REPLACEMENT_CHARACTER) {
        "unknown encoding, so save the list as UTF-8"
    } else if text.contains(['\t', '\r', '\n']) {
        "it has a tab or a line break"
    } else {
        return Url::parse(text).map_err(|error| error.to_string());
    };
    Err(flaw.to_owned())
}
