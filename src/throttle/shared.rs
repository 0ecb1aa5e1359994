//! The lock that all handles share, and the watchdog: a sleep that ends when the head of the queue
//! should have come, in case that is no longer polled.
//!
//! Wakers, the clock, sleeps and subscribers are the user's code, so none is used or dropped under
//! the lock.

use super::clock::{Clock, Sleep};
use super::state::State;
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
    locked: Mutex<Locked>,
}

#[derive(Default)]
struct Locked {
    state: State,
    /// The end of the watchdog's sleep, unless that has woken.
    watched_until: Option<Duration>,
    watchdog: Option<Sleep>,
    #[cfg(feature = "tracing")]
    was_held: bool,
}

/// Where a change comes from. A timer such as tokio's makes sleeps only inside its runtime, so only
/// a poll can set the watchdog.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Poll,
    Anywhere,
}

impl Shared {
    pub(super) fn new(limit: usize, clock: Clock) -> Self {
        let locked = Locked { state: State::new(limit), ..Locked::default() };
        Self { clock, locked: Mutex::new(locked) }
    }

    fn lock(&self) -> MutexGuard<'_, Locked> {
        self.locked.lock().expect("nothing under this lock panics")
    }

    /// Applies `change` at the present time, and wakes whomever that concerns.
    pub(super) fn update<R>(
        self: &Arc<Self>,
        origin: Origin,
        change: impl FnOnce(&mut State) -> R,
    ) -> R {
        let now = self.clock.now();
        let mut locked = self.lock();
        let state = &mut locked.state;
        state.advance(now);
        let changed = change(state);
        state.dispatch();
        let (former_sleep, watch_until) = locked.keep_watch(origin);
        let wakers = mem::take(&mut locked.state.wakers);
        #[cfg(feature = "tracing")]
        let event = locked.hold_event();
        drop(locked);

        wakers.into_iter().for_each(Waker::wake);
        if let Some(until) = watch_until {
            self.set_watchdog(now, until, former_sleep);
        }
        #[cfg(feature = "tracing")]
        if let Some(event) = event {
            tracing::info!(target: "futures_settle", "{event}");
        }
        changed
    }

    fn set_watchdog(self: &Arc<Self>, now: Duration, until: Duration, former: Option<Sleep>) {
        let waker = Waker::from(Arc::new(Watchdog { shared: Arc::downgrade(self), until }));
        let mut sleep = self.clock.sleep(now, until, former);
        if sleep.poll(&mut Context::from_waker(&waker)).is_ready() {
            return waker.wake();
        }
        let mut locked = self.lock();
        // If it has woken already, it is kept for the next poll to go on with.
        let is_wanted = locked.watched_until.map_or(locked.state.queued() > 0, |set| set == until);
        let _dropped_outside_the_lock =
            if is_wanted { locked.watchdog.replace(sleep) } else { Some(sleep) };
        drop(locked);
    }
}

impl Locked {
    /// Gives the watchdog's sleep if it is to be replaced, and the end of the one to set.
    fn keep_watch(&mut self, origin: Origin) -> (Option<Sleep>, Option<Duration>) {
        let wanted = self.state.time_to_check();
        let early_by =
            wanted.zip(self.watched_until).and_then(|(wanted, set)| wanted.checked_sub(set));
        if early_by.is_some_and(|early_by| early_by <= WATCHDOG_SLACK) {
            return (None, None);
        }
        if wanted.is_some() && origin == Origin::Anywhere {
            // The poll of any of them sets it. Until then the former sleep stays, in case none comes.
            self.state.wake_a_few();
            return (None, None);
        }
        self.watched_until = wanted;
        (self.watchdog.take(), wanted)
    }

    #[cfg(feature = "tracing")]
    fn hold_event(&mut self) -> Option<&'static str> {
        let admission = &self.state.admission;
        let is_held = admission.now < admission.held_until() || admission.limiter.is_down();
        let event = if is_held { "throttle holds" } else { "throttle's hold ended" };
        (mem::replace(&mut self.was_held, is_held) != is_held).then_some(event)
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
        let mut locked = shared.lock();
        if locked.watched_until.take_if(|until| *until == self.until).is_some() {
            locked.state.wake_all_that_fit();
        }
        let wakers = mem::take(&mut locked.state.wakers);
        drop(locked);
        wakers.into_iter().for_each(Waker::wake);
    }
}
