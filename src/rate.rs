//! How often attempts may start. A batch and a throttle each keep to a `Rate` in their own way.

use core::time::Duration;

/// Timers are coarse, so shorter spacings are slept together, as groups of this length.
const SHORTEST_SLEEP: Duration = Duration::from_millis(20);

/// How often attempts may start, for [`rate_limit`](crate::Batch::rate_limit) and its kin.
///
/// Unless it is a [`bucket`](Self::bucket), no span shorter than the period ever holds more than `n`
/// starts, and they are evenly spaced. Timers are coarse, so spacings under 20 ms are rounded up
/// into groups: 1,000 a second is 20 at a time, every 20 ms.
///
/// ```
/// use futures_settle::Rate;
/// use std::time::Duration;
///
/// const POLITE: Rate = Rate::per_second(2); // one start every 500 ms
/// const QUOTA: Rate = Rate::new(5000, Duration::from_secs(3600)).burst(100);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Rate {
    n: u32,
    period: Duration,
    /// How many may start together.
    burst: u32,
    is_bucket: bool,
}

impl Rate {
    /// `n` starts in each `period`. 0 means 1, and a period of zero means no limit.
    pub const fn new(n: u32, period: Duration) -> Self {
        Self { n: if n == 0 { 1 } else { n }, period, burst: 1, is_bucket: false }
    }

    /// `n` starts a second.
    pub const fn per_second(n: u32) -> Self {
        Self::new(n, Duration::from_secs(1))
    }

    /// `n` starts a minute.
    pub const fn per_minute(n: u32) -> Self {
        Self::new(n, Duration::from_secs(60))
    }

    /// Lets `burst` attempts start together, up to `n`. 0 means 1.
    ///
    /// At most that many start in any span shorter than `burst` spacings. Being idle earns no more,
    /// and a period still holds at most `n`.
    pub const fn burst(self, burst: u32) -> Self {
        let burst = if burst == 0 { 1 } else { burst };
        Self { burst: if burst > self.n { self.n } else { burst }, is_bucket: false, ..self }
    }

    /// Makes it a token bucket: `size` attempts may start at once, even if that is more than `n`,
    /// and they come back at the rate. It starts full. 0 means 1.
    ///
    /// A span of length `t` holds at most `size` + `t` × the rate. Starts are never grouped beyond
    /// `size`, so a bucket that refills within a tick of the timer falls short of its rate. Of
    /// [`burst`](Self::burst) and `bucket`, the last call counts.
    ///
    /// ```
    /// # use futures_settle::Rate;
    /// const API: Rate = Rate::per_second(2).bucket(40); // 40 at once, and then 2 a second
    /// ```
    pub const fn bucket(self, size: u32) -> Self {
        Self { burst: if size == 0 { 1 } else { size }, is_bucket: true, ..self }
    }

    pub(crate) fn n(&self) -> u64 {
        self.n.into()
    }

    pub(crate) fn period(&self) -> Duration {
        self.period
    }

    pub(crate) fn is_bucket(&self) -> bool {
        self.is_bucket
    }

    /// How much may start together: the burst, or a group if that is larger. The period must not be
    /// zero.
    pub(crate) fn group(&self) -> u64 {
        let burst = u64::from(self.burst);
        if self.is_bucket { burst } else { self.starts_a_sleep().clamp(burst, self.n.into()) }
    }

    /// How much of its `group` must be free for this cost to start.
    pub(crate) fn needs(&self, group: u64, cost: u64) -> u64 {
        // A group that the caller didn't ask for may be overdrawn, or costs that just fail to fit
        // in it would halve the rate.
        let may_overdraw = group > self.burst.into() && cost <= group;
        if may_overdraw { 1 } else { cost.min(group) }
    }

    /// The fewest starts whose spacings add up to a sleep. The period must not be zero.
    pub(crate) fn starts_a_sleep(&self) -> u64 {
        let starts =
            (SHORTEST_SLEEP.as_nanos() * u128::from(self.n)).div_ceil(self.period.as_nanos());
        starts.try_into().unwrap_or(u64::MAX)
    }

    /// The time that `starts` spacings take, rounded up.
    pub(crate) fn spacings(&self, starts: u64) -> Duration {
        from_nanos(self.period.as_nanos().saturating_mul(starts.into()).div_ceil(self.n.into()))
    }
}

/// Saturates.
pub(crate) fn from_nanos(nanos: u128) -> Duration {
    const SECOND: u128 = 1_000_000_000;
    u64::try_from(nanos / SECOND)
        .map_or(Duration::MAX, |seconds| Duration::new(seconds, (nanos % SECOND) as u32))
}
