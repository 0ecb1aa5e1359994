//! Spans and events. Without the `tracing` feature they are empty.

#[cfg(not(feature = "tracing"))]
pub(super) use off::*;
#[cfg(feature = "tracing")]
pub(super) use on::*;

#[cfg(feature = "tracing")]
mod on {
    use core::time::Duration;
    pub(in crate::engine) use tracing::Span;

    /// Its parent is the span that the batch is polled in.
    pub(in crate::engine) fn attempt(index: usize, attempt: u32) -> Span {
        tracing::info_span!(target: "futures_settle", "attempt", index, attempt)
    }

    pub(in crate::engine) fn retrying(span: &Span, index: usize, attempt: u32, delay: Duration) {
        span.in_scope(
            || tracing::info!(target: "futures_settle", index, attempt, ?delay, "retrying"),
        );
    }

    pub(in crate::engine) fn timed_out(span: &Span, index: usize, attempt: u32) {
        span.in_scope(|| tracing::info!(target: "futures_settle", index, attempt, "timed out"));
    }
}

#[cfg(not(feature = "tracing"))]
mod off {
    use core::time::Duration;

    pub(in crate::engine) struct Span;

    impl Span {
        #[inline]
        pub(in crate::engine) fn none() -> Self {
            Self
        }

        #[inline]
        pub(in crate::engine) fn enter(&self) -> Self {
            Self
        }
    }

    #[inline]
    pub(in crate::engine) fn attempt(_: usize, _: u32) -> Span {
        Span
    }

    #[inline]
    pub(in crate::engine) fn retrying(_: &Span, _: usize, _: u32, _: Duration) {}

    #[inline]
    pub(in crate::engine) fn timed_out(_: &Span, _: usize, _: u32) {}
}
