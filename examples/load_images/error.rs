//! Why an attempt failed, and what to do about it.

use crate::decode::MAX_DECODED_MIB;
use crate::fetch::MAX_BODY_MIB;
use futures_settle::Interrupted;
use image::ImageError;
use reqwest::StatusCode;
use std::error::Error;
use std::time::Duration;
use std::{fmt, io, iter};

#[derive(Debug)]
pub enum LoadError {
    /// No response came.
    Request(reqwest::Error),
    Status {
        status: StatusCode,
        retry_after: Option<Duration>,
    },
    CutOff(Box<dyn Error + Send + Sync>),
    BodyTooLarge,
    Decode(ImageError),
    Save(io::Error),
    Interrupted(Interrupted),
}

impl LoadError {
    /// Whether another attempt may do better.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Request(error) => !error.is_builder() && !error.is_redirect(),
            Self::Status { status, .. } => status.is_server_error() || self.is_overload(),
            Self::CutOff(_) => true,
            Self::Interrupted(why) => *why == Interrupted::TimedOut,
            Self::BodyTooLarge | Self::Decode(_) | Self::Save(_) => false,
        }
    }

    pub fn is_overload(&self) -> bool {
        let Self::Status { status, .. } = *self else { return false };
        matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE)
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

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Request(error) if error.is_builder() => write!(f, "bad URL: {}", root(error)),
            Self::Request(error) if error.is_connect() => {
                write!(f, "cannot connect: {}", root(error))
            }
            Self::Request(error) => write!(f, "{}", root(error)),
            Self::Status { status, .. } => write!(f, "HTTP {status}"),
            Self::CutOff(error) => write!(f, "body cut off: {}", root(error.as_ref())),
            Self::BodyTooLarge => write!(f, "body too large: over {MAX_BODY_MIB} MiB"),
            Self::Decode(ImageError::Limits(_)) => {
                write!(f, "image too large: takes over {MAX_DECODED_MIB} MiB to decode")
            }
            Self::Decode(error) => write!(f, "not an image: {error}"),
            Self::Save(error) => write!(f, "cannot save: {error}"),
            Self::Interrupted(why) => why.fmt(f),
        }
    }
}

/// The innermost cause: reqwest's own message says little more than "error sending request".
fn root<'a>(error: &'a (dyn Error + 'static)) -> &'a dyn Error {
    iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error)
}
