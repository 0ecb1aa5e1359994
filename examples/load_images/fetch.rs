//! One HTTP request.

use crate::client::Client;
use crate::error::LoadError;
use reqwest::Url;
use reqwest::header::{DATE, HeaderMap, RETRY_AFTER, TRANSFER_ENCODING};
use std::num::IntErrorKind;
use std::time::{Duration, SystemTime};

pub const MAX_BODY_MIB: usize = 32;
const MAX_BODY_BYTES: usize = MAX_BODY_MIB << 20;

pub struct Body {
    pub bytes: Vec<u8>,
    /// It had no length that we know of, so HTTP can't tell whether it is whole.
    pub may_be_cut_off: bool,
}

pub async fn fetch(client: &Client, url: &Url) -> Result<Body, LoadError> {
    let mut response = client.get(url).send().await.map_err(LoadError::from_request)?;
    let (status, headers, length) =
        (response.status(), response.headers(), response.content_length());
    if !status.is_success() {
        return Err(LoadError::Status { status, retry_after: retry_after(headers) });
    }
    if length.is_some_and(|length| length > MAX_BODY_BYTES as u64) {
        return Err(LoadError::BodyTooLarge);
    }
    let may_be_cut_off = length.is_none() && !headers.contains_key(TRANSFER_ENCODING);

    // reqwest unpacks as it reads, so the limit applies to the unpacked body.
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(LoadError::from_body)? {
        if bytes.len() + chunk.len() > MAX_BODY_BYTES {
            return Err(LoadError::BodyTooLarge);
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(Body { bytes, may_be_cut_off })
}

/// The header holds either seconds or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok();
    let date = |name| httpdate::parse_http_date(text(name)?).ok();

    match text(RETRY_AFTER)?.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => Some(Duration::MAX),
        Err(_) => {
            // The date is by the server's clock, which may differ from ours.
            let now = date(DATE).unwrap_or_else(SystemTime::now);
            date(RETRY_AFTER)?.duration_since(now).ok()
        }
    }
}
