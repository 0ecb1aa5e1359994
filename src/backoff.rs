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

    /// Caps every wait, with or without jitter, unless the server asks for as much or more.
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
    /// If [`retry_after`](crate::Batch::retry_after) asks for longer than that half, the draws begin
    /// at the server's delay, and spread over at least a tenth of it, as far as `max_delay` allows.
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

    /// Like `jitter`, but with the same draws for every batch, and without `std`. In a
    /// [`RetryPolicy`](crate::RetryPolicy), each use has draws of its own, which repeat from run to run.
    ///
    /// ```
    /// # use {futures_settle::Backoff, std::time::Duration};
    /// # let serial_number = 7;
    /// let backoff = Backoff::constant(Duration::from_secs(2)).jitter_with_seed(serial_number);
    /// ```
    pub const fn jitter_with_seed(self, seed: u64) -> Self {
        Self { jitter: Jitter::Seeded(seed), ..self }
    }

    /// The same, but seeded jitter draws for the use with this `number`.
    pub(crate) fn for_use(&self, number: usize) -> Self {
        // Odd and far from small, so that neighbouring seeds don't meet.
        const STRIDE: u64 = 0x9E37_79B9_7F4A_7C15;
        let Jitter::Seeded(seed) = self.jitter else { return self.clone() };
        self.clone().jitter_with_seed(seed.wrapping_add(STRIDE.wrapping_mul(number as u64)))
    }

    pub(crate) fn is_seeded(&self) -> bool {
        matches!(self.jitter, Jitter::Seeded(_))
    }

    /// The wait before `retry`, counted from 1, without jitter.
    fn whole_before(&self, retry: u32) -> Duration {
        // So many doublings take a nanosecond past the longest `Duration`.
        const MOST_DOUBLINGS: u32 = 96;
        let whole = match self.growth {
            Growth::Constant => self.first,
            Growth::Linear => self.first.saturating_mul(retry),
            Growth::Exponential => {
                (1..retry.min(MOST_DOUBLINGS)).fold(self.first, |wait, _| wait.saturating_add(wait))
            }
        };
        whole.min(self.cap)
    }

    /// The wait before `retry`, counted from 1, when the server has `asked` for at least so long. Its
    /// seed moves on with each draw.
    pub(crate) fn before(&mut self, retry: u32, asked: Duration) -> Duration {
        let whole = self.whole_before(retry);
        let mut rng = match self.jitter {
            Jitter::Off => return whole.max(asked),
            #[cfg(feature = "std")]
            Jitter::Fresh => Rng::new(),
            Jitter::Seeded(seed) => Rng::with_seed(seed),
        };
        let shortest = (whole - whole / 2).max(asked);
        let room = if asked < self.cap { self.cap - shortest } else { asked / 10 };
        let spread = (whole / 2).max(asked / 10).min(room);
        // Drawing in 128 bits would cost a firmware 2 KB, for waits of over a thousand years.
        let more = rng.u64(..=u64::try_from(spread.as_nanos()).unwrap_or(u64::MAX));
        self.jitter = Jitter::Seeded(rng.get_seed());
        shortest.saturating_add(Duration::from_nanos(more))
    }
}
