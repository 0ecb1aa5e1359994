//! The lock that all handles share, and what is done after it is released.
//!
//! Wakers, the clock, sleeps and subscribers are foreign code, so none is used or dropped under it.

use super::clock::{Clock, Sleep};
use super::gate::Gate;
use super::line::Line;
use alloc::sync::{Arc, Weak};
use alloc::task::Wake;
use core::mem;
use core::task::{Context, Waker};
use core::time::Duration;
#[cfg(test)]
use loom::sync::{Mutex, MutexGuard};
#[cfg(not(test))]
use std::sync::{Mutex, MutexGuard};

/// The watchdog may be this early, so that starts in quick succession share its sleep.
const WATCHDOG_SLACK: Duration = Duration::from_millis(10);

pub(super) struct Shared {
    pub(super) clock: Clock,
    state: Mutex<State>,
}

pub(super) struct State {
    pub(super) line: Line,
    pub(super) gate: Gate,
    /// When the watchdog rouses the line, in case its head is no longer polled.
    watched_until: Option<Duration>,
    watchdog: Option<Sleep>,
    /// Its sleep has ended, or wants to be polled again.
    watchdog_woke: bool,
    #[cfg(feature = "tracing")]
    was_held: bool,
}

/// Where a change comes from. A timer such as tokio's makes sleeps only inside its runtime.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Poll,
    Anywhere,
}

impl Shared {
    pub(super) fn new(limit: usize, clock: Clock) -> Self {
        let state = State {
            line: Line::new(limit),
            gate: Gate::new(),
            watched_until: None,
            watchdog: None,
            watchdog_woke: false,
            #[cfg(feature = "tracing")]
            was_held: false,
        };
        Self { clock, state: Mutex::new(state) }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing under this lock panics")
    }

    /// Applies `change` at the present time, and wakes whomever that concerns.
    pub(super) fn update<R>(
        self: &Arc<Self>,
        origin: Origin,
        change: impl FnOnce(&mut State) -> R,
    ) -> R {
        let now = self.clock.now();
        let mut guard = self.lock();
        let state = &mut *guard;
        state.gate.advance(now, state.line.running() + state.line.queued() > 0);
        let changed = change(state);
        state.line.dispatch(&state.gate);
        let (old_watchdog, new_watchdog) = state.keep_watch(origin);
        let wakes = mem::take(&mut state.line.wakes);
        #[cfg(feature = "tracing")]
        let (is_held, was_held) =
            (state.gate.is_held(), mem::replace(&mut state.was_held, state.gate.is_held()));
        drop(guard);

        wakes.wake();
        if let Some(until) = new_watchdog {
            self.set_watchdog(now, until, old_watchdog);
        }
        #[cfg(feature = "tracing")]
        match (was_held, is_held) {
            (false, true) => tracing::info!(target: "futures_settle", "throttle holds"),
            (true, false) => tracing::info!(target: "futures_settle", "throttle's hold ended"),
            _ => {}
        }
        changed
    }

    fn set_watchdog(self: &Arc<Self>, now: Duration, until: Duration, former: Option<Sleep>) {
        let waker = Waker::from(Arc::new(Watchdog { shared: Arc::downgrade(self), until }));
        let mut sleep = self.clock.sleep(now, until, former);
        if sleep.poll(&mut Context::from_waker(&waker)).is_ready() {
            return waker.wake();
        }
        let mut state = self.lock();
        let _dropped_outside_the_lock = if state.watched_until == Some(until) {
            state.watchdog.replace(sleep)
        } else {
            Some(sleep)
        };
        drop(state);
    }
}

impl State {
    /// Gives the watchdog's sleep if it is to be replaced, and the end of the one to poll.
    fn keep_watch(&mut self, origin: Origin) -> (Option<Sleep>, Option<Duration>) {
        let wanted = self.line.time_to_check(&self.gate);
        match (wanted, self.watched_until.filter(|_| !self.watchdog_woke)) {
            (Some(_), None) if origin == Origin::Anywhere => self.line.rouse(),
            (Some(_), Some(_)) if origin == Origin::Anywhere => {}
            (Some(wanted), Some(set)) if set <= wanted && wanted - set <= WATCHDOG_SLACK => {}
            _ => {
                (self.watched_until, self.watchdog_woke) = (wanted, false);
                return (self.watchdog.take(), wanted);
            }
        }
        (None, None)
    }
}

/// The waker of the watchdog's sleep. A timer may call it under a lock of its own, or too early, so
/// it leaves the clock and the sleep to those that it wakes.
struct Watchdog {
    shared: Weak<Shared>,
    until: Duration,
}

impl Wake for Watchdog {
    fn wake(self: Arc<Self>) {
        let Some(shared) = self.shared.upgrade() else { return };
        let mut state = shared.lock();
        if state.watched_until == Some(self.until) {
            state.watchdog_woke = true;
            state.line.rouse();
        }
        let wakes = mem::take(&mut state.line.wakes);
        drop(state);
        wakes.wake();
    }
}
