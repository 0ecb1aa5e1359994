//! Builds only if nothing links `std`, whose panic handler would clash with ours (E0152).

#![no_std]

mod runtime;

use core::future::ready;
use core::time::Duration;
use futures::{FutureExt, StreamExt, stream};
use futures_settle::{Backoff, IteratorExt, TaskStreamExt};

/// Exported so that the library's generic code is really compiled.
#[unsafe(no_mangle)]
pub extern "C" fn count_settled(count: u32) -> usize {
    let tasks = || (0..count).map(|n| move || ready(u8::try_from(n)));
    let batch = tasks()
        .settle_bounded(4)
        .retries(2)
        .backoff(Backoff::constant(Duration::from_millis(1)).jitter_with_seed(1))
        .timer(|_| ready(()));
    let stream = stream::iter(tasks()).settle_bounded(4).into_stream();

    async { batch.await.len() + stream.count().await }.now_or_never().unwrap_or(0)
}
