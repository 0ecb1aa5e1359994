//! Why an attempt failed, and what to do about it.

use crate::decode::MAX_DECODED_MIB;
use crate::fetch::MAX_BODY_MIB;
use futures_settle::Interrupted;
use image::ImageError;
use reqwest::StatusCode;
use std::error::Error;
use std::io::ErrorKind;
use std::time::Duration;
use std::{io, iter};

/// A task that waits for a retry holds up others, so a server must not keep it for hours.
pub const MAX_RETRY_AFTER: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("bad URL: {0}")]
    BadUrl(String),
    #[error("cannot connect{route}: {}", root(.error))]
    Connect { error: reqwest::Error, route: String },
    /// No response came, for any other reason.
    #[error("{}", root(.0))]
    Request(reqwest::Error),
    #[error("{0}")]
    Redirect(&'static str),
    #[error("HTTP {status}")]
    Status { status: StatusCode, retry_after: Option<Duration> },
    /// On this host, for what it said to other URLs.
    #[error("gave up on {0}")]
    GaveUp(String),
    #[error("body cut off: {0}")]
    CutOff(String),
    #[error("cannot unpack the body: {0}")]
    Unpack(String),
    #[error("not an image: {0}")]
    NoImage(String),
    #[error("body too large: over {MAX_BODY_MIB} MiB")]
    BodyTooLarge,
    #[error("image too large: takes over {MAX_DECODED_MIB} MiB to decode")]
    ImageTooLarge,
    #[error("cannot save: {0}")]
    Save(io::Error),
    /// `From` lets `attempt_timeout` and `cancel_on` fail a task with this type.
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
}

impl LoadError {
    pub fn from_request(error: reqwest::Error, proxy: Option<String>) -> Self {
        if error.is_connect() {
            let route = proxy.map(|proxy| format!(" through the proxy {proxy}"));
            Self::Connect { error, route: route.unwrap_or_default() }
        } else if error.is_builder() {
            Self::BadUrl(root(&error))
        } else {
            Self::Request(error)
        }
    }

    pub fn from_body(error: reqwest::Error) -> Self {
        // The connection's errors come wrapped in hyper's, and those of unpacking come bare.
        match error.source().and_then(|source| source.downcast_ref::<io::Error>()) {
            Some(bare) if bare.kind() != ErrorKind::UnexpectedEof => Self::Unpack(root(&error)),
            _ => Self::CutOff(root(&error)),
        }
    }

    /// Whether another attempt may do better.
    pub fn is_transient(&self) -> bool {
        match self {
            // This is how rustls reports a handshake that it or the server rejects.
            Self::Connect { error, .. } => io_kind(error) != Some(ErrorKind::InvalidData),
            Self::Status { status, .. } => may_pass(*status),
            Self::Request(_) | Self::CutOff(_) | Self::Interrupted(Interrupted::TimedOut) => true,
            _ => false,
        }
    }

    pub fn is_overload(&self) -> bool {
        let Self::Status { status, .. } = *self else { return false };
        matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE)
    }

    /// Whether the server says "not now", as one does that is overloaded or restarting.
    pub fn is_busy(&self) -> bool {
        match self {
            Self::Connect { error, .. } => io_kind(error) == Some(ErrorKind::ConnectionRefused),
            _ => self.is_overload(),
        }
    }

    pub fn retry_after(&self) -> Option<Duration> {
        let Self::Status { retry_after, .. } = *self else { return None };
        retry_after
    }
}

impl From<ImageError> for LoadError {
    fn from(error: ImageError) -> Self {
        match error {
            ImageError::Limits(_) => Self::ImageTooLarge,
            _ => Self::NoImage(error.to_string()),
        }
    }
}

fn may_pass(status: StatusCode) -> bool {
    match status {
        StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS => true,
        // These tell what the server can't do or how it is set up, and not how it fares just now.
        StatusCode::NOT_IMPLEMENTED
        | StatusCode::HTTP_VERSION_NOT_SUPPORTED
        | StatusCode::VARIANT_ALSO_NEGOTIATES
        | StatusCode::LOOP_DETECTED
        | StatusCode::NOT_EXTENDED
        | StatusCode::NETWORK_AUTHENTICATION_REQUIRED => false,
        _ => status.is_server_error(),
    }
}

/// The kind of the innermost I/O error among the causes.
fn io_kind(error: &(dyn Error + 'static)) -> Option<ErrorKind> {
    match error.downcast_ref::<io::Error>() {
        // Its `source` skips the error that it wraps.
        Some(io) => io.get_ref().and_then(|inner| io_kind(inner)).or(Some(io.kind())),
        None => io_kind(error.source()?),
    }
}

/// The innermost cause: reqwest's own message says little more than "error sending request".
fn root(error: &(dyn Error + 'static)) -> String {
    iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}
