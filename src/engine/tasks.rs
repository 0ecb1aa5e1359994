//! Everything but the slots: the input, the tasks that wait, the options and the results.

use super::budget::Budget;
use super::deadlines::Deadlines;
use super::records::{Started, UnstartedOf, Waiting};
use super::timers::Timers;
use crate::chain::{Chain, ErrOf, KeptOf, OkOf, Parts, ResultOf, Settings, SetupOf};
use crate::error::Interrupted;
use crate::flag::Flag;
use crate::hooks::observers::{Observer, Progress};
use crate::hooks::rules::Rule;
use crate::hooks::signals::{Halt, Signals};
use crate::input::Input;
use crate::launch::Launch;
use crate::limits::Limits;
use crate::outputs::{Settled, Store};
use crate::storage::Table;
use crate::timer::Timer;
use alloc::boxed::Box;
use core::task::{Context, Waker};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Supply {
    Open,
    /// It has the batch's waker, and is not asked again in this poll.
    Pending,
    Ended,
}

/// Fields are dropped in order: tasks before their input.
pub(crate) struct Tasks<P: Parts, S> {
    /// By the numbers that `limits` gives them.
    pub(super) waiting: Table<Waiting<UnstartedOf<P>, KeptOf<P>, P::Error>>,
    /// Made at once if every task must pass it, and else for the first retry that has to wait.
    pub(super) limits: Option<Box<Limits>>,
    pub(super) all_pass_limits: bool,
    pub(super) timers: Timers<P::Timed, P::Timer, P::Sleep>,
    pub(super) attempt_deadlines: Deadlines,
    pub(super) task_deadlines: Deadlines,

    pub(super) permits: P::Permits,
    pub(super) measures: P::Measures,
    pub(crate) input: P::Input,
    pub(crate) results: S,
    pub(super) rules: P::Rules,
    pub(super) observers: P::Observers,
    signals: P::Signals,
    pub(super) to_error: Option<fn(Interrupted) -> P::Error>,
    pub(super) settings: Settings,
    pub(super) most_unsettled: usize,

