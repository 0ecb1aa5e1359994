//! Everything but the slots, and what each part of the engine asks of it.

use super::budget::Budget;
use super::gate::{Gate, Gated};
use super::halt::Halts;
use super::intake::Intake;
use super::retry::Retries;
use super::tally::Tally;
use super::timeouts::Timeouts;
use super::timers::Timers;
use super::trace::Span;
use crate::chain::{Chain, ErrOf, OkOf, Parts, SetupOf};
use crate::error::Interrupted;
use crate::flag::{Flag, IfOn};
#[cfg(feature = "std")]
use crate::hooks::rules::Rule;
use crate::hooks::signals::Halt;
use crate::hooks::turns::Turn;
use crate::input::Input;
use crate::outputs::Store;
use crate::slots::Wiring;

/// Fields are dropped in order: tasks before their input.
pub(crate) struct Tasks<P: Parts, S> {
    pub(super) gate: IfOn<Gated<P>, Gate<P>>,
    pub(super) timers: Timers<P::Timed, P::Timer, P::Sleep>,
    pub(super) timeouts: IfOn<P::Timeouts, Timeouts>,
    pub(super) measures: P::Measures,
    pub(crate) intake: Intake<P::Input>,
    pub(crate) results: S,
    pub(super) retries: IfOn<P::Retries, Retries>,
    pub(super) rules: P::Rules,
    pub(super) observers: P::Observers,
    pub(super) tally: Tally,
    pub(super) halts: Halts<P::Signals>,
    pub(super) budget: Budget,
    to_error: Option<fn(Interrupted) -> P::Error>,
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> Tasks<P, S> {
    pub(super) const GATED: bool = Gated::<P>::ON;
    pub(super) const THROTTLED: bool = <P::Turn as Turn>::Throttled::ON;

    /// The input has begun, and gave `total`.
    #[inline]
    pub(super) fn new(setup: SetupOf<P>, results: S, total: Option<usize>, wiring: Wiring) -> Self {
        let mut settings = setup.settings;
        Self {
            gate: IfOn::new(|| Gate::new(&settings, setup.permits)),
            timers: Timers::new(setup.timer, wiring),
            timeouts: IfOn::new(|| Timeouts::new(&settings)),
            measures: setup.measures,
            intake: Intake::new(setup.input, settings.limit, settings.limit_with_backlog()),
            results,
            retries: IfOn::new(|| Retries::new(&mut settings)),
            rules: setup.rules,
            observers: setup.observers,
            tally: Tally::new(&settings, total),
            halts: Halts::new(setup.signals),
            budget: Budget::new(),
            to_error: setup.to_error,
        }
    }

    #[inline]
    pub(super) fn can_take(&self) -> bool {
        self.intake.can_take() && self.results.has_room(self.intake.taken)
    }

    #[inline]
    pub(crate) fn is_halted(&self) -> bool {
        P::Halts::ON && self.halts.now != Halt::No
    }

    /// Whether the last task has been taken.
    #[inline]
    pub(crate) fn is_closed(&self) -> bool {
        self.intake.has_ended() || self.is_halted()
    }

    /// Whether running attempts are about to be dropped, and must not be polled again.
    #[inline]
    pub(super) fn is_aborted(&self) -> bool {
        P::Halts::ON && self.halts.now == Halt::Cancel || self.results.is_decided()
    }

    #[inline]
    pub(crate) fn is_finished(&self) -> bool {
        self.results.is_decided() || (self.is_closed() && self.intake.unsettled == 0)
    }

    pub(crate) fn size_hint(&self) -> (usize, Option<usize>) {
        if self.is_closed() { (0, Some(0)) } else { self.intake.input.size_hint() }
    }

    pub(super) fn error_for(&self, why: Interrupted) -> P::Error {
        self.to_error.expect("an option that interrupts supplies the conversion")(why)
    }

    /// Runs a task's own code, in the span of its attempt.
    #[inline]
    pub(super) fn guard<R>(
        &self,
        span: &Span,
        turn: &mut P::Turn,
        run: impl FnOnce() -> R,
    ) -> Result<R, P::Error> {
        let _entered = span.enter();
        #[cfg(feature = "std")]
        if P::Rules::CATCHES_PANICS {
            return match super::panics::catch(run) {
                Ok(output) => Ok(output),
                Err(payload) => {
                    turn.interrupted();
                    Err(self.error_for(super::panics::describe(payload)))
                }
            };
        }
        let _ = turn;
        Ok(run())
    }
}
