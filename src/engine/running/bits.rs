//! A word's worth of bits that any thread or interrupt may set, and that one owner takes.

#[cfg(not(target_has_atomic = "ptr"))]
pub(super) use flags::Bits;
#[cfg(target_has_atomic = "ptr")]
pub(super) use word::Bits;

#[cfg(target_has_atomic = "ptr")]
mod word {
    use core::sync::atomic::AtomicUsize;
    use core::sync::atomic::Ordering::{AcqRel, Acquire};

    #[derive(Default)]
    pub(crate) struct Bits(AtomicUsize);

    impl Bits {
        /// Says whether none was set before.
        pub(crate) fn set(&self, bit: usize) -> bool {
            self.0.fetch_or(1 << bit, AcqRel) == 0
        }

        pub(crate) fn any(&self) -> bool {
            self.0.load(Acquire) != 0
        }

        pub(crate) fn take(&self) -> usize {
            if self.any() { self.0.swap(0, AcqRel) } else { 0 }
        }
    }
}

/// Some chips can only load and store, and a lock would hang an interrupt. A bit that is set again
/// between the load and the store of `take` is not lost, since its job is polled after both.
#[cfg(not(target_has_atomic = "ptr"))]
mod flags {
    use core::sync::atomic::{AtomicBool, Ordering::SeqCst};

    #[derive(Default)]
    pub(crate) struct Bits([AtomicBool; usize::BITS as usize]);

    impl Bits {
        /// It can't tell whether this was the first, so it says that each one was.
        pub(crate) fn set(&self, bit: usize) -> bool {
            self.0[bit].store(true, SeqCst);
            true
        }

        pub(crate) fn any(&self) -> bool {
            self.0.iter().any(|flag| flag.load(SeqCst))
        }

        pub(crate) fn take(&self) -> usize {
            let set = self.0.iter().enumerate().filter(|(_, flag)| flag.load(SeqCst));
            set.inspect(|(_, flag)| flag.store(false, SeqCst)).map(|(bit, _)| 1 << bit).sum()
        }
    }
}
