//! The one poll loop: input → waiting tasks → slots → results.
//!
//! To follow a task, read [`Engine::advance`], then `admit` in [`gate`], `run` in [`run`], and
//! `failed` in [`retry`]. Whatever a chain doesn't use stands behind a flag of its type.

mod budget;
mod deadlines;
mod gate;
mod halt;
mod intake;
mod life;
#[cfg(feature = "std")]
mod panics;
mod peak;
mod retry;
mod run;
mod tally;
mod task;
mod tasks;
mod timeouts;
mod timers;
mod trace;

pub(crate) use life::Life;
pub(crate) use tasks::Tasks;

use crate::chain::{Chain, ErrOf, OkOf, Parts, SetupOf};
use crate::flag::Flag;
use crate::hooks::measures::Measure;
use crate::input::Input;
use crate::outputs::Store;
use crate::slots::{OpenSlots, Slots, Wiring};
use crate::timer::Timer;
use alloc::boxed::Box;
use budget::Nesting;
use core::pin::Pin;
use core::task::{Context, Waker};
use peak::Peak;
use pin_project_lite::pin_project;
use run::Left;
use task::{Phase, Seat};

/// A batch from its first poll on. Its results go to `S`.
pub(crate) struct Engine<P: Parts, S>(Pin<Box<State<P, S>>>);

pin_project! {
    struct State<P: Parts, S> {
        #[pin]
        slots: Slots<P::Attempt, Seat<P>>,
        tasks: Tasks<P, S>,
        peak_of_tasks: Peak,
        peak_of_results: Peak,
    }
}

/// The engine in one poll of the batch.
struct Round<'a, P: Parts, S> {
    slots: OpenSlots<'a, P::Attempt, Seat<P>>,
    tasks: &'a mut Tasks<P, S>,
    waker: &'a Waker,
}

impl<P: Parts, S> Engine<P, S> {
    #[inline]
    pub(crate) fn tasks(&self) -> &Tasks<P, S> {
        &self.0.tasks
    }

    #[inline]
    pub(crate) fn tasks_mut(&mut self) -> &mut Tasks<P, S> {
        self.0.as_mut().project().tasks
    }

