//! The one poll loop: input → waiting tasks → slots → results.

mod attempt;
mod budget;
mod deadlines;
mod halt;
mod nesting;
#[cfg(feature = "std")]
mod panics;
mod peak;
mod records;
mod retry;
mod stage;
mod start;
mod tasks;
mod timeouts;
mod timers;
mod trace;

pub(crate) use stage::Stage;
pub(crate) use tasks::Tasks;

use crate::chain::{Chain, ErrOf, OkOf, Parts, SetupOf};
use crate::flag::Flag;
use crate::hooks::measures::Measure;
use crate::hooks::permits::Permits;
use crate::hooks::signals::Halt;
use crate::outputs::Store;
use crate::slots::{Groups, HasSlots, Set, Slots};
use alloc::boxed::Box;
use core::task::{Context, Poll};
use nesting::Nesting;
use peak::Peak;
use records::RunningOf;
use tasks::Supply;

/// A batch from its first poll on. Its results go to `S`.
pub(crate) struct Engine<P: Parts, S> {
    set: Set<State<P, S>>,
}

struct State<P: Parts, S> {
    slots: Slots<P::Attempt, RunningOf<P>>,
    tasks: Tasks<P, S>,
    /// The halt that has been acted on.
    obeyed: Halt,
    tries_for_a_fresh_poll: u8,
    peak_of_tasks: Peak,
    peak_of_results: Peak,
}

impl<P: Parts, S> Engine<P, S> {
    #[inline]
    pub(crate) fn tasks(&self) -> &Tasks<P, S> {
        &self.set.owner().tasks
    }

