//! The life of a batch: set up, running, ended.

use super::Driver;
use crate::chain::{Chain, ErrOf, OkOf, Parts, SetupOf};
use crate::outputs::Store;
use alloc::boxed::Box;
use core::fmt;
use core::mem::{self, ManuallyDrop};

pub(crate) enum Life<P: Parts, S> {
    Unpolled(SetupOf<P>),
    Running(Owned<Box<Driver<P, S>>>),
    /// It has completed or panicked.
    Ended,
}

/// Drops its value through a pointer. Otherwise the driver's destructor would be compiled for every
/// step of a chain, and not only for the last.
pub(crate) struct Owned<T> {
    value: ManuallyDrop<Option<T>>,
    drop: fn(&mut Option<T>),
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        (self.drop)(&mut self.value);
    }
}

impl<P: Parts, S> Life<P, S> {
    pub(crate) fn driver(&self) -> Option<&Driver<P, S>> {
        if let Self::Running(driver) = self { driver.value.as_deref() } else { None }
    }

    pub(crate) fn driver_mut(&mut self) -> Option<&mut Driver<P, S>> {
        if let Self::Running(driver) = self { driver.value.as_deref_mut() } else { None }
    }
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> Life<P, S> {
    /// Gives `None` if the batch has ended. If `poll` panics it ends, and drops all its tasks.
    #[inline]
    pub(crate) fn poll<R>(
        &mut self,
        results: impl FnOnce() -> S,
        poll: impl FnOnce(&mut Driver<P, S>) -> R,
    ) -> Option<R> {
        struct End<'a, P: Parts, S>(&'a mut Life<P, S>);

        impl<P: Parts, S> Drop for End<'_, P, S> {
            fn drop(&mut self) {
                self.0.end();
            }
        }

        if let Self::Unpolled(_) = self {
            self.begin(results());
        }
        let on_panic = End(self);
        let polled = on_panic.0.driver_mut().map(poll);
        mem::forget(on_panic);
        polled
    }

    #[inline(never)]
    fn begin(&mut self, results: S) {
        if let Self::Unpolled(setup) = mem::replace(self, Self::Ended) {
            let value = ManuallyDrop::new(Some(Box::new(Driver::new(setup, results))));
            *self = Self::Running(Owned { value, drop: |driver| *driver = None });
        }
    }
}

impl<P: Parts, S> Life<P, S> {
    /// Apart, so that a debug build has room for a whole life on its stack only now.
    #[inline(never)]
    pub(crate) fn end(&mut self) {
        *self = Self::Ended;
    }
}

impl<P: Parts, S> fmt::Debug for Life<P, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = match (self, self.driver()) {
            (Self::Unpolled(setup), _) => (setup.settings.limit, 0, 0),
            (_, Some(Driver { tasks, .. })) => {
                (tasks.settings.limit, tasks.input.taken, tasks.input.unsettled)
            }
            (_, None) => return f.write_str("None"),
        };
        let (limit, taken, unsettled) = counts;
        write!(f, "Some(Tasks {{ limit: {limit}, taken: {taken}, unsettled: {unsettled}, .. }})")
    }
}
