//! A virtual clock whose timers fire one at a time.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

/// Within an instant, timers fire in this order, and then in the order in which they were made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Signal,
    Attempt,
    /// A sleep that the batch asked for.
    Library,
    /// A task, a permit or the consumer.
    Arrival,
}

pub type Key = (u64, Kind, usize);

#[derive(Default)]
pub struct Clock {
    now: Cell<u64>,
    made: Cell<usize>,
    pending: RefCell<BTreeMap<Key, Option<Waker>>>,
}

impl Clock {
    pub fn now(&self) -> u64 {
        self.now.get()
    }

    /// A timer of 0 has already fired.
    pub fn after(&self, span: u64, kind: Kind) -> Timer<'_> {
        let key = (self.now().saturating_add(span), kind, self.made.replace(self.made.get() + 1));
        if span > 0 {
            self.pending.borrow_mut().insert(key, None);
        }
        Timer { clock: self, key }
    }

    pub fn next_time(&self) -> Option<u64> {
        self.pending.borrow().keys().next().map(|key| key.0)
    }

    pub fn fire_next(&self) {
        let (key, waker) = self.pending.borrow_mut().pop_first().unwrap();
        self.now.set(key.0);
        waker.into_iter().for_each(Waker::wake);
    }

    pub fn wake_all(&self) {
        self.pending.borrow().values().flatten().for_each(Waker::wake_by_ref);
    }
}

pub struct Timer<'a> {
    clock: &'a Clock,
    key: Key,
}

impl Future for Timer<'_> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let mut pending = self.clock.pending.borrow_mut();
        let Some(waker) = pending.get_mut(&self.key) else { return Poll::Ready(()) };
        *waker = Some(cx.waker().clone());
        Poll::Pending
    }
}

impl Drop for Timer<'_> {
    fn drop(&mut self) {
        self.clock.pending.borrow_mut().remove(&self.key);
    }
}
