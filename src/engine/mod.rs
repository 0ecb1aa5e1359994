//! The one poll loop: input → lanes → output.

mod berths;
mod lanes;
mod ledger;
mod slot;

pub(crate) use ledger::Setup;

use crate::error::Interrupted;
use crate::parts::input::Input;
use crate::parts::output::{Output, Settled};
use crate::parts::policy::{Halt, Policy};
use crate::parts::{Parts, Runnable};
use alloc::vec::Vec;
use core::task::Context;
use core::{fmt, iter, mem};
use lanes::Lanes;
use ledger::{BUDGET, Ledger};

pub(crate) struct Engine<P: Parts> {
    /// Made at the first poll. It comes first so that tasks are dropped before their input.
    lanes: Option<Lanes<P>>,
    pub(crate) ledger: Ledger<P>,
}

impl<P: Parts> Engine<P> {
    pub(crate) fn new(setup: Setup<P>) -> Self {
        Self { lanes: None, ledger: Ledger::new(setup) }
    }
}

impl<P: Runnable> Engine<P> {
    /// Runs what was woken, and starts what has room, as far as the budget goes.
    #[inline]
    pub(crate) fn advance(&mut self, cx: &mut Context<'_>) {
        let Some((lanes, ledger)) = self.resume(cx) else { return };
        loop {
            lanes.run_woken(ledger, cx);
            lanes.berths.fill(ledger);
            obey_halt(lanes, ledger);
            if !lanes.grow(ledger) || ledger.budget == 0 {
                return;
            }
        }
    }

    /// The cheap part of `advance`, which leaves woken lanes for later.
    #[inline]
    pub(crate) fn top_up(&mut self, cx: &Context<'_>) {
        if let Some((lanes, ledger)) = self.resume(cx) {
            lanes.berths.fill(ledger);
        }
    }

    /// What comes before any task is polled. `None` if nothing is left to run.
    #[inline]
    fn resume(&mut self, cx: &Context<'_>) -> Option<(&mut Lanes<P>, &mut Ledger<P>)> {
        let Self { lanes, ledger } = self;
        if ledger.is_finished() {
            return None;
        }
        let lanes = lanes.get_or_insert_with(|| {
            ledger.begin();
            Lanes::new()
        });
        ledger.setup.policy.watch(cx.waker());
        obey_halt(lanes, ledger);
        Some((lanes, ledger))
    }

    pub(crate) fn must_yield(&self) -> bool {
        self.ledger.budget == 0
    }

    /// To be called before returning `Pending`. If work was put off, it asks for another poll.
    pub(crate) fn suspend(&mut self, cx: &Context<'_>) {
        if mem::replace(&mut self.ledger.budget, BUDGET) == 0 {
            cx.waker().wake_by_ref();
        }
    }
}

/// Polls the signals, and settles the tasks that a new stop or cancel ends.
#[inline]
fn obey_halt<P: Runnable>(lanes: &mut Lanes<P>, ledger: &mut Ledger<P>) {
    // Once `try_all_bounded` has its error, the other tasks are dropped and not settled.
    if !P::Policy::CAN_HALT || ledger.setup.output.has_failed() {
        return;
    }
    let halt = ledger.poll_halt();
    if halt == mem::replace(&mut ledger.obeyed, halt) {
        return;
    }
    let cancelled = || Ledger::<P>::error_for(Interrupted::Cancelled);
    let mut ended: Vec<_> = lanes.slots().filter_map(|slot| slot.interrupt(halt)).collect();
    ledger.unsettled -= ended.len();
    if halt == Halt::Cancel && !ledger.input_ended() {
        ledger.setup.output.cut_short(cancelled);
        let unstarted = iter::from_fn(|| ledger.setup.input.discard_unstarted());
        ended.extend(unstarted.map(|index| Settled {
            index,
            attempts: 0,
            result: Err(cancelled()),
        }));
    }
    ended.sort_unstable_by_key(|settled| settled.index);
    for settled in ended {
        ledger.record(settled);
    }
}

/// Runs `poll`, and drops the engine with all its tasks if that panics.
#[inline]
pub(crate) fn drop_on_panic<P: Parts, R>(
    engine: &mut Option<Engine<P>>,
    poll: impl FnOnce(&mut Engine<P>) -> R,
) -> Option<R> {
    struct Clear<'a, T>(&'a mut Option<T>);

    impl<T> Drop for Clear<'_, T> {
        fn drop(&mut self) {
            *self.0 = None;
        }
    }

    let guard = Clear(engine);
    let polled = guard.0.as_mut().map(poll);
    mem::forget(guard);
    polled
}

impl<P: Parts> fmt::Debug for Engine<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tasks")
            .field("limit", &self.ledger.setup.limit)
            .field("taken", &self.ledger.taken)
            .field("unsettled", &self.ledger.unsettled)
            .finish_non_exhaustive()
    }
}
