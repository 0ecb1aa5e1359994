//! One HTTP request.

use crate::client::Client;
use crate::error::LoadError;
use reqwest::header::HeaderMap;
use std::num::IntErrorKind;
use std::ops::ControlFlow::{self, Break, Continue};
use std::time::{Duration, SystemTime};
use url::Url;

pub const MAX_BODY_MIB: usize = 32;
const MAX_BODY_BYTES: usize = MAX_BODY_MIB << 20;

pub struct Body {
    pub bytes: Vec<u8>,
    /// It had no length that we know of, so HTTP can't tell whether it is whole.
    pub may_be_cut_off: bool,
    pub content_type: Option<String>,
    /// reqwest removes the header if it unpacks the body, so this one is still in force.
    pub encoding: Option<String>,
}

/// Gives the body, or where a redirect leads.
pub async fn fetch(client: &Client, url: &Url) -> Result<ControlFlow<Body, Url>, LoadError> {
    let mut response = client.get(url).await?;
    let (status, headers, length) =
        (response.status(), response.headers(), response.content_length());
    let location = header(headers, "location").and_then(|location| url.join(&location).ok());
    if let (301..=303 | 307 | 308, Some(location)) = (status.as_u16(), location) {
        return Ok(Continue(location));
    }
    if !status.is_success() {
        return Err(LoadError::Status { status, retry_after: retry_after(headers) });
    }
    if length.is_some_and(|length| length > MAX_BODY_BYTES as u64) {
        return Err(LoadError::BodyTooLarge);
    }
    let may_be_cut_off = length.is_none() && !headers.contains_key("transfer-encoding");
    let content_type = header(headers, "content-type");
    let encoding = header(headers, "content-encoding");

    // reqwest unpacks as it reads, so the limit applies to the unpacked body.
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(LoadError::from_body)? {
        if bytes.len() + chunk.len() > MAX_BODY_BYTES {
            return Err(LoadError::BodyTooLarge);
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(Break(Body { bytes, may_be_cut_off, content_type, encoding }))
}

/// What to ask for when `from` redirects to `to`. The login of the `first` URL stays on its site.
pub fn redirect_target(first: &Url, from: &Url, mut to: Url) -> Result<Url, LoadError> {
    if !matches!(to.scheme(), "http" | "https") {
        return Err(LoadError::BadUrl("URL scheme is not allowed".to_owned()));
    }
    let has_login = !first.username().is_empty() || first.password().is_some();
    if has_login && to.origin() == first.origin() {
        to.set_username(first.username()).and(to.set_password(first.password())).ok();
    } else if has_login && to.origin() == from.origin() {
        return Err(LoadError::Redirect("a redirect would give the URL's login to another site"));
    }
    Ok(to)
}

fn header(headers: &HeaderMap, name: &str) -> Option<String> {
    String::from_utf8(headers.get(name)?.as_bytes().to_vec()).ok()
}

/// The header holds either seconds or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let date = |name| httpdate::parse_http_date(&header(headers, name)?).ok();

    match header(headers, "retry-after")?.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => Some(Duration::MAX),
        Err(_) => {
            // The date is by the server's clock, which may differ from ours.
            let now = date("date").unwrap_or_else(SystemTime::now);
            date("retry-after")?.duration_since(now).ok()
        }
    }
}
