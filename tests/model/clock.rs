//! A virtual clock whose timers fire one at a time.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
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

/// A handle. It is `Send` and `'static` because a throttle's clock must be.
#[derive(Clone, Default)]
pub struct Clock(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    now: u64,
    made: usize,
    pending: BTreeMap<Key, Option<Waker>>,
}

impl Clock {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub fn now(&self) -> u64 {
        self.state().now
    }

    /// A timer of 0 has already fired.
    pub fn after(&self, span: u64, kind: Kind) -> Timer {
        let mut state = self.state();
        state.made += 1;
        let key = (state.now.saturating_add(span), kind, state.made);
        if span > 0 {
            state.pending.insert(key, None);
        }
        Timer { clock: self.clone(), key }
    }

    pub fn next_time(&self) -> Option<u64> {
        self.state().pending.keys().next().map(|key| key.0)
    }

    pub fn has_a_signal_due(&self) -> bool {
        let state = self.state();
        state.pending.keys().next().is_some_and(|key| (key.0, key.1) == (state.now, Kind::Signal))
    }

    pub fn fire_next(&self) {
        let (key, waker) = self.state().pending.pop_first().unwrap();
        self.state().now = key.0;
        waker.into_iter().for_each(Waker::wake);
    }

    pub fn wake_all(&self) {
        self.state().pending.values().flatten().for_each(Waker::wake_by_ref);
    }
}

pub struct Timer {
    clock: Clock,
    key: Key,
}

impl Future for Timer {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let mut state = self.clock.state();
        let Some(waker) = state.pending.get_mut(&self.key) else { return Poll::Ready(()) };
        *waker = Some(cx.waker().clone());
        Poll::Pending
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        self.clock.state().pending.remove(&self.key);
    }
}
