//! Jobs that get the executor's own waker, and are all polled whenever the batch is. That is the
//! only job at a limit of 1, where it saves allocations. In firmware it is the first 32, since
//! embassy's timer takes no other waker.

use super::{Event, Handled, Slot, TimerWake};
use crate::chain::{Chain, Parts};
use crate::engine::job::Job;
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::iter;
use core::task::{Poll, Waker};

const IN_FIRMWARE: usize = 32;

pub(super) struct Direct<P: Parts> {
    first: Job<P>,
    rest: Vec<Box<Job<P>>>,
    most: usize,
    /// Whether they are still to be polled in this poll of the batch.
    are_due: bool,
    consumer_was_away: bool,
}

impl<P: Chain> Direct<P> {
    pub(super) fn new(limit: usize, is_stream: bool) -> Self {
        let most = match cfg!(target_os = "none") {
            // With so few attempts, all sleeps get the executor's waker too.
            true if limit <= IN_FIRMWARE => usize::MAX,
            true => IN_FIRMWARE,
            // A stream must know which attempts were woken while its consumer was away.
            false => usize::from(limit == 1 && !is_stream),
        };
        Self {
            first: Job::vacant(),
            rest: Vec::new(),
            most,
            are_due: false,
            consumer_was_away: false,
        }
    }

    pub(super) fn begin_poll(&mut self, consumer_was_away: bool) {
        (self.are_due, self.consumer_was_away) = (self.most > 0, consumer_was_away);
    }

    pub(super) fn jobs(&mut self) -> impl Iterator<Item = &mut Job<P>> {
        iter::once(&mut self.first).chain(self.rest.iter_mut().map(|job| &mut **job))
    }

    pub(super) fn vacant_job(&mut self) -> Option<&mut Job<P>> {
        if self.most > self.rest.len() + 1 && !self.jobs().any(|job| job.is_vacant()) {
            self.grow();
        }
        if self.most == 0 { None } else { self.jobs().find(|job| job.is_vacant()) }
    }

    #[inline(never)]
    fn grow(&mut self) {
        self.rest.push(Box::new(Job::vacant()));
    }

    /// Timers go first, since an attempt may spend the executor's budget in every poll.
    pub(super) fn for_each_event(
        &mut self,
        waker: &Waker,
        has_timeouts: bool,
        handle: &mut impl FnMut(&mut Slot<'_, P>, Event<'_, P>) -> Handled,
    ) {
        if !core::mem::take(&mut self.are_due) {
            return;
        }
        let wake = TimerWake { is_certain: false, waited_for_consumer: self.consumer_was_away };
        for job in self.jobs().filter(|job| !job.is_vacant()) {
            let slot = &mut Slot { job, waker, timer_waker: waker };
            let mut handled = Handled::NothingToDo;
            if has_timeouts {
                handled = handle(slot, Event::TimerWoke(wake));
            }
            if handled == Handled::NothingToDo {
                if let Poll::Ready(outcome) = slot.job.poll(waker) {
                    handled = handle(slot, Event::Finished(&mut Some(outcome)));
                }
            }
            if handled == Handled::NotYet {
                return;
            }
        }
    }
}
