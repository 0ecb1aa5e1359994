//! One task's dealings with a throttle, for `through` and for `acquire` alike. Dropping it, at any
//! point, passes its permit on.

use super::Throttle;
use super::clock::Sleep;
use super::queue::{Position, Request};
use super::shared::Origin;
use super::state::State;
use crate::limiter::{Ending, History, NEVER, Verdict};
use core::mem;
use core::task::{Context, Poll};
use core::time::Duration;

/// The task's patience or its `max_wait` has run out.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct GaveUp;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// It will ask as a newcomer.
    Idle,
    /// It will ask with its former arrival.
    Refused,
    Queued(Position),
    /// It holds a permit.
    Running,
    /// It still holds the permit, though the outcome has been reported.
    Reported,
}

pub(crate) struct Caller {
    throttle: Throttle,
    request: Request,
    /// When it asked as a newcomer.
    asked_at: Duration,
    stage: Stage,
    /// While it backs off, has a `max_wait`, or is the head of the queue.
    sleep: Option<Sleep>,
}

impl Caller {
    /// Without `wait_out` there is no `patience`. This allocates nothing and takes no lock.
    pub(crate) fn new(throttle: Throttle, patience: Option<Duration>) -> Self {
        let longest_pause = patience.map_or(Duration::ZERO, |_| throttle.max_wait);
        let request = Request {
            priority: throttle.priority,
            arrival: 0,
            cost: throttle.cost,
            history: History::new(patience.unwrap_or(NEVER), longest_pause),
            not_before: Duration::ZERO,
            deadline: NEVER,
        };
        Self { throttle, request, asked_at: Duration::ZERO, stage: Stage::Idle, sleep: None }
    }

    pub(crate) fn may_give_up(&self) -> bool {
        self.request.history.patience().min(self.throttle.max_wait) != NEVER
    }

    /// Asks for a permit. On `Ok` the rates have been charged, so the attempt must start at once.
    pub(crate) fn poll_permit(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), GaveUp>> {
        let Self { throttle, request, asked_at, stage, sleep } = self;
        let mut waker = Some(cx.waker().clone());
        let (now, until, _former_waker) = throttle.shared.update(Origin::Poll, |state| {
            let (now, mut former_waker) = (state.admission.now, None);
            match *stage {
                Stage::Idle => {
                    (request.arrival, *asked_at) = (state.next_arrival(), now);
                    request.deadline = now.saturating_add(throttle.max_wait);
                }
                Stage::Queued(position) => former_waker = state.dequeue(position),
                Stage::Refused => {}
                Stage::Running | Stage::Reported => return (now, NEVER, None),
            }
            let until = state.try_start(request).err();
            *stage = match until {
                None => Stage::Running,
                Some(_) if state.admission.gives_up(request) => {
                    state.admission.overload.waiter_left(now);
                    Stage::Idle
                }
                Some(until) => Stage::Queued(state.enqueue(*request, until, waker.take())),
            };
            (now, until.unwrap_or(NEVER).min(request.deadline), former_waker)
        });
        let former_sleep = sleep.take();
        match stage {
            Stage::Idle => return Poll::Ready(Err(GaveUp)),
            Stage::Queued(_) if until == NEVER => {}
            Stage::Queued(_) => {
                let mut next_sleep = throttle.shared.clock.sleep(now, until, former_sleep);
                match next_sleep.poll(cx) {
                    Poll::Ready(()) => cx.waker().wake_by_ref(),
                    Poll::Pending => *sleep = Some(next_sleep),
                }
            }
            _ => return Poll::Ready(Ok(())),
        }
        Poll::Pending
    }

    /// Reports an answer, and keeps the permit.
    pub(super) fn answered(&mut self) {
        if mem::replace(&mut self.stage, Stage::Reported) == Stage::Running {
            let report = |state: &mut State| {
                state.admission.ended(&self.request, Ending::Answered, self.asked_at);
            };
            self.throttle.shared.update(Origin::Anywhere, report);
        }
    }

    /// Whether it may wait for the answers to attempts that run at its throttle, though it has given up.
    pub(crate) fn may_await_answers(&self) -> bool {
        self.throttle.max_wait == NEVER && self.throttle.status().running > 0
    }

    /// Reports a refusal, with the server's `delay` or zero, and gives the permit back. Unless it
    /// `is_alone`, other attempts of its batch run, and it doesn't give up before they have ended.
    pub(crate) fn refused(&mut self, delay: Duration, is_alone: bool, origin: Origin) -> Verdict {
        let (stage, request) = (mem::replace(&mut self.stage, Stage::Refused), &mut self.request);
        self.throttle.shared.update(origin, |state| {
            if stage == Stage::Running {
                // This only ends the attempt. The limiter hears of the refusal below.
                state.admission.ended(request, Ending::Failed, self.asked_at);
            }
            state.release(request);
            let (may_end, admission) = (is_alone || state.running == 0, &mut state.admission);
            let verdict = admission.limiter.refused(&mut request.history, delay, may_end);
            let Verdict::Retry(backoff) = verdict else { return verdict };
            request.not_before = admission.now.saturating_add(backoff);
            request.deadline = admission.now.saturating_add(self.throttle.max_wait);
            if may_end && admission.is_out_of_patience(request) {
                Verdict::GivesUp
            } else {
                verdict
            }
        })
    }

    /// Gives the permit back, or leaves the queue. It may then ask again, as a newcomer.
    pub(crate) fn release(&mut self, ending: Ending, origin: Origin) {
        let stage = mem::replace(&mut self.stage, Stage::Idle);
        if matches!(stage, Stage::Idle | Stage::Refused) {
            return;
        }
        let _waker = self.throttle.shared.update(origin, |state| {
            if let Stage::Queued(position) = stage {
                state.admission.overload.waiter_left(state.admission.now);
                return state.dequeue(position);
            }
            if stage == Stage::Running {
                state.admission.ended(&self.request, ending, self.asked_at);
            }
            state.release(&self.request);
            None
        });
        self.sleep = None;
        if ending == Ending::Answered {
            self.request.history.forget();
        }
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        self.release(Ending::Dropped, Origin::Anywhere);
    }
}
