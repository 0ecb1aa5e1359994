mod failures;
mod interrupted;
mod task_error;

pub use failures::{Failures, ResultsExt};
pub use interrupted::Interrupted;
pub(crate) use interrupted::Interruptible;
pub use task_error::TaskError;
