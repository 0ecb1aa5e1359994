//! How wakes reach a batch. A waker for each slot and a set for the groups pay off only for many.

/// A batch that runs at most this many tasks at once is small.
const SMALL: usize = 8;

/// Embassy's timers take no waker but the executor's, unless they are given a queue of fixed size.
const IS_FIRMWARE: bool = cfg!(target_os = "none");

/// Each costs a poll for every wake, so there is a bound.
const SHARED_ATTEMPTS_IN_FIRMWARE: usize = 32;

/// Enough for both timeouts and a backoff.
const SHARED_SLEEPS_IF_SMALL: usize = 3;

#[derive(Clone, Copy)]
pub(crate) struct Wiring {
    /// The slots below this number use the batch's waker, and so count as woken in every poll.
    pub(super) shared: usize,
    /// Group 0 wakes the batch itself, and is not in the set.
    pub(super) direct: bool,
}

impl Wiring {
    /// `tasks` is only a hint.
    #[inline]
    pub(crate) fn of_attempts(limit: usize, tasks: Option<usize>) -> Self {
        let shared =
            if IS_FIRMWARE { SHARED_ATTEMPTS_IN_FIRMWARE } else { usize::from(limit == 1) };
        Self { shared, direct: limit.min(tasks.unwrap_or(limit)) <= SMALL }
    }

    /// That of the sleeps of the same batch.
    pub(crate) fn of_sleeps(self) -> Self {
        let shared = if self.direct { SHARED_SLEEPS_IF_SMALL } else { 0 };
        Self { shared: if IS_FIRMWARE { usize::MAX } else { shared }, ..self }
    }
}
