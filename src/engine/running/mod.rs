//! The jobs of a batch, and the `FuturesUnordered` that owns and polls them.
//!
//! An entry of the set costs an allocation, and each wake a trip through its queue. So its entries
//! are [groups](group) of jobs. A group that has polled any job comes out of the set. The driver
//! takes its outcomes and refills it in place, and it goes back. An empty one is dropped.
//!
//! Only [direct](direct) jobs need no set.

mod bits;
mod direct;
mod group;
mod wakes;

use super::job::{Job, OutcomeOf, Stage};
use crate::chain::{Chain, Parts};
use crate::sync::Arc;
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::pin::Pin;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use core::task::{Context, Poll, Waker};
use direct::Direct;
use futures::stream::{FuturesUnordered, StreamExt};
use group::Group;

/// A job, with the wakers that have it polled.
pub(super) struct Slot<'a, P: Parts> {
    pub(super) job: &'a mut Job<P>,
    pub(super) waker: &'a Waker,
    /// For its timeouts.
    pub(super) timer_waker: &'a Waker,
}

impl<P: Chain> Slot<'_, P> {
    /// Has the job wait for its sleep, which has just been started.
    pub(super) fn wait_in(&mut self, stage: Stage) {
        self.job.stage = stage;
        if self.job.sleep.has_ended(self.waker) {
            self.waker.wake_by_ref();
        }
    }
}

/// What the driver has to deal with.
pub(super) enum Event<'a, P: Parts> {
    /// The outcome is taken where it lies, which is faster than passing it on.
    Finished(&'a mut Option<OutcomeOf<P>>),
    TimerWoke(TimerWake),
}

#[derive(Clone, Copy)]
pub(super) struct TimerWake {
    /// False for a direct job, whose wakes can't be told apart.
    pub(super) is_certain: bool,
    /// The timer woke while a stream's consumer was away, and the attempt had been woken too.
    pub(super) waited_for_consumer: bool,
}

#[derive(PartialEq, Eq)]
pub(super) enum Handled {
    Yes,
    NothingToDo,
    /// No further event is to follow in this poll. A timer's event comes again in the next.
    NotYet,
}

pub(super) struct Running<P: Parts> {
    direct: Direct<P>,
    /// The group that is out of the set.
    current: Option<Box<Group<P>>>,
    /// Made for the first group that has to wait.
    set: Option<FuturesUnordered<Entry<P>>>,
    has_timeouts: bool,
    /// For a stream with timeouts.
    consumer_is_away: Option<Arc<AtomicBool>>,
}

impl<P: Chain> Running<P> {
    pub(super) fn new(limit: usize, is_stream: bool, has_timeouts: bool) -> Self {
        Self {
            direct: Direct::new(limit, is_stream),
            current: None,
            set: None,
            has_timeouts,
            consumer_is_away: (is_stream && has_timeouts).then(Arc::default),
        }
    }

    pub(super) fn set_consumer_away(&mut self) {
        if let Some(is_away) = &self.consumer_is_away {
            is_away.store(true, Relaxed);
        }
    }

    pub(super) fn begin_poll(&mut self) {
        let was_away = self.consumer_is_away.as_ref().filter(|is_away| is_away.load(Relaxed));
        self.direct.begin_poll(was_away.inspect(|it| it.store(false, Relaxed)).is_some());
    }

    /// Has `fill` put something in a vacant job and poll it. It may leave the job vacant.
    #[inline]
    pub(super) fn push(&mut self, waker: &Waker, fill: impl FnOnce(&mut Slot<'_, P>)) {
        match self.direct.vacant_job() {
            Some(job) => fill(&mut Slot { job, waker, timer_waker: waker }),
            None => self.group_with_room().push(fill),
        }
    }

    /// Trying a few of the set's entries keeps tasks from being spread over ever more groups.
    #[inline]
    fn group_with_room(&mut self) -> &mut Group<P> {
        if self.current.as_ref().is_some_and(|group| group.is_full()) {
            self.put_back();
        }
        let mut in_set = self.set.iter_mut().flatten().take(8).filter_map(|entry| entry.0.as_mut());
        let found = self.current.is_none().then(|| in_set.find(|it| !it.is_full()));
        let new = || Group::new(self.has_timeouts, self.consumer_is_away.clone());
        found.flatten().unwrap_or_else(|| self.current.get_or_insert_with(new))
    }

    /// Returns the current group to the set, which must then be polled before the batch returns `Pending`.
    pub(super) fn put_back(&mut self) {
        if let Some(group) = self.current.take().filter(|group| !group.is_empty()) {
            // The set wakes its task whenever it has polled all its entries. An idle one spares that.
            let set = self.set.get_or_insert_with(|| [Entry(None)].into_iter().collect());
            set.push(Entry(Some(group)));
        }
    }

    /// Polls the set until a group comes out, and gives how many jobs that has polled.
    pub(super) fn poll_next(&mut self, waker: &Waker) -> Option<usize> {
        if self.current.as_ref().is_some_and(|group| !group.is_empty() && group.is_woken()) {
            self.put_back();
        }
        let polled = self.set.as_mut()?.poll_next_unpin(&mut Context::from_waker(waker));
        let Poll::Ready(Some((group, polls))) = polled else { return None };
        self.put_back();
        self.current = Some(group);
        Some(polls)
    }

    /// Gives out the events of the current group, and then those of the direct jobs.
    pub(super) fn for_each_event(
        &mut self,
        waker: &Waker,
        mut handle: impl FnMut(&mut Slot<'_, P>, Event<'_, P>) -> Handled,
    ) {
        if self.current.as_mut().is_none_or(|group| group.for_each_event(&mut handle)) {
            self.direct.for_each_event(waker, self.has_timeouts, &mut handle);
        }
    }

    /// `visit` may vacate jobs.
    pub(super) fn for_each_job(&mut self, mut visit: impl FnMut(&mut Job<P>)) {
        self.direct.jobs().for_each(&mut visit);
        let in_set = self.set.iter_mut().flatten().filter_map(|entry| entry.0.as_mut());
        for group in in_set.chain(&mut self.current) {
            group.for_each_job(&mut visit);
        }
    }
}

/// If a destructor panics, the set leaks its other entries. A `Vec` goes on to drop them.
impl<P: Parts> Drop for Running<P> {
    fn drop(&mut self) {
        drop(Vec::from_iter(self.set.iter_mut().flatten().map(|entry| entry.0.take())));
    }
}

/// A future in the set. It ends with its group, once the driver has something to do there.
struct Entry<P: Parts>(Option<Box<Group<P>>>);

impl<P: Chain> Future for Entry<P> {
    type Output = (Box<Group<P>>, usize);

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Some(group) = &mut self.0 else { return Poll::Pending };
        group.poll(cx).map(|polls| (self.0.take().expect("it was just polled"), polls))
    }
}
