//! The life of a task: its attempts, the waits between them, and its result.

use super::ledger::Ledger;
use crate::error::Interrupted;
use crate::parts::clock::Timer;
use crate::parts::launch::Launch;
use crate::parts::output::{Output, Settled};
use crate::parts::policy::{Halt, Policy, Retrying, Ticket, Verdict};
use crate::parts::{AttemptOf, ErrorOf, FactoryOf, Parts, ResultOf, Runnable, SleepOf, ValueOf};
use core::pin::Pin;
use core::task::{Context, Poll, ready};
use pin_project_lite::pin_project;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Vacant,
    /// `attempt` is set, and `sleep` is its deadline until that has passed.
    Running,
    /// Between two attempts: `sleep` is the delay, and after that the gate must agree.
    Waiting,
}

/// Where one step left a slot.
enum Step {
    /// An attempt ended, so there is more to do at once.
    Ended,
    Blocked,
    NoTask,
}

pin_project! {
    /// Room for one task at a time. Each attempt is built in place, over the one before.
    pub(super) struct Slot<P: Parts> {
        stage: Stage,
        index: usize,
        retried: u32,
        ticket: Ticket,
        factory: Option<FactoryOf<P>>,
        // The result if a stop ends the wait for a retry.
        last_error: Option<ErrorOf<P>>,
        #[pin]
        attempt: Option<AttemptOf<P>>,
        #[pin]
        sleep: Option<SleepOf<P>>,
    }
}

impl<P: Runnable> Slot<P> {
    #[inline]
    pub(super) fn vacant() -> Self {
        Self {
            stage: Stage::Vacant,
            index: 0,
            retried: 0,
            ticket: 0,
            factory: None,
            last_error: None,
            attempt: None,
            sleep: None,
        }
    }

    pub(super) fn is_vacant(&self) -> bool {
        self.stage == Stage::Vacant
    }

    /// Whether the running attempt's deadline has passed. With a timeout, call it before each `run`.
    #[inline]
    pub(super) fn poll_deadline(self: Pin<&mut Self>, cx: &mut Context<'_>) -> bool {
        let mut this = self.project();
        let overdue = *this.stage == Stage::Running
            && this.sleep.as_mut().as_pin_mut().is_some_and(|sleep| sleep.poll(cx).is_ready());
        if overdue {
            this.sleep.set(None);
        }
        overdue
    }

    /// Runs task after task. Ready means that the slot is vacant, and found none to take.
    ///
    /// The first step is free, so that a busy lane can't starve those behind it.
    #[inline(always)]
    pub(super) fn run(
        mut self: Pin<&mut Self>,
        ledger: &mut Ledger<P>,
        cx: &mut Context<'_>,
    ) -> Poll<()> {
        loop {
            match self.as_mut().step(ledger, cx) {
                Step::NoTask => return Poll::Ready(()),
                Step::Blocked => return Poll::Pending,
                Step::Ended if ledger.budget > 0 => ledger.budget -= 1,
                Step::Ended => {
                    cx.waker().wake_by_ref();
                    return Poll::Pending;
                }
            }
        }
    }

    #[inline(always)]
    fn step(mut self: Pin<&mut Self>, ledger: &mut Ledger<P>, cx: &mut Context<'_>) -> Step {
        let started = match self.stage {
            Stage::Vacant => {
                let Some((index, task)) = ledger.take(cx) else { return Step::NoTask };
                let this = self.as_mut().project();
                (*this.index, *this.retried) = (index, 0);
                self.as_mut().start(ledger, cx, |factory| P::Launch::first_attempt(task, factory))
            }
            Stage::Running if ledger.is_aborted() => return Step::Blocked,
            Stage::Running => Ok(()),
            Stage::Waiting => {
                if self.as_mut().poll_turn(ledger, cx).is_pending() {
                    return Step::Blocked;
                }
                self.as_mut().start(ledger, cx, |factory| {
                    P::Launch::next_attempt(factory.as_mut().expect("a waiting task has a factory"))
                })
            }
        };
        let result = match started.map(|()| self.as_mut().poll_attempt(ledger, cx)) {
            Ok(Poll::Pending) => return Step::Blocked,
            Ok(Poll::Ready(result)) => result,
            Err(panicked) => Err(panicked),
        };
        self.conclude(ledger, result);
        Step::Ended
    }

    #[inline]
    fn start(
        mut self: Pin<&mut Self>,
        ledger: &mut Ledger<P>,
        cx: &mut Context<'_>,
        make: impl FnOnce(&mut Option<FactoryOf<P>>) -> AttemptOf<P>,
    ) -> Result<(), ErrorOf<P>> {
        let mut this = self.as_mut().project();
        *this.stage = Stage::Running;
        ledger.setup.policy.attempt_started(this.ticket);
        if let Some(timeout) = ledger.setup.policy.timeout().filter(|timeout| !timeout.is_zero()) {
            this.sleep.set(Some(ledger.setup.clock.sleep(timeout)));
            self.as_mut().poll_deadline(cx);
        }
        let mut this = self.project();
        P::Policy::guard(|| this.attempt.set(Some(make(this.factory))))
    }

