//! The batch's sleeps. Each has a slot, so it can be dropped by number.

use crate::flag::Flag;
use crate::limits::{Due, SleepId, Sleeps};
use crate::slots::{Set, Slot, Slots};
use crate::timer::Timer;
use alloc::boxed::Box;
use core::pin::Pin;
use core::task::Context;
use core::time::Duration;

/// A timer that no option uses has no say in whether the batch is `Send`.
type Stored<Used, S> = <Used as Flag>::Either<S, ()>;

/// The serial of a sleep, and what it is for.
type Tag = Option<(u64, Due)>;

pub(super) struct Timers<Used: Flag, T, S> {
    timer: T,
    pub(super) sleeps: Sleeping<Used, S>,
}

/// Apart from the timer, so that chains whose sleeps are of one type share this code.
pub(super) struct Sleeping<Used: Flag, S> {
    /// Made for the first sleep.
    set: Option<Set<Slots<Stored<Used, S>, Tag>>>,
    begun: u64,
}

impl<Used: Flag, T, S> Timers<Used, T, S> {
    pub(super) fn new(timer: T) -> Self {
        Self { timer, sleeps: Sleeping { set: None, begun: 0 } }
    }
}

impl<Used: Flag, T: Timer<S>, S: Future> Sleeps for Timers<Used, T, S> {
    fn begin(&mut self, duration: Duration, due: Due) -> SleepId {
        self.sleeps.begin(self.timer.sleep(duration), due)
    }

    fn cancel(&mut self, sleep: SleepId) {
        self.sleeps.cancel(sleep);
    }
}

impl<Used: Flag, S: Future> Sleeping<Used, S> {
    pub(super) fn len(&self) -> usize {
        self.set.as_ref().map_or(0, |set| set.owner().occupied())
    }

    pub(super) fn begin_poll(&mut self) {
        if let Some(set) = &mut self.set {
            set.begin_poll();
        }
    }

    pub(super) fn needs_poll(&mut self) -> bool {
        self.set.as_mut().is_some_and(Set::needs_poll)
    }

    pub(super) fn poll(&mut self, cx: &mut Context<'_>, may_rest: bool) {
        if let Some(set) = &mut self.set {
            set.poll(cx, may_rest);
        }
    }

    /// Polls the next sleep that was woken, and gives it if it has ended.
    pub(super) fn poll_woken(&mut self) -> Option<Option<(SleepId, Due)>> {
        let slots = self.set.as_mut()?.owner_mut();
        let number = slots.groups.next_woken()?;
        let Some(mut slot) = slots.get(number) else { return Some(None) };
        if !Self::has_ended(slot.as_mut()) {
            return Some(None);
        }
        let Some((serial, due)) = slot.project().tag.take() else { return Some(None) };
        slots.vacate(number);
        Some(Some((SleepId { serial, slot: number }, due)))
    }

    fn has_ended(slot: Pin<&mut Slot<Stored<Used, S>, Tag>>) -> bool {
        let mut slot = slot.project();
        if let Some(sleep) = slot.future.as_mut().as_pin_mut().and_then(Used::if_yes::<S, ()>) {
            if sleep.poll(&mut Context::from_waker(slot.waker)).is_pending() {
                return false;
            }
        }
        slot.future.set(None);
        true
    }

    pub(super) fn trim(&mut self) {
        if let Some(set) = &mut self.set {
            set.owner_mut().trim();
            set.forget_groups();
        }
    }

    fn begin(&mut self, sleep: S, due: Due) -> SleepId {
        self.begun += 1;
        let slots = self.set.get_or_insert_with(|| Set::new(Box::new(Slots::new()))).owner_mut();
        let (number, mut slot) = slots.vacant();
        let sleep = Used::either(sleep, |sleep| sleep, drop);
        slot.as_mut().project().future.set(Some(sleep));
        *slot.as_mut().project().tag = Some((self.begun, due));
        // Some sleeps begin only when they are first polled.
        let ended = Self::has_ended(slot);
        slots.occupy(number);
        if ended {
            slots.wake(number);
        }
        SleepId { serial: self.begun, slot: number }
    }

    fn cancel(&mut self, sleep: SleepId) {
        let Some(slots) = self.set.as_mut().map(Set::owner_mut) else { return };
        let Some(mut slot) = slots.get(sleep.slot).map(Slot::project) else { return };
        if slot.tag.take_if(|(serial, _)| *serial == sleep.serial).is_some() {
            slot.future.set(None);
            slots.vacate(sleep.slot);
        }
    }
}
