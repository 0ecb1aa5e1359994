//! Why an attempt failed, and what to do about it.

use crate::decode::MAX_DECODED_MIB;
use crate::fetch::MAX_BODY_MIB;
use futures_settle::Interrupted;
use image::ImageError;
use reqwest::StatusCode;
use std::error::Error;
use std::io::ErrorKind;
use std::time::Duration;
use std::{fmt, io, iter};

/// A task that waits for a retry holds up others, so a server must not keep it for hours.
pub const MAX_RETRY_AFTER: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub enum LoadError {
    BadUrl(String),
    Connect {
        error: reqwest::Error,
        proxy: Option<String>,
    },
    /// No response came, for any other reason.
    Request(reqwest::Error),
    Redirect(&'static str),
    Status {
        status: StatusCode,
        retry_after: Option<Duration>,
    },
    /// On this host, for what it said to other URLs.
    GaveUp(String),
    CutOff(Box<dyn Error + Send + Sync>),
    /// The body is not packed as its `Content-Encoding` says.
    Unpack(reqwest::Error),
    /// By a `Content-Encoding` that reqwest doesn't know.
    StillPacked(String),
    /// What the reply is instead.
    NoImage(String),
    BodyTooLarge,
    ImageTooLarge,
    Decode(ImageError),
    Save(io::Error),
    Interrupted(Interrupted),
}

impl LoadError {
    pub fn from_request(error: reqwest::Error, proxy: Option<String>) -> Self {
        if error.is_connect() { Self::Connect { error, proxy } } else { Self::Request(error) }
    }

    pub fn from_body(error: reqwest::Error) -> Self {
        // The connection's errors come wrapped in hyper's, and those of unpacking come bare.
        match error.source().and_then(|source| source.downcast_ref::<io::Error>()) {
            Some(bare) if bare.kind() != ErrorKind::UnexpectedEof => Self::Unpack(error),
            _ => Self::CutOff(error.into()),
        }
    }

    /// Whether another attempt may do better.
    pub fn is_transient(&self) -> bool {
        match self {
            // This is how rustls reports a handshake that it or the server rejects.
            Self::Connect { error, .. } => io_kind(error) != Some(ErrorKind::InvalidData),
            Self::Request(error) => !error.is_builder(),
            Self::Status { status, .. } => may_pass(*status),
            Self::CutOff(_) => true,
            Self::Interrupted(why) => *why == Interrupted::TimedOut,
            Self::BadUrl(_)
            | Self::Redirect(_)
            | Self::GaveUp(_)
            | Self::StillPacked(_)
            | Self::NoImage(_)
            | Self::Unpack(_)
            | Self::BodyTooLarge
            | Self::ImageTooLarge
            | Self::Decode(_)
            | Self::Save(_) => false,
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

/// Lets `attempt_timeout` and `cancel_on` fail a task with this type.
impl From<Interrupted> for LoadError {
    fn from(why: Interrupted) -> Self {
        Self::Interrupted(why)
    }
}

impl From<ImageError> for LoadError {
    fn from(error: ImageError) -> Self {
        match error {
            ImageError::Limits(_) => Self::ImageTooLarge,
            _ => Self::Decode(error),
        }
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BadUrl(cause) => write!(f, "bad URL: {cause}"),
            Self::Request(error) if error.is_builder() => write!(f, "bad URL: {}", root(error)),
            Self::Request(error) => write!(f, "{}", root(error)),
            Self::Connect { error, proxy: None } => write!(f, "cannot connect: {}", root(error)),
            Self::Connect { error, proxy: Some(proxy) } => {
                write!(f, "cannot connect through the proxy {proxy}: {}", root(error))
            }
            Self::Redirect(cause) => f.write_str(cause),
            Self::Status { status, .. } => write!(f, "HTTP {status}"),
            Self::GaveUp(host) => write!(f, "gave up on {host}"),
            Self::CutOff(error) => write!(f, "body cut off: {}", root(error.as_ref())),
            Self::Unpack(error) => write!(f, "cannot unpack the body: {}", root(error)),
            Self::StillPacked(encoding) => {
                write!(f, "cannot unpack the body: unknown Content-Encoding {encoding:.80}")
            }
            Self::NoImage(kind) => write!(f, "not an image: the reply is {kind}"),
            Self::BodyTooLarge => write!(f, "body too large: over {MAX_BODY_MIB} MiB"),
            Self::ImageTooLarge => {
                write!(f, "image too large: takes over {MAX_DECODED_MIB} MiB to decode")
            }
            Self::Decode(error) => write!(f, "not an image: {error}"),
            Self::Save(error) => write!(f, "cannot save: {error}"),
            Self::Interrupted(why) => why.fmt(f),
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
fn root<'a>(error: &'a (dyn Error + 'static)) -> &'a dyn Error {
    iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error)
}
