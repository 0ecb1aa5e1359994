use alloc::string::String;
use core::{error::Error, fmt};

/// Why a task ended without a result of its own.
///
/// An option that can interrupt a task turns this into the task's error type, through `From`.
/// `anyhow::Error`, `Box<dyn Error>` and `std::io::Error` have that conversion. For an error type
/// from another crate, use [`TaskError`](crate::TaskError).
///
/// ```
/// use futures_settle::Interrupted;
///
/// #[derive(Debug, PartialEq)]
/// enum FetchError {
///     NotFound,
///     GaveUp(Interrupted),
/// }
///
/// impl From<Interrupted> for FetchError {
///     fn from(why: Interrupted) -> Self {
///         Self::GaveUp(why)
///     }
/// }
///
/// assert_eq!(FetchError::from(Interrupted::TimedOut), FetchError::GaveUp(Interrupted::TimedOut));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Interrupted {
    /// The attempt outlasted its [`attempt_timeout`](crate::Batch::attempt_timeout), or its
    /// task's [`task_timeout`](crate::Batch::task_timeout).
    TimedOut,
    /// A [`cancel_on`](crate::Batch::cancel_on) signal fired, a stop came before the task could
    /// start, or a scheduler's job was cancelled.
    Cancelled,
    /// The task panicked under `catch_panics`.
    #[non_exhaustive]
    Panicked {
        /// The panic's message, or a placeholder if its payload was not a string.
        message: String,
    },
    /// The task gave up before its first attempt, since its `Throttle` knows that the server has
    /// been refusing for longer than the task's patience, or has asked for a longer delay. Or
    /// the task would have waited longer than its handle's `with_max_wait`.
    Unavailable,
}

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TimedOut => f.write_str("timed out"),
            Self::Cancelled => f.write_str("cancelled"),
            Self::Panicked { message } => write!(f, "panicked: {message}"),
            Self::Unavailable => f.write_str("the server is unavailable"),
        }
    }
}

impl Error for Interrupted {}

/// A timeout has the kind `TimedOut`. The rest have `Other`, because callers retry on the kind
/// `Interrupted`.
#[cfg(feature = "std")]
impl From<Interrupted> for std::io::Error {
    fn from(why: Interrupted) -> Self {
        match why {
            Interrupted::TimedOut => Self::new(std::io::ErrorKind::TimedOut, why),
            _ => Self::other(why),
        }
    }
}

/// `From<Interrupted>`, with a compile error that gives the remedies.
#[diagnostic::on_unimplemented(
    message = "this option can interrupt a task, but the error type `{Self}` has no way to say so",
    label = "needs `{Self}: From<Interrupted>`",
    note = "if the type is yours, write `impl From<futures_settle::Interrupted> for {Self}`",
    note = "if it isn't, wrap it in the task: `.map_err(futures_settle::TaskError::Failed)`"
)]
pub trait Interruptible {
    fn interrupted(why: Interrupted) -> Self;
}

#[diagnostic::do_not_recommend]
impl<E: From<Interrupted>> Interruptible for E {
    fn interrupted(why: Interrupted) -> E {
        why.into()
    }
}
