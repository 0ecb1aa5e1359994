//! Run many async tasks, at most `limit` at a time, retry the ones that fail, and get the results
//! in input order. Nothing is spawned, so it works on any executor and without `std`.
//!
//! ```
//! use futures_settle::{Backoff, IteratorExt};
//! use std::time::Duration;
//!
//! # async fn fetch(url: &str) -> std::io::Result<usize> { Ok(url.len()) }
//! # #[cfg(feature = "async-io")]
//! # smol::block_on(async {
//! # let urls = ["a", "bc"];
//! let pages = urls
//!     .iter()
//!     .map(|url| || fetch(url)) // a closure for each task, so that it can run again
//!     .settle_bounded(8)
//!     .retries(3)
//!     .backoff(Backoff::exponential(Duration::from_millis(100)).jitter())
//!     .await;
//! # assert!(matches!(pages[..], [Ok(1), Ok(2)]));
//! # });
//! ```
//!
//! | To | See |
//! | --- | --- |
//! | run the tasks of an iterator or a stream | [`IteratorExt`], [`TaskStreamExt`] |
//! | retry, time out, cancel, watch or adapt | the methods of [`Batch`] |
//! | handle results as they come | [`Batch::into_stream`], [`Batch::into_ordered_stream`] |
//! | report all failures as one error | [`ResultsExt`] |
//! | share one limit among many callers | `Scheduler` |
//! | run tasks without a chain | [`compose`] |
//!
//! A **task** is a future, or a **factory**: a closure that makes one. An **attempt** is one run of
//! a task, and a task **settles** when its last attempt ends.
//!
//! # Features
//!
//! | Feature | Default | Gives |
//! | --- | --- | --- |
//! | `std` | yes | `Scheduler`, `catch_panics`, unseeded `jitter`, and `std::io::Error: From<Interrupted>` |
//! | `async-io` | yes | the default timer, except on wasm; without it, delays need [`Batch::timer`] |
//! | `portable-atomic` | no | support for chips without compare-and-swap |
//!
//! With none of them the crate is `no_std`, and needs `alloc`.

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
mod backoff;
mod error;
mod flag;
mod storage;
mod sync;

mod input;
mod launch;
mod limits;
mod outputs;
mod slots;
mod task;
mod timer;

mod hooks;
mod retry_budget;
mod retry_policy;

mod chain;

mod engine;

mod batch;
mod stream;

mod alongside;
mod ext;
mod options;

pub mod compose;
#[cfg(feature = "std")]
mod scheduler;

#[cfg(all(doctest, feature = "async-io"))]
mod manual;

pub use alongside::Alongside;
pub use backoff::Backoff;
pub use batch::Batch;
pub use error::{Failures, Interrupted, ResultsExt, TaskError};
pub use ext::{IteratorExt, TaskStreamExt, single};
pub use hooks::observers::{Progress, Retrying};
pub use limits::Rate;
pub use outputs::{Partial, Settled};
pub use retry_policy::RetryPolicy;
#[cfg(feature = "std")]
pub use scheduler::{CancelHandle, CancellableJob, Job, Permit, Scheduler, SchedulerFull};
pub use stream::BatchStream;