    /// The batch's own, for the input, the signals and the permits.
    pub(super) waker: Waker,
    pub(super) budget: Budget,
    pub(super) supply: Supply,
    halt: Halt,
    /// Wraps, since an endless input can outlast a 32-bit count.
    pub(crate) taken: usize,
    pub(crate) unsettled: usize,
    pub(super) running: usize,
    progress: Progress,
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> Tasks<P, S> {
    /// Whether the limits can have anything to do. If not, none of that code is compiled.
    pub(super) const WAITS: bool =
        P::Retries::ON || P::Paced::ON || P::Timed::ON || P::Rules::ADAPTS;

    pub(super) const NEEDS_WAKER: bool = P::Input::WAITS || P::Halts::ON || P::Paced::ON;

    pub(super) fn new(setup: SetupOf<P>, results: S) -> Self {
        let settings = setup.settings;
        let all_pass_limits = P::Paced::ON || P::Rules::ADAPTS || settings.task_timeout.is_some();
        let has_limits = Self::WAITS && all_pass_limits;
        Self {
            waiting: Table::new(),
            limits: if has_limits {
                Some(Limits::new(settings.pacing.as_deref(), P::Rules::ADAPTS))
            } else {
                None
            },
            all_pass_limits,
            timers: Timers::new(setup.timer),
            attempt_deadlines: Deadlines::new(settings.attempt_timeout),
            task_deadlines: Deadlines::new(settings.task_timeout),
            permits: setup.permits,
            measures: setup.measures,
            input: setup.input,
            results,
            rules: setup.rules,
            observers: setup.observers,
            signals: setup.signals,
            to_error: setup.to_error,
            most_unsettled: settings.limit_with_backlog(),
            settings,
            waker: Waker::noop().clone(),
            budget: Budget::new(),
            supply: Supply::Open,
            halt: Halt::No,
            taken: 0,
            unsettled: 0,
            running: 0,
            progress: Progress { index: 0, attempts: 0, done: 0, failed: 0, total: None },
        }
    }

    pub(super) fn begin(&mut self) {
        if P::Timed::ON {
            P::Timer::prepare();
        }
        self.input.begin();
        let (at_least, at_most) = self.input.size_hint();
        self.results.begin(at_least);
        self.progress.total = at_most.filter(|&at_most| at_most == at_least);
    }

    #[inline]
    pub(super) fn settle(
        &mut self,
        task: &mut Started<KeptOf<P>>,
        result: ResultOf<P>,
        cut_short: bool,
    ) {
        self.unsettled -= 1;
        if Self::WAITS {
            self.release(task.number.take(), result.is_ok());
        }
        let (index, attempts, failed) = (task.index, task.attempts, result.is_err());
        let result = P::Launch::hand_back(task.kept.take(), result);
        if P::Observers::ANY || P::Stops::ON {
            self.progress.done = self.progress.done.saturating_add(1);
            self.progress.failed = self.progress.failed.saturating_add(usize::from(failed));
            self.observers.settled(Progress { index, attempts, ..self.progress });
        }
        self.results.put(Settled { index, attempts, result, cut_short });
    }

    #[inline]
    fn release(&mut self, number: Option<usize>, succeeded: bool) {
        if let (Some(number), Some(limits)) = (number, &mut self.limits) {
            self.task_deadlines.remove(number, &mut self.timers);
            limits.remove(number, &mut self.timers);
        }
        if let (Some(budget), true) = (&mut self.settings.budget, succeeded) {
            budget.reward_success();
        }
    }

    /// Settles a task that waits to retry, with its last error.
    pub(super) fn settle_waiting(&mut self, number: usize) {
        if let Some(Waiting::Retry { mut task, last_error }) = self.waiting.remove(number) {
            let error = last_error.expect("the error is kept if it may be the result");
            self.settle(&mut task, Err(error), false);
        }
    }

    /// Asked before each attempt, and before each retry is decided.
    #[inline]
    pub(super) fn poll_halt(&mut self) -> Halt {
        if P::Halts::ON {
            let most_failures = self.settings.most_failures;
            if most_failures.is_some_and(|most| self.progress.failed >= most.get()) {
                self.halt = self.halt.max(Halt::Stop);
            }
            let fired = self.signals.poll_halt(&mut Context::from_waker(&self.waker));
            self.halt = self.halt.max(fired);
        }
        self.halt()
    }

    #[inline]
    fn halt(&self) -> Halt {
        if P::Halts::ON { self.halt } else { Halt::No }
    }

    #[inline]
    pub(crate) fn is_halted(&self) -> bool {
        self.halt() != Halt::No
    }

    /// Whether the last task has been taken.
    #[inline]
    pub(crate) fn is_closed(&self) -> bool {
        self.supply == Supply::Ended || self.is_halted()
    }

    /// Whether running attempts are about to be dropped, and must not be polled again.
    #[inline]
    pub(super) fn is_aborted(&self) -> bool {
        self.halt() == Halt::Cancel || self.results.is_decided()
    }

    #[inline]
    pub(crate) fn is_finished(&self) -> bool {
        self.results.is_decided() || (self.is_closed() && self.unsettled == 0)
    }

    pub(super) fn error_for(&self, why: Interrupted) -> P::Error {
        self.to_error.expect("an option that interrupts supplies the conversion")(why)
    }

    /// Runs a task's own code.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn guard<R>(&self, run: impl FnOnce() -> R) -> Result<R, P::Error> {
        #[cfg(feature = "std")]
        if P::Rules::CATCHES_PANICS {
            return match super::panics::catch(run) {
                Ok(output) => Ok(output),
                Err(payload) => Err(self.error_for(super::panics::describe(payload))),
            };
        }
        Ok(run())
    }
}
