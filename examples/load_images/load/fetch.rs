//! One HTTP request, and what its reply holds.

use super::client::Client;
use super::decode::{Image, decode};
use crate::error::{LoadError, root};
use reqwest::{Url, header::HeaderMap};
use std::time::{Duration, SystemTime};
use url::Position::{AfterPort, BeforeHost};

pub const MAX_BODY_MIB: usize = 32;
const MAX_BODY_BYTES: usize = MAX_BODY_MIB << 20;

pub struct Body {
    bytes: Vec<u8>,
    /// It had no length that we know of, so HTTP can't tell whether it is whole.
    may_be_cut_off: bool,
    /// What its headers call it.
    label: String,
}

impl Body {
    /// Hands the bytes back.
    pub fn decode(self) -> Result<(Image, Vec<u8>), LoadError> {
        // It takes up to twelve bytes to know a format.
        let may_be_image = self.bytes.len() < 12 || image::guess_format(&self.bytes).is_ok();
        let may_be_cut_off = self.may_be_cut_off && may_be_image;
        match decode(&self.bytes).map_err(anyhow::Error::downcast) {
            Ok(image) => Ok((image, self.bytes)),
            Err(Ok(too_large)) => Err(too_large),
            Err(Err(error)) if may_be_cut_off => Err(LoadError::CutOff(error.to_string())),
            Err(Err(error)) => Err(LoadError::NoImage(format!("{error}{}", self.label))),
        }
    }
}

pub async fn fetch(client: &Client, url: &Url) -> Result<Body, LoadError> {
    let mut response = client.get(url).await?;
    let (status, headers) = (response.status(), response.headers());
    if !status.is_success() {
        let from_elsewhere = response.url()[BeforeHost..AfterPort] != url[BeforeHost..AfterPort];
        return Err(LoadError::Status {
            status,
            retry_after: retry_after(headers),
            from_elsewhere,
        });
    }
    let length = response.content_length();
    if length.is_some_and(|length| length > MAX_BODY_BYTES as u64) {
        return Err(LoadError::BodyTooLarge);
    }
    let may_be_cut_off = length.is_none() && !headers.contains_key("transfer-encoding");
    // reqwest removes the encoding if it unpacks the body, so one that is left is unknown.
    let stated = header(headers, "content-encoding").or(header(headers, "content-type"));
    let label = stated.map(|stated| format!(" (sent as {stated:.80})")).unwrap_or_default();

    // reqwest unpacks as it reads, so the limit applies to the unpacked body.
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|e| LoadError::CutOff(root(&e)))? {
        if bytes.len() + chunk.len() > MAX_BODY_BYTES {
            return Err(LoadError::BodyTooLarge);
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(Body { bytes, may_be_cut_off, label })
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// The header holds either seconds, or a date by the server's clock.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let date = |name| httpdate::parse_http_date(header(headers, name)?).ok();
    let now = date("date").unwrap_or_else(SystemTime::now);
    match header(headers, "retry-after")?.parse::<u128>() {
        Ok(seconds) => Some(Duration::from_secs(seconds.try_into().unwrap_or(u64::MAX))),
        Err(_) => date("retry-after")?.duration_since(now).ok(),
    }
}