    #[inline]
    fn round<'a>(&'a mut self, waker: &'a Waker) -> Round<'a, P, S> {
        let state = self.0.as_mut().project();
        Round { slots: state.slots.project(), tasks: state.tasks, waker }
    }
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> Engine<P, S> {
    #[inline]
    fn new(mut setup: SetupOf<P>, mut results: S) -> Self {
        if P::Timed::ON {
            P::Timer::prepare();
        }
        setup.input.begin();
        let (at_least, at_most) = setup.input.size_hint();
        results.begin(at_least);
        let total = at_most.filter(|&at_most| at_most == at_least);
        let wiring = Wiring::of_attempts(setup.settings.limit, at_most);
        Self(Box::pin(State {
            slots: Slots::new(wiring),
            tasks: Tasks::new(setup, results, total, wiring),
            peak_of_tasks: Peak::default(),
            peak_of_results: Peak::default(),
        }))
    }

    /// Runs rounds until nothing is left to do, the budget is spent, or the results are `enough`.
    /// Without `look`, woken attempts are left for later, and one round must be enough.
    #[inline]
    pub(crate) fn advance(&mut self, cx: &Context<'_>, look: bool, enough: impl Fn(&S) -> bool) {
        let mut round = self.round(cx.waker());
        let _nesting = round.begin_poll();
        loop {
            if P::Timed::ON {
                round.end_sleeps();
            }
            if P::Timeouts::ON {
                round.time_out(false);
            }
            if look && round.slots.groups.occupied() > 0 {
                round.poll_woken();
            }
            round.fill();

            let tasks = &round.tasks;
            let ends = enough(&tasks.results) || tasks.is_finished();
            if ends || !tasks.budget.allows_another_round() || !round.has_work() {
                break;
            }
            round.tasks.budget.spend();
        }
        round.tasks.budget.end_poll();
    }

    /// For a caller that has something of its own to poll before it calls `advance`.
    pub(crate) fn time_out(&mut self, cx: &Context<'_>) {
        if P::Timeouts::ON && !self.tasks().is_finished() {
            self.round(cx.waker()).begin_poll();
        }
        self.tasks_mut().budget.spend();
    }

    #[inline]
    pub(crate) fn must_yield(&self) -> bool {
        self.tasks().budget.is_spent()
    }

    /// To be called before returning `Pending`. If work was put off, it asks for another poll.
    ///
    /// `unyielded` counts the tasks that a stream has taken and not yet yielded.
    pub(crate) fn suspend(&mut self, cx: &Context<'_>, unyielded: Option<usize>) {
        let state = self.0.as_mut().project();
        let tasks = state.tasks;
        let mut poll_again = tasks.budget.renew();
        let sleeps = tasks.timers.sleeps.get().and_then(|sleeps| sleeps.groups());
        let sleeps = sleeps.map_or(0, |groups| groups.occupied());
        // While the input has more, a stream's results and a busy batch's free slots soon become tasks.
        let load = match (tasks.intake.is_open(), unyielded) {
            (true, Some(unyielded)) => unyielded + sleeps,
            (true, None) if poll_again => state.peak_of_tasks.get().max(tasks.intake.unsettled),
            _ => tasks.intake.unsettled + sleeps,
        };
        // Results come and go with each burst, while keys and their sleeps may linger by the thousand.
        if let Some(peak) = state.peak_of_results.fall_to(unyielded.unwrap_or(0)) {
            tasks.results.trim(peak);
        }
        if let Some(peak) = state.peak_of_tasks.fall_to(load) {
            tasks.results.trim(peak);
            self.round(cx.waker()).trim();
            poll_again = true;
        }
        if poll_again {
            cx.waker().wake_by_ref();
        }
    }
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> Round<'_, P, S> {
    /// What comes before any task is polled.
    #[inline]
    fn begin_poll(&mut self) -> Nesting {
        let resumed = self.tasks.budget.resumed;
        let nesting = self.tasks.budget.begin_poll();
        self.tasks.intake.begin_poll();
        self.slots.groups.begin_poll();
        if let Some(groups) = self.tasks.timers.sleeps.get().and_then(|sleeps| sleeps.groups()) {
            groups.begin_poll();
        }
        if P::Halts::ON {
            self.obey_halt();
        }
        if P::Timeouts::ON && resumed {
            self.time_out(true);
        }
        nesting
    }

    /// A slot whose task settles takes the next one in place.
    #[inline]
    fn poll_woken(&mut self) {
        let Self { slots, tasks, waker } = self;
        slots.groups.look(waker);
        while !tasks.is_aborted() && tasks.budget.may_serve() {
            let Some(number) = slots.groups.next_woken() else { return };
            tasks.budget.serve();
            // The waker of an attempt that has ended may still be woken.
            let Some(mut slot) = slots.get(number, waker) else { continue };
            if matches!(slot.tag.phase, Phase::Gone) {
                continue;
            }
            match tasks.resume(&mut slot, waker) {
                Left::Vacant => slots.groups.vacate(number),
                Left::Waiting => {}
                Left::StandingAside => return slots.groups.wake(number),
            }
        }
    }

    /// Starts tasks in vacant slots, for as long as anyone may start, and ends the round.
    #[inline]
    fn fill(&mut self) {
        let Self { slots, tasks, waker } = self;
        let mut work = None;
        while let Some(admitted) = tasks.admit(&mut work, waker) {
            let mut slot = slots.vacant(waker);
            tasks.seat(&mut slot, admitted, &mut work, waker);
            let (left, number) = (tasks.run(&mut slot, None, &mut work, waker), slot.number);
            if left == Left::Vacant {
                break;
            }
            slots.groups.occupy(number);
            if left == Left::StandingAside {
                slots.groups.wake(number);
            }
        }
        if P::Halts::ON {
            self.obey_halt();
        }
        let Self { tasks, waker, .. } = self;
        if P::Timeouts::ON {
            tasks.timeouts.begin_sleeps(&mut tasks.timers.with(waker));
        }
        if Tasks::<P, S>::GATED {
            tasks.close_gate(waker);
        }
    }

    /// Whether a slot or a sleep is still to be polled. If not, the next wake reaches the batch.
    #[inline]
    fn has_work(&mut self) -> bool {
        let sleeps = self.tasks.timers.sleeps.get().and_then(|sleeps| sleeps.groups());
        sleeps.is_some_and(|groups| groups.has_work(self.waker))
            || self.slots.groups.has_work(self.waker)
    }

    #[cold]
    fn trim(&mut self) {
        self.slots.trim();
        let tasks = &mut self.tasks;
        if P::Timed::ON {
            tasks.timers.sleeps.trim();
        }
        if P::Timeouts::ON {
            tasks.timeouts.attempt.trim();
            tasks.timeouts.task.trim();
        }
        if Tasks::<P, S>::GATED {
            tasks.gate.tasks.trim();
            tasks.gate.limits.trim();
            tasks.measures.trim();
        }
    }
}
