//! Spans and events. Without the `tracing` feature they are empty.

#![cfg_attr(not(feature = "tracing"), expect(unused_variables))]

use core::time::Duration;
#[cfg(feature = "tracing")]
pub(super) use tracing::Span;

#[cfg(not(feature = "tracing"))]
pub(super) struct Span;

#[cfg(not(feature = "tracing"))]
impl Span {
    pub(super) fn none() -> Self {
        Self
    }

    pub(super) fn enter(&self) -> Self {
        Self
    }
}

/// Its parent is the span that the batch is polled in.
pub(super) fn attempt(index: usize, attempt: u32) -> Span {
    #[cfg(feature = "tracing")]
    return tracing::info_span!(target: "futures_settle", "attempt", index, attempt);
    #[cfg(not(feature = "tracing"))]
    Span
}

pub(super) fn retrying(span: &Span, index: usize, attempt: u32, delay: Duration) {
    #[cfg(feature = "tracing")]
    span.in_scope(|| tracing::info!(target: "futures_settle", index, attempt, ?delay, "retrying"));
}

pub(super) fn timed_out(span: &Span, index: usize, attempt: u32) {
    #[cfg(feature = "tracing")]
    span.in_scope(|| tracing::info!(target: "futures_settle", index, attempt, "timed out"));
}
