#![no_std]
#![forbid(unsafe_code)]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![warn(missing_docs)]
// A chain's type spells out its parts, and users never write it.
#![allow(clippy::type_complexity)]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

// Each group imports only from those above it.
mod error;
mod sync;

mod parts;

mod engine;
mod outputs;

mod batch;

mod alongside;
mod ext;
mod options;
mod stream;

pub use alongside::Alongside;
pub use batch::Batch;
pub use error::{Failures, Interrupted, ResultsExt, TaskError};
pub use ext::{IteratorExt, TaskStreamExt};
pub use options::{Backoff, Progress};
pub use outputs::settle::Partial;
pub use parts::output::Settled;
pub use parts::policy::Retrying;
pub use stream::BatchStream;
