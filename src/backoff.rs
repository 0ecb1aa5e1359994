use core::time::Duration;
use fastrand::Rng;

/// How long to wait before each retry. Give it to [`Batch::backoff`](crate::Batch::backoff).
///
/// Its arithmetic saturates, so any number of retries is safe.
///
/// ```
/// use futures_settle::Backoff;
/// use std::time::Duration;
///
/// // Up to 100 ms, 200 ms, 400 ms and so on, and never more than 10 s.
/// const POLITE: Backoff = Backoff::exponential(Duration::from_millis(100))
///     .max_delay(Duration::from_secs(10))
///     .jitter_with_seed(7);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Backoff {
    growth: Growth,
    first: Duration,
    cap: Duration,
    jitter: Jitter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Growth {
    Constant,
    Linear,
    Exponential,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Jitter {
    Off,
    #[cfg(feature = "std")]
    Fresh,
    Seeded(u64),
}

impl Backoff {
    const fn new(growth: Growth, first: Duration) -> Self {
        Self { growth, first, cap: Duration::MAX, jitter: Jitter::Off }
    }

    /// Waits `delay` before every retry.
    ///
    /// ```
    /// # use {futures_settle::Backoff, std::time::Duration};
    /// let backoff = Backoff::constant(Duration::from_secs(1)); // 1 s, 1 s, 1 s, …
    /// ```
    pub const fn constant(delay: Duration) -> Self {
        Self::new(Growth::Constant, delay)
    }

    /// Waits `step` longer before each retry.
    ///
    /// ```
    /// # use {futures_settle::Backoff, std::time::Duration};
    /// let backoff = Backoff::linear(Duration::from_secs(1)); // 1 s, 2 s, 3 s, …
    /// ```
    pub const fn linear(step: Duration) -> Self {
        Self::new(Growth::Linear, step)
    }

    /// Waits `first` before the first retry, and twice as long before each later one.
    ///
    /// ```
    /// # use {futures_settle::Backoff, std::time::Duration};
    /// let backoff = Backoff::exponential(Duration::from_secs(1)); // 1 s, 2 s, 4 s, …
    /// ```
    pub const fn exponential(first: Duration) -> Self {
        Self::new(Growth::Exponential, first)
    }

    /// Caps every wait, with or without jitter.
    ///
    /// ```
    /// # use {futures_settle::Backoff, std::time::Duration};
    /// let seconds = Duration::from_secs;
    /// let backoff = Backoff::exponential(seconds(1)).max_delay(seconds(3)); // 1 s, 2 s, 3 s, 3 s, …
    /// ```
    pub const fn max_delay(self, cap: Duration) -> Self {
        Self { cap, ..self }
    }

    /// Draws each wait from between half of it and all of it, so that tasks that failed together
    /// don't retry together. Every batch gets its own draws.
    ///
    /// `wasm32-unknown-unknown` has no source of randomness, so every run of a program draws the
    /// same there: give [`jitter_with_seed`](Self::jitter_with_seed) a seed from the host.
    ///
    /// ```
    /// # use {futures_settle::Backoff, std::time::Duration};
    /// let backoff = Backoff::constant(Duration::from_secs(2)).jitter(); // 1 to 2 s each
    /// ```
    #[cfg(feature = "std")]
    pub const fn jitter(self) -> Self {
        Self { jitter: Jitter::Fresh, ..self }
    }

    /// Like `jitter`, but with the same draws for every batch, and without `std`.
    ///
    /// ```
    /// # use {futures_settle::Backoff, std::time::Duration};
    /// # let serial_number = 7;
    /// let backoff = Backoff::constant(Duration::from_secs(2)).jitter_with_seed(serial_number);
    /// ```
    pub const fn jitter_with_seed(self, seed: u64) -> Self {
        Self { jitter: Jitter::Seeded(seed), ..self }
    }

    /// The wait before `retry`, counted from 1, without jitter.
    fn nanos_before(&self, retry: u32) -> u128 {
        let factor = match self.growth {
            Growth::Constant => 1,
            Growth::Linear => u128::from(retry),
            Growth::Exponential => 2_u128.saturating_pow(retry - 1),
        };
        self.first.as_nanos().saturating_mul(factor).min(self.cap.as_nanos())
    }
}

/// A backoff, with the draws of one batch.
pub(crate) struct Delays {
    backoff: Backoff,
    rng: Option<Rng>,
}

impl Delays {
    pub(crate) fn new(backoff: Backoff) -> Self {
        let rng = match backoff.jitter {
            Jitter::Off => None,
            #[cfg(feature = "std")]
            Jitter::Fresh => Some(Rng::new()),
            Jitter::Seeded(seed) => Some(Rng::with_seed(seed)),
        };
        Self { backoff, rng }
    }

    /// The wait before `retry`, counted from 1.
    pub(crate) fn before(&mut self, retry: u32) -> Duration {
        let whole = self.backoff.nanos_before(retry);
        from_nanos(self.rng.as_mut().map_or(whole, |rng| rng.u128(whole.div_ceil(2)..=whole)))
    }
}

/// Saturates.
pub(crate) fn from_nanos(nanos: u128) -> Duration {
    const SECOND: u128 = 1_000_000_000;
    u64::try_from(nanos / SECOND)
        .map_or(Duration::MAX, |seconds| Duration::new(seconds, (nanos % SECOND) as u32))
}