    #[inline]
    pub(crate) fn tasks_mut(&mut self) -> &mut Tasks<P, S> {
        &mut self.set.owner_mut().tasks
    }
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> Engine<P, S> {
    fn new(setup: SetupOf<P>, results: S) -> Self {
        let mut state = Box::new(State {
            slots: Slots::new(),
            tasks: Tasks::new(setup, results),
            obeyed: Halt::No,
            tries_for_a_fresh_poll: 0,
            peak_of_tasks: Peak::default(),
            peak_of_results: Peak::default(),
        });
        state.tasks.begin();
        Self { set: Set::new(state) }
    }

    /// Runs rounds until nothing is left to do, the budget is spent, or the results are `enough`.
    /// Without `look`, woken attempts are left for later, and one round must be enough.
    #[inline]
    pub(crate) fn advance(
        &mut self,
        cx: &mut Context<'_>,
        look: bool,
        enough: impl Fn(&S) -> bool,
    ) {
        self.set.begin_poll();
        let state = self.set.owner_mut();
        let _nesting = state.begin_poll(cx);

        // The first round polls a set only if it has news. Later ones also leave it the waker.
        let mut may_rest = false;
        loop {
            if P::Timed::ON {
                let state = self.set.owner_mut();
                state.tasks.end_sleeps(cx, may_rest);
                state.time_out(false);
            }
            if look {
                self.set.poll(cx, may_rest);
            }
            let state = self.set.owner_mut();
            state.fill();

            let tasks = &mut state.tasks;
            if enough(&tasks.results) || tasks.is_finished() || !tasks.budget.allows_another_round()
            {
                break;
            }
            if !(P::Timed::ON && tasks.timers.sleeps.needs_poll() || self.set.needs_poll()) {
                break;
            }
            self.tasks_mut().budget.spend();
            may_rest = true;
        }
        self.tasks_mut().budget.end_poll();
    }

    /// For a caller that has something of its own to poll before it calls `advance`.
    pub(crate) fn time_out(&mut self, cx: &Context<'_>) {
        let state = self.set.owner_mut();
        if P::Timed::ON && !state.tasks.is_finished() {
            state.begin_poll(cx);
        }
        state.tasks.budget.spend();
    }

    #[inline]
    pub(crate) fn must_yield(&self) -> bool {
        self.tasks().budget.is_spent()
    }

    /// To be called before returning `Pending`. If work was put off, it asks for another poll.
    ///
    /// `unyielded` counts the tasks that a stream has taken and not yet yielded.
    pub(crate) fn suspend(&mut self, cx: &Context<'_>, unyielded: Option<usize>) {
        let state = self.set.owner_mut();
        let tasks = &mut state.tasks;
        let mut poll_again = tasks.budget.renew();
        let sleeps = if P::Timed::ON { tasks.timers.sleeps.len() } else { 0 };
        // While the input has more, a stream's results and a busy batch's free slots soon become tasks.
        let load = match (tasks.supply, unyielded) {
            (Supply::Open, Some(unyielded)) => unyielded + sleeps,
            (Supply::Open, None) if poll_again => state.peak_of_tasks.get().max(tasks.unsettled),
            _ => tasks.unsettled + sleeps,
        };
        if state.peak_of_tasks.has_fallen(load)
            | state.peak_of_results.has_fallen(unyielded.unwrap_or(0))
        {
            state.trim();
            self.set.forget_groups();
            poll_again = true;
        }
        if poll_again {
            cx.waker().wake_by_ref();
        }
    }
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> State<P, S> {
    /// What comes before any task is polled.
    #[inline]
    fn begin_poll(&mut self, cx: &Context<'_>) -> Nesting {
        let tasks = &mut self.tasks;
        let resumed = tasks.budget.resumed;
        let nesting = tasks.budget.begin_poll();
        if Tasks::<P, S>::NEEDS_WAKER {
            tasks.waker.clone_from(cx.waker());
            if tasks.supply == Supply::Pending {
                tasks.supply = Supply::Open;
            }
        }
        if P::Halts::ON {
            self.obey_halt();
        }
        if P::Timed::ON {
            self.tasks.timers.sleeps.begin_poll();
            if resumed {
                self.time_out(true);
            }
        }
        nesting
    }

    /// Starts attempts in vacant slots, for as long as anyone may start.
    #[inline]
    fn fill(&mut self) {
        let Self { slots, tasks, .. } = self;
        loop {
            if !tasks.may_start() {
                if P::Paced::ON {
                    tasks.permits.give_up();
                }
                break;
            }
            let (number, slot) = slots.vacant();
            if !tasks.run(number, slot, None) {
                break;
            }
            slots.occupy(number);
        }
        if P::Halts::ON {
            self.obey_halt();
        }
        if P::Timed::ON || P::Keyed::ON {
            self.tasks.end_round();
        }
    }

    #[cold]
    fn trim(&mut self) {
        self.slots.trim();
        let tasks = &mut self.tasks;
        tasks.results.trim();
        if Tasks::<P, S>::WAITS {
            tasks.waiting.trim();
            tasks.timers.sleeps.trim();
            tasks.attempt_deadlines.trim();
            tasks.task_deadlines.trim();
            tasks.measures.trim();
            if let Some(limits) = &mut tasks.limits {
                limits.trim();
            }
        }
    }
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> HasSlots for State<P, S> {
    #[inline]
    fn groups(&mut self) -> &mut Groups {
        &mut self.slots.groups
    }

    /// A slot whose attempt ends takes the next one in place.
    fn poll_woken(&mut self) {
        let Self { slots, tasks, .. } = self;
        while !tasks.is_aborted() && tasks.budget.may_serve() {
            let Some(number) = slots.groups.next_woken() else { return };
            tasks.budget.serve();
            let Some(mut slot) = slots.get(number) else { continue };
            if P::Timed::ON {
                slot.as_mut().project().tag.was_woken = true;
            }
            let polled = tasks.poll_attempt(slot.as_mut());
            tasks.budget.lose_freshness();
            if let Poll::Ready(result) = polled {
                if !tasks.run(number, slot, Some(result)) {
                    slots.vacate(number);
                }
            }
        }
    }
}
