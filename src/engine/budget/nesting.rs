//! What a batch shares with those that are nested in its tasks, since all draw on one budget of
//! their executor.

#[cfg(not(feature = "std"))]
pub(crate) use alone::*;
#[cfg(feature = "std")]
pub(crate) use shared::*;

#[cfg(feature = "std")]
mod shared {
    use core::cell::Cell;

    std::thread_local! {
        static SERVED: Cell<usize> = const { Cell::new(0) };
        static FRESH: Cell<bool> = const { Cell::new(true) };
    }

    #[inline]
    pub(crate) fn served() -> usize {
        SERVED.get()
    }

    #[inline]
    pub(crate) fn add_served(served: usize) {
        SERVED.set(SERVED.get().wrapping_add(served));
    }

    #[inline]
    pub(crate) fn lose_freshness() {
        FRESH.set(false);
    }

    pub(crate) struct Nesting {
        outer_is_fresh: bool,
        pub(crate) fresh: bool,
    }

    impl Nesting {
        #[inline]
        pub(crate) fn enter(resumed: bool) -> Self {
            let outer_is_fresh = FRESH.get();
            FRESH.set(outer_is_fresh && resumed);
            Self { outer_is_fresh, fresh: outer_is_fresh && resumed }
        }
    }

    impl Drop for Nesting {
        #[inline]
        fn drop(&mut self) {
            FRESH.set(self.outer_is_fresh);
        }
    }
}

/// Without `std`, each batch is on its own.
#[cfg(not(feature = "std"))]
mod alone {
    pub(crate) fn served() -> usize {
        0
    }

    pub(crate) fn add_served(_: usize) {}

    pub(crate) fn lose_freshness() {}

    pub(crate) struct Nesting {
        pub(crate) fresh: bool,
    }

    impl Nesting {
        pub(crate) fn enter(resumed: bool) -> Self {
            Self { fresh: resumed }
        }
    }
}
