//! Why an attempt failed, and what to do about it.

use crate::load::{MAX_BODY_MIB, MAX_DECODED_MIB};
use futures_settle::Interrupted;
use reqwest::StatusCode;
use std::io::{self, ErrorKind};
use std::{error::Error, iter, time::Duration};

pub const FIRST_DELAY: Duration = Duration::from_secs(1);
pub const MAX_DELAY: Duration = Duration::from_secs(30);

/// A URL that waits for a retry holds up its host, so a server must not keep it for hours.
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
    /// It is `from_elsewhere` if a redirect led to another host.
    #[error("HTTP {status}")]
    Status { status: StatusCode, retry_after: Option<Duration>, from_elsewhere: bool },
    /// On a host that asked for a longer wait than `--patience`.
    #[error("gave up on {0}")]
    GaveUp(String),
    #[error("body cut off: {0}")]
    CutOff(String),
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
    /// Whether another attempt may do better.
    pub fn is_transient(&self) -> bool {
        match self {
            // This is how rustls reports a handshake that it or the server rejects.
            Self::Connect { error, .. } => io_kind(error) != Some(ErrorKind::InvalidData),
            // The other 5xx tell what the server can't do, and not how it fares just now.
            Self::Status { status, .. } => {
                matches!(status.as_u16(), 408 | 429 | 500 | 502..=504 | 507 | 509 | 512..=599)
            }
            Self::Request(error) => !error.is_redirect() && !error.is_builder(),
            Self::CutOff(_) | Self::Interrupted(Interrupted::TimedOut) => true,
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

    /// The server's `Retry-After`. Only a refusal that is waited out may ask for any length.
    pub fn delay(&self, patience: Option<Duration>) -> Option<Duration> {
        let Self::Status { retry_after: Some(delay), .. } = *self else { return None };
        Some(if patience.is_some() && self.is_busy() { delay } else { delay.min(MAX_RETRY_AFTER) })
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
pub fn root(error: &(dyn Error + 'static)) -> String {
    iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}
