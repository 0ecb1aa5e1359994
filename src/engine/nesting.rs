//! What a batch shares with those that are nested in its tasks, since all draw on one budget of
//! their executor. Without `std`, each batch is on its own.

use core::cell::Cell;

struct Shared {
    /// The polls of woken jobs by all batches on this thread. It wraps.
    polls: Cell<usize>,
    /// Whether the enclosing batches have polled nothing else since the executor polled them.
    is_fresh: Cell<bool>,
}

impl Shared {
    const fn new() -> Self {
        Self { polls: Cell::new(0), is_fresh: Cell::new(true) }
    }

    #[inline]
    fn with<R>(use_it: impl FnOnce(&Self) -> R) -> R {
        #[cfg(feature = "std")]
        std::thread_local!(static SHARED: Shared = const { Shared::new() });
        #[cfg(feature = "std")]
        return SHARED.with(use_it);
        #[cfg(not(feature = "std"))]
        use_it(&Self::new())
    }
}

#[inline]
pub(super) fn polls() -> usize {
    Shared::with(|shared| shared.polls.get())
}

#[inline]
pub(super) fn add_polls(polls: usize) {
    Shared::with(|shared| shared.polls.set(shared.polls.get().wrapping_add(polls)));
}

/// Gives what it was before.
#[inline]
pub(super) fn set_fresh(is_fresh: bool) -> bool {
    Shared::with(|shared| shared.is_fresh.replace(is_fresh))
}

/// Lasts for one poll of a batch, and then gives the enclosing batch its freshness back.
pub(crate) struct Nesting {
    pub(super) outer_is_fresh: bool,
}

impl Drop for Nesting {
    #[inline]
    fn drop(&mut self) {
        set_fresh(self.outer_is_fresh);
    }
}
