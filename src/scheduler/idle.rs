//! Waiting until no job exists.

use super::shared::Shared;
use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use core::fmt;
use core::pin::Pin;
use core::task::{Context, Poll, Waker};
use futures::future::FusedFuture;

#[derive(Clone, Copy)]
enum Watch {
    Unpolled,
    /// It has this key among the watchers, until the last job leaves and removes them all.
    Watching(u64),
    Done,
}

pub(super) struct Idle {
    shared: Arc<Shared>,
    watch: Watch,
}

impl Idle {
    pub(super) fn new(shared: Arc<Shared>) -> Self {
        Self { shared, watch: Watch::Unpolled }
    }

    /// Gives the next watch, and the waker that is left over, to be dropped outside the lock.
    fn poll_locked(&self, waker: Waker) -> (Watch, Option<Waker>) {
        let mut state = self.shared.lock();
        let key = match self.watch {
            Watch::Unpolled if self.shared.jobs(&state) > 0 => {
                state.next_watcher += 1;
                state.next_watcher
            }
            Watch::Watching(key) if state.idle_watchers.contains_key(&key) => key,
            _ => return (Watch::Done, Some(waker)),
        };
        (Watch::Watching(key), state.idle_watchers.insert(key, waker))
    }
}

impl Future for Idle {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let (watch, _left_over) = self.poll_locked(cx.waker().clone());
        self.watch = watch;
        if self.is_terminated() { Poll::Ready(()) } else { Poll::Pending }
    }
}

impl FusedFuture for Idle {
    fn is_terminated(&self) -> bool {
        matches!(self.watch, Watch::Done)
    }
}

impl Drop for Idle {
    fn drop(&mut self) {
        let Watch::Watching(key) = self.watch else { return };
        let mut state = self.shared.lock();
        let _dropped_outside_the_lock = state.idle_watchers.remove(&key);
        if state.idle_watchers.is_empty() {
            // An emptied map keeps its last node.
            state.idle_watchers = BTreeMap::new();
        }
        drop(state);
    }
}

impl fmt::Debug for Idle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Idle").finish_non_exhaustive()
    }
}
