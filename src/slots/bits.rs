//! A word's worth of bits that any thread or interrupt may set, and that one owner takes.

#[cfg(not(target_has_atomic = "ptr"))]
pub(super) use flags::Bits;
#[cfg(target_has_atomic = "ptr")]
pub(super) use word::Bits;

#[cfg(target_has_atomic = "ptr")]
mod word {
    #[cfg(not(test))]
    use core::sync::atomic::AtomicUsize;
    use core::sync::atomic::Ordering::{AcqRel, Acquire};
    #[cfg(test)]
    use loom::sync::atomic::AtomicUsize;

    #[derive(Default)]
    pub(in crate::slots) struct Bits(AtomicUsize);

    impl Bits {
        /// Says whether none was set before.
        #[inline]
        pub(in crate::slots) fn set(&self, bit: usize) -> bool {
            self.0.fetch_or(1 << bit, AcqRel) == 0
        }

        #[inline]
        pub(in crate::slots) fn any(&self) -> bool {
            self.0.load(Acquire) != 0
        }

        /// Whoever sets a bit later sees all that was written before this. A load wouldn't do.
        #[inline]
        pub(in crate::slots) fn synchronize(&self) {
            self.0.fetch_or(0, AcqRel);
        }

        pub(in crate::slots) fn take(&self, bit: usize) -> bool {
            self.0.fetch_and(!(1 << bit), AcqRel) & (1 << bit) != 0
        }

        #[inline]
        pub(in crate::slots) fn take_all(&self) -> usize {
            self.0.swap(0, AcqRel)
        }
    }
}

/// Some chips can only load and store, and a lock would hang an interrupt. A bit that is set again
/// between the load and the store of `take` is not lost, since its slot is polled after both.
#[cfg(not(target_has_atomic = "ptr"))]
mod flags {
    use crate::storage::GROUP;
    use core::sync::atomic::{AtomicBool, Ordering::SeqCst, fence};

    #[derive(Default)]
    pub(in crate::slots) struct Bits([AtomicBool; GROUP]);

    impl Bits {
        /// It can't tell whether this was the first, so it says that each one was.
        pub(in crate::slots) fn set(&self, bit: usize) -> bool {
            self.0[bit].store(true, SeqCst);
            true
        }

        pub(in crate::slots) fn any(&self) -> bool {
            self.0.iter().any(|flag| flag.load(SeqCst))
        }

        pub(in crate::slots) fn synchronize(&self) {
            fence(SeqCst);
        }

        pub(in crate::slots) fn take(&self, bit: usize) -> bool {
            let was_set = self.0[bit].load(SeqCst);
            if was_set {
                self.0[bit].store(false, SeqCst);
            }
            was_set
        }

        pub(in crate::slots) fn take_all(&self) -> usize {
            (0..GROUP).fold(0, |word, bit| word | usize::from(self.take(bit)) << bit)
        }
    }
}
