//! Run many async tasks, at most `limit` at a time, retry the failures, and get the results in input
//! order. A batch can also find the pace that a busy server bears, and lose no task to it. Nothing
//! is spawned, so it works on any executor and without `std`.
//!
//! ```
//! use futures_settle::{Backoff, IteratorExt};
//! use std::time::Duration;
//!
//! # async fn fetch(url: &str) -> Result<usize, u16> { Ok(url.len()) }
//! # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
//! # let urls = ["a", "bc"];
//! let pages = urls
//!     .iter()
//!     .map_task(|url| fetch(url))
//!     .settle_bounded(32)
//!     .retries(3)
//!     .backoff(Backoff::exponential(Duration::from_millis(100)))
//!     .wait_out(|status| *status == 429, Duration::from_secs(300))
//! #   .timer(tokio::time::sleep)
//!     .await;
//! # assert_eq!(pages, [Ok(1), Ok(2)]);
//! # }
//! ```
//!
//! | To | See |
//! | --- | --- |
//! | run the items of an iterator or a stream | [`IteratorExt`], [`TaskStreamExt`] |
//! | read an input that can fail | [`IteratorExt::try_map_task`], [`TaskStreamExt::try_map_task`] |
//! | retry | [`Batch::retries`], [`Backoff`] |
//! | retry one call, or store a policy | [`single`], [`RetryPolicy`] |
//! | spare a busy server | [`Batch::wait_out`] |
//! | keep to a rate, or to a limit for each host | [`Batch::rate_limit`], [`Rate::bucket`], [`Batch::limit_per_key`] |
//! | share a server's limits, pace and outages among all callers | `Throttle`, with [`through` or `through_by`](Batch#options) |
//! | do that for a reqwest client | `ThrottleMiddleware` |
//! | share one limit among many callers | [`Batch::with_permit`], `Scheduler` |
//! | time out | [`Batch::attempt_timeout`], [`Batch::task_timeout`] |
//! | stop, and resume later | [`Batch::stop_on`], [`Batch::stop_after_consecutive_failures`], [`Batch::with_items`], [`Partial`] |
//! | handle results as they come | [`Batch::into_stream`], [`Batch::into_ordered_stream`] |
//! | return a stream of results, or keep it in a field | [`BatchStream::into_boxed`] |
//! | report all failures as one error | [`ResultsExt`] |
//! | run tasks without a chain | [`compose`] |
//!
//! A **task** is an item with the work to do on it, from [`map_task`](IteratorExt::map_task). It
//! can also be a future, or a **factory**: a closure that makes one. An **attempt** is one run of a
//! task, and a task **settles** when it has its result. In the crate's source, `docs/guide.md` has
//! recipes and `docs/guarantees.md` the exact rules.
//!
//! The default timer follows the real clock. On tokio's paused one, add
//! [`.timer(tokio::time::sleep)`](Batch::timer).
//!
//! # Features
//!
//! | Feature | Default | Gives |
//! | --- | --- | --- |
//! | `std` | yes | `Scheduler`, `Throttle`, `through`, `through_by`, `catch_panics`, unseeded `jitter`, and `std::io::Error: From<Interrupted>` |
//! | `async-io` | yes | the default timer, except on wasm; without it, delays, rates and timeouts need [`Batch::timer`] |
//! | `tracing` | no | a span for each attempt, and events for retries, timeouts, holds and changes of pace |
//! | `reqwest-middleware` | no | `ThrottleMiddleware`, which sends a reqwest client's requests through a `Throttle`, except on wasm |
//! | `portable-atomic` | no | support for chips without compare-and-swap |
//!
//! Without `std` the crate is `no_std`, and needs `alloc`. `docs/embedded.md` has what firmware
//! and wasm must know.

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
mod limiter;
mod rate;
mod sync;

mod admission;
mod input;
mod launch;
mod lazy;
mod outputs;
mod task;
mod timer;

#[cfg(feature = "std")]
mod throttle;

mod hooks;
mod map_task;
mod retry_budget;
mod retry_policy;

mod chain;

mod engine;

mod batch;
mod stream;

mod alongside;
mod boxed;
mod ext;
mod options;

pub mod compose;
#[cfg(all(feature = "reqwest-middleware", not(target_family = "wasm")))]
mod middleware;
#[cfg(feature = "std")]
mod scheduler;

#[cfg(all(doctest, feature = "async-io"))]
mod manual;

pub use alongside::Alongside;
pub use backoff::Backoff;
pub use batch::Batch;
pub use boxed::{BoxedBatchStream, LocalBoxedBatchStream};
pub use error::{Failures, Interrupted, ResultsExt, TaskError};
pub use ext::{IteratorExt, TaskStreamExt, single};
pub use hooks::{Progress, Retrying};
#[cfg(all(feature = "reqwest-middleware", not(target_family = "wasm")))]
pub use middleware::ThrottleMiddleware;
pub use outputs::{Partial, Settled};
pub use rate::Rate;
pub use retry_policy::RetryPolicy;
#[cfg(feature = "std")]
pub use scheduler::{CancelHandle, CancellableJob, Job, Permit, Scheduler, SchedulerFull};
pub use stream::BatchStream;
#[cfg(feature = "std")]
pub use throttle::{Throttle, ThrottlePermit, ThrottleStatus};
