use super::Interrupted;
use core::{error::Error, fmt};

/// An error type from another crate, with room for an [`Interrupted`].
///
/// It prints as the error inside it, and has that error's `source`.
///
/// ```
/// use futures_settle::{IteratorExt, TaskError};
///
/// let tasks = ["1", "x"].iter().map(|text| async { text.parse::<u8>().map_err(TaskError::Failed) });
/// let batch = tasks.try_all_bounded(2).cancel_on(std::future::pending::<()>());
///
/// assert!(matches!(smol::block_on(batch), Err(TaskError::Failed(_))));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TaskError<E> {
    /// The task's own error.
    Failed(E),
    /// The task ended without a result of its own.
    Interrupted(Interrupted),
}

impl<E> From<Interrupted> for TaskError<E> {
    fn from(why: Interrupted) -> Self {
        Self::Interrupted(why)
    }
}

impl<E: fmt::Display> fmt::Display for TaskError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed(error) => error.fmt(f),
            Self::Interrupted(why) => why.fmt(f),
        }
    }
}

impl<E: Error> Error for TaskError<E> {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Failed(error) => error.source(),
            Self::Interrupted(_) => None,
        }
    }
}
