//! The life of a batch: set up, running, ended.

use super::Engine;
use crate::chain::{Chain, ErrOf, OkOf, Parts, SetupOf};
use crate::outputs::Store;
use core::fmt;
use core::mem::{self, ManuallyDrop};

pub(crate) enum Life<P: Parts, S> {
    Unpolled(SetupOf<P>),
    Running(Owned<Engine<P, S>>),
    /// It has completed or panicked.
    Ended,
}

/// Drops its value through a pointer. Otherwise the engine's destructor would be compiled for every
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
    pub(crate) fn engine(&self) -> Option<&Engine<P, S>> {
        if let Self::Running(engine) = self { engine.value.as_ref() } else { None }
    }

    #[inline]
    pub(crate) fn engine_mut(&mut self) -> Option<&mut Engine<P, S>> {
        if let Self::Running(engine) = self { engine.value.as_mut() } else { None }
    }
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> Life<P, S> {
    /// Gives `None` if the batch has ended. If `poll` panics it ends, and drops all its tasks.
    #[inline]
    pub(crate) fn poll<R>(
        &mut self,
        results: impl FnOnce() -> S,
        poll: impl FnOnce(&mut Engine<P, S>) -> R,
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
        let polled = on_panic.0.engine_mut().map(poll);
        mem::forget(on_panic);
        polled
    }

    #[inline(never)]
    fn begin(&mut self, results: S) {
        if let Self::Unpolled(setup) = mem::replace(self, Self::Ended) {
            let value = ManuallyDrop::new(Some(Engine::new(setup, results)));
            *self = Self::Running(Owned { value, drop: |engine| *engine = None });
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
        #[derive(Clone, Copy)]
        struct Tasks(usize, usize, usize);

        impl fmt::Debug for Tasks {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct("Tasks")
                    .field("limit", &self.0)
                    .field("taken", &self.1)
                    .field("unsettled", &self.2)
                    .finish_non_exhaustive()
            }
        }

        let tasks = match (self, self.engine().map(Engine::tasks)) {
            (Self::Unpolled(setup), _) => Some(Tasks(setup.settings.limit, 0, 0)),
            (_, tasks) => {
                tasks.map(|it| &it.intake).map(|it| Tasks(it.limit, it.taken, it.unsettled))
            }
        };
        tasks.fmt(f)
    }
}
