//! The `FuturesUnordered`. Its futures are groups of slots, so one trip through its queue reports
//! up to a word's worth of wakes.

use super::wakes::Wakes;
use crate::sync::Arc;
use alloc::vec::Vec;
use core::pin::Pin;
use core::task::{Context, Poll, Waker};
use futures::stream::{FuturesUnordered, Stream};
use spin::mutex::SpinMutex;

pub(super) struct Set {
    groups: FuturesUnordered<GroupFuture>,
    woken: Woken,
}

/// One task polls the set and its groups, so the lock is never contended. It keeps them `Send`.
type Woken = Arc<SpinMutex<Vec<usize>>>;

impl Set {
    pub(super) fn new() -> Self {
        let groups = FuturesUnordered::new();
        groups.push(GroupFuture::Idle);
        Self { groups, woken: Arc::default() }
    }

    pub(super) fn add(&mut self, number: usize, wakes: Arc<Wakes>) {
        self.groups.push(GroupFuture::Slots { number, wakes, woken: self.woken.clone() });
    }

    /// Reports the groups that are new or were woken, and has `waker` woken when the next one is.
    pub(super) fn poll(&mut self, waker: &Waker, report: impl FnMut(usize)) {
        // No group ever completes.
        let _ = Pin::new(&mut self.groups).poll_next(&mut Context::from_waker(waker));
        let mut woken = self.woken.lock();
        woken.iter().copied().for_each(report);
        woken.clear();
    }
}

enum GroupFuture {
    Slots {
        number: usize,
        wakes: Arc<Wakes>,
        woken: Woken,
    },
    /// Only for speed: a set that has polled all its futures asks its executor for another poll.
    Idle,
}

impl Future for GroupFuture {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if let Self::Slots { number, wakes, woken } = &*self {
            wakes.register(cx.waker());
            // The set doesn't promise that this poll sees what its waker wrote.
            wakes.synchronize();
            woken.lock().push(*number);
        }
        Poll::Pending
    }
}
