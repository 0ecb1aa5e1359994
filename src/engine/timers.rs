//! The batch's sleeps. Each has a slot, so it can be dropped by number.

use crate::flag::{Flag, IfOn};
use crate::limits::{Due, SleepId, Sleeps};
use crate::slots::{Groups, Slot, Slots, Wiring};
use crate::timer::Timer;
use alloc::boxed::Box;
use core::pin::Pin;
use core::task::{Context, Waker};
use core::time::Duration;

/// The serial of a sleep, and what it is for.
type Tag = Option<(u64, Due)>;

pub(super) struct Timers<Used: Flag, T, S> {
    timer: T,
    pub(super) sleeps: IfOn<Used, Sleeping<S>>,
}

/// Apart from the timer, so that chains whose sleeps are of one type share this code.
pub(super) struct Sleeping<S> {
    /// Made for the first sleep.
    slots: Option<Pin<Box<Slots<S, Tag>>>>,
    begun: u64,
    /// That of the attempts.
    wiring: Wiring,
}

/// The timers in one poll of the batch.
pub(super) struct Polled<'a, Used: Flag, T, S>(&'a mut Timers<Used, T, S>, &'a Waker);

impl<Used: Flag, T, S> Timers<Used, T, S> {
    #[inline]
    pub(super) fn new(timer: T, wiring: Wiring) -> Self {
        Self { timer, sleeps: IfOn::new(|| Sleeping { slots: None, begun: 0, wiring }) }
    }

    #[inline]
    pub(super) fn with<'a>(&'a mut self, waker: &'a Waker) -> Polled<'a, Used, T, S> {
        Polled(self, waker)
    }
}

impl<Used: Flag, T: Timer<S>, S: Future> Sleeps for Polled<'_, Used, T, S> {
    fn begin(&mut self, duration: Duration, due: Due) -> SleepId {
        assert!(Used::ON, "an option that sleeps says so in the chain's type");
        let sleep = self.0.timer.sleep(duration);
        self.0.sleeps.begin(sleep, due, self.1)
    }

    fn cancel(&mut self, sleep: SleepId) {
        if Used::ON {
            self.0.sleeps.cancel(sleep);
        }
    }
}

impl<S: Future> Sleeping<S> {
    /// `None` before the first sleep.
    #[inline]
    pub(super) fn groups(&mut self) -> Option<&mut Groups> {
        Some(self.slots.as_mut()?.as_mut().project().groups)
    }

    /// Polls sleeps until one has ended, or one that was woken has not: that gives `Some(None)`.
    pub(super) fn poll_woken(&mut self, waker: &Waker) -> Option<Option<(SleepId, Due)>> {
        let mut slots = self.slots.as_mut()?.as_mut().project();
        loop {
            let number = slots.groups.next_woken()?;
            let Some(mut slot) = slots.get(number, waker) else { return Some(None) };
            if let Some((serial, due)) = slot.tag.filter(|_| has_ended(&mut slot)) {
                *slot.tag = None;
                slots.groups.vacate(number);
                return Some(Some((SleepId { serial, slot: number }, due)));
            }
            if !slots.groups.is_shared(number) {
                return Some(None);
            }
        }
    }

    pub(super) fn trim(&mut self) {
        if let Some(slots) = &mut self.slots {
            slots.as_mut().project().trim();
        }
    }

    fn begin(&mut self, sleep: S, due: Due, waker: &Waker) -> SleepId {
        self.begun += 1;
        let slots = self.slots.get_or_insert_with(|| Box::pin(Slots::new(self.wiring.of_sleeps())));
        let mut slots = slots.as_mut().project();
        let mut slot = slots.vacant(waker);
        slot.future.set(Some(sleep));
        *slot.tag = Some((self.begun, due));
        // Some sleeps begin only when they are first polled.
        let (number, has_ended) = (slot.number, has_ended(&mut slot));
        slots.groups.occupy(number);
        if has_ended {
            slots.groups.wake(number);
        }
        SleepId { serial: self.begun, slot: number }
    }

    fn cancel(&mut self, sleep: SleepId) {
        let Some(slots) = &mut self.slots else { return };
        let mut slots = slots.as_mut().project();
        let Some(mut slot) = slots.get(sleep.slot, Waker::noop()) else { return };
        if slot.tag.take_if(|(serial, _)| *serial == sleep.serial).is_some() {
            slot.future.set(None);
            slots.groups.vacate(sleep.slot);
        }
    }
}

fn has_ended<S: Future>(slot: &mut Slot<'_, S, Tag>) -> bool {
    if let Some(sleep) = slot.future.as_mut().as_pin_mut() {
        if sleep.poll(&mut Context::from_waker(slot.waker)).is_pending() {
            return false;
        }
    }
    slot.future.set(None);
    true
}