    #[inline]
    fn poll_attempt(
        self: Pin<&mut Self>,
        ledger: &Ledger<P>,
        cx: &mut Context<'_>,
    ) -> Poll<ResultOf<P>> {
        let this = self.project();
        let expired = ledger.has_timeout() && this.sleep.is_none();
        let attempt = this.attempt.as_pin_mut().expect("a running task has an attempt");
        match P::Policy::guard(|| attempt.poll(cx))? {
            Poll::Ready(raw) => Poll::Ready(P::Output::to_result(raw)),
            Poll::Pending if expired => {
                Poll::Ready(Err(Ledger::<P>::error_for(Interrupted::TimedOut)))
            }
            Poll::Pending => Poll::Pending,
        }
    }

    /// Drops the attempt that gave `result`, and settles its task or sets it up for a retry.
    #[inline]
    fn conclude(mut self: Pin<&mut Self>, ledger: &mut Ledger<P>, result: ResultOf<P>) {
        let result = self.as_mut().drop_futures().and(result);
        let policy = &mut ledger.setup.policy;
        let verdict = match &result {
            Ok(_) => Verdict::Success,
            Err(error) if policy.is_overload(error) => Verdict::Overload,
            Err(_) => Verdict::Failure,
        };
        policy.attempt_ended(self.as_mut().project().ticket, verdict);
        match result {
            Err(error) if self.may_retry(ledger, &error) => self.wait(ledger, error),
            result => {
                let settled = self.vacate(result);
                ledger.settle(settled);
            }
        }
    }

    #[inline]
    fn may_retry(&self, ledger: &mut Ledger<P>, error: &ErrorOf<P>) -> bool {
        self.retried < ledger.setup.launch.retries()
            && ledger.setup.policy.allows_retry(error)
            && ledger.poll_halt() != Halt::Stop
    }

    fn wait(self: Pin<&mut Self>, ledger: &mut Ledger<P>, error: ErrorOf<P>) {
        let mut this = self.project();
        *this.stage = Stage::Waiting;
        if ledger.is_aborted() {
            return;
        }
        let attempt = *this.retried + 1;
        let delay = ledger.setup.policy.delay(attempt, &error);
        ledger.setup.policy.retrying(&Retrying {
            index: *this.index,
            attempt,
            error: &error,
            delay,
        });
        // An error may own a connection or a permit, so it outlives the attempt only if it must.
        *this.last_error = P::Policy::CAN_HALT.then_some(error);
        if !delay.is_zero() {
            this.sleep.set(Some(ledger.setup.clock.sleep(delay)));
        }
    }

    /// Ready once the retry may start. After a halt that is never, and `interrupt` settles the task.
    fn poll_turn(self: Pin<&mut Self>, ledger: &mut Ledger<P>, cx: &mut Context<'_>) -> Poll<()> {
        let mut this = self.project();
        if let Some(delay) = this.sleep.as_mut().as_pin_mut() {
            ready!(delay.poll(cx));
            this.sleep.set(None);
        }
        let halted = ledger.poll_halt() != Halt::No || ledger.is_aborted();
        if halted || !ledger.setup.policy.admits_retry(*this.index, this.ticket, cx.waker()) {
            return Poll::Pending;
        }
        *this.last_error = None;
        *this.retried += 1;
        Poll::Ready(())
    }

    /// Ends the task, if `halt` reaches it.
    pub(super) fn interrupt(
        mut self: Pin<&mut Self>,
        halt: Halt,
    ) -> Option<Settled<ValueOf<P>, ErrorOf<P>>> {
        let error = match (self.stage, halt) {
            (Stage::Running | Stage::Waiting, Halt::Cancel) => {
                Ledger::<P>::error_for(Interrupted::Cancelled)
            }
            (Stage::Waiting, Halt::Stop) => self.as_mut().project().last_error.take()?,
            _ => return None,
        };
        let result = self.as_mut().drop_futures().and(Err(error));
        *self.as_mut().project().last_error = None;
        Some(self.vacate(result))
    }

    #[inline]
    fn drop_futures(self: Pin<&mut Self>) -> Result<(), ErrorOf<P>> {
        let mut this = self.project();
        this.sleep.set(None);
        P::Policy::guard(|| this.attempt.set(None))
    }

    #[inline]
    fn vacate(self: Pin<&mut Self>, result: ResultOf<P>) -> Settled<ValueOf<P>, ErrorOf<P>> {
        let this = self.project();
        *this.stage = Stage::Vacant;
        *this.factory = None;
        Settled { index: *this.index, attempts: this.retried.saturating_add(1), result }
    }
}
