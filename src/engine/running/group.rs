//! As many jobs as a word has bits. Each mask here has one bit for each of them.

use super::wakes::{Wakers, Wakes};
use super::{Event, Handled, Slot, TimerWake};
use crate::chain::{Chain, Parts};
use crate::engine::budget::MOST_POLLS;
use crate::engine::job::{Job, Outcome, OutcomeOf, Stage};
use crate::engine::nesting;
use crate::outputs::Output;
use crate::sync::Arc;
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::sync::atomic::AtomicBool;
use core::task::{Context, Poll};

pub(super) struct Group<P: Parts> {
    /// It grows as more are needed at once.
    members: Vec<Member<P>>,
    wakes: Arc<Wakes>,
    has_timeouts: bool,
    occupied: usize,
    /// Woken, and not yet polled.
    woken: usize,
    /// Where a pass over `woken` that was cut short goes on, so that no job is starved.
    next: u32,
    /// These have an outcome for the driver.
    finished: usize,
    /// These have a timer's wake for the driver.
    timer_woke: usize,
    /// Which of those are [`TimerWake::waited_for_consumer`].
    waited_for_consumer: usize,
}

struct Member<P: Parts> {
    job: Job<P>,
    wakers: Wakers,
    outcome: Option<OutcomeOf<P>>,
}

impl<P: Chain> Group<P> {
    pub(super) fn new(has_timeouts: bool, consumer_is_away: Option<Arc<AtomicBool>>) -> Box<Self> {
        Box::new(Self {
            members: Vec::new(),
            wakes: Wakes::new(consumer_is_away),
            has_timeouts,
            occupied: 0,
            woken: 0,
            next: 0,
            finished: 0,
            timer_woke: 0,
            waited_for_consumer: 0,
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.occupied == 0
    }

    pub(super) fn is_full(&self) -> bool {
        self.occupied == usize::MAX
    }

    pub(super) fn is_woken(&self) -> bool {
        self.woken | self.timer_woke != 0 || self.wakes.any()
    }

    /// The group must not be full.
    #[inline]
    pub(super) fn push(&mut self, fill: impl FnOnce(&mut Slot<'_, P>)) {
        let number = self.occupied.trailing_ones() as usize;
        if number == self.members.len() {
            self.grow();
        }
        let Member { job, wakers, .. } = &mut self.members[number];
        let slot = &mut wakers.slot(job);
        fill(slot);
        self.occupied |= usize::from(!slot.job.is_vacant()) << number;
    }

    #[inline(never)]
    fn grow(&mut self) {
        let wakers = Wakers::new(&self.wakes, self.members.len(), self.has_timeouts);
        self.members.push(Member { job: Job::vacant(), wakers, outcome: None });
    }

    /// Polls the jobs that were woken. Ready with their number, if the driver has anything to do.
    pub(super) fn poll(&mut self, cx: &Context<'_>) -> Poll<usize> {
        if !self.is_woken() {
            self.wakes.register(cx.waker());
            if !self.is_woken() {
                return Poll::Pending;
            }
        }
        let woken = self.wakes.take();
        self.woken = (self.woken | woken.jobs) & self.occupied;
        self.timer_woke = (self.timer_woke | woken.timers) & self.occupied;
        self.waited_for_consumer |= woken.timers_while_away & self.woken;
        let (mut polls, thread_polls) = (0, nesting::polls());
        while self.woken != 0 {
            let number =
                (self.woken.rotate_right(self.next).trailing_zeros() + self.next) % usize::BITS;
            let (member, bit) = (&mut self.members[number as usize], 1 << number);
            (self.woken, polls) = (self.woken & !bit, polls + 1);
            if self.timer_woke & bit != 0 && !matches!(member.job.stage, Stage::Attempt) {
                continue;
            }
            let mut may_end_batch = false;
            if let Poll::Ready(outcome) = member.job.poll(&member.wakers.job) {
                may_end_batch =
                    P::Output::ENDS_AT_AN_ERROR && !matches!(outcome, Outcome::Returned(Ok(_)));
                member.outcome = Some(outcome);
                self.finished |= bit;
            }
            nesting::set_fresh(false);
            if may_end_batch || nesting::polls().wrapping_sub(thread_polls) >= MOST_POLLS {
                self.next = number + 1;
                return Poll::Ready(polls);
            }
        }
        self.next = 0;
        Poll::Ready(polls)
    }

    /// Gives out the outcomes, and then the wakes of timers. Says whether all were handled.
    #[inline]
    pub(super) fn for_each_event(
        &mut self,
        handle: &mut impl FnMut(&mut Slot<'_, P>, Event<'_, P>) -> Handled,
    ) -> bool {
        while self.finished | self.timer_woke != 0 {
            let number =
                if self.finished != 0 { self.finished } else { self.timer_woke }.trailing_zeros();
            let (member, bit) = (&mut self.members[number as usize], 1 << number);
            let waited_for_consumer = self.waited_for_consumer & bit != 0;
            let slot = &mut member.wakers.slot(&mut member.job);
            let event = match self.finished {
                0 => Event::TimerWoke(TimerWake { is_certain: true, waited_for_consumer }),
                _ => Event::Finished(&mut member.outcome),
            };
            self.finished &= !bit;
            if handle(slot, event) == Handled::NotYet {
                return false;
            }
            self.timer_woke &= !bit;
            self.waited_for_consumer &= !bit;
            if member.job.is_vacant() {
                self.occupied &= !bit;
            }
        }
        true
    }

    pub(super) fn for_each_job(&mut self, visit: &mut impl FnMut(&mut Job<P>)) {
        for (number, member) in self.members.iter_mut().enumerate() {
            visit(&mut member.job);
            self.occupied &= !(usize::from(member.job.is_vacant()) << number);
        }
        self.timer_woke &= self.occupied;
    }
}
