//! Spans and events. Without the `tracing` feature they are empty.

#[cfg(not(feature = "tracing"))]
pub(super) use off::*;
#[cfg(feature = "tracing")]
pub(super) use on::*;

#[cfg(feature = "tracing")]
mod on {
    use core::time::Duration;
    pub(crate) use tracing::Span;

    /// Its parent is the span that the batch is polled in.
    pub(crate) fn attempt(index: usize, attempt: u32) -> Span {
        tracing::info_span!(target: "futures_settle", "attempt", index, attempt)
    }

    pub(crate) fn retrying(span: &Span, index: usize, attempt: u32, delay: Duration) {
        span.in_scope(
            || tracing::info!(target: "futures_settle", index, attempt, ?delay, "retrying"),
        );
    }

    pub(crate) fn timed_out(span: &Span, index: usize, attempt: u32) {
        span.in_scope(|| tracing::info!(target: "futures_settle", index, attempt, "timed out"));
    }
}

#[cfg(not(feature = "tracing"))]
mod off {
    use core::time::Duration;

    pub(crate) struct Span;

    impl Span {
        #[inline]
        pub(crate) fn none() -> Self {
            Self
        }

        #[inline]
        pub(crate) fn enter(&self) -> Self {
            Self
        }
    }

    #[inline]
    pub(crate) fn attempt(_: usize, _: u32) -> Span {
        Span
    }

    #[inline]
    pub(crate) fn retrying(_: &Span, _: usize, _: u32, _: Duration) {}

    #[inline]
    pub(crate) fn timed_out(_: &Span, _: usize, _: u32) {}
}
