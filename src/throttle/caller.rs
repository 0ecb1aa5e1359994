//! One task's dealings with a throttle. Dropping it, at any stage, passes its place on.

use super::Throttle;
use super::clock::{NEVER, Sleep};
use super::gate::Request;
use super::line::Ticket;
use super::shared::{Origin, State};
use crate::pace::{History, Refused};
use crate::queue::Place;
use core::mem;
use core::task::{Context, Poll};
use core::time::Duration;

/// The task's patience has run out. It settles with its last refusal or as unavailable, cut short.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct GaveUp;

#[derive(Clone, Copy)]
enum Stage {
    Outside,
    /// Not in line, but it will join at its former place.
    Refused(Place),
    InLine(Place),
    Running(Place),
}

pub(crate) struct Caller {
    throttle: Throttle,
    patience: Option<Duration>,
    request: Request,
    stage: Stage,
    /// Only while it is first in line, and waits for the gate.
    sleep: Option<Sleep>,
}

impl Caller {
    /// `patience` is `Some` under `wait_out`. This allocates nothing and takes no lock.
    pub(crate) fn new(throttle: Throttle, patience: Option<Duration>) -> Self {
        let request = Request { cost: throttle.cost, history: History::default(), turn: 0 };
        Self { throttle, patience, request, stage: Stage::Outside, sleep: None }
    }

    /// Asks for a turn for the next attempt, and joins the line if need be. On `Ok` it holds a place
    /// and has been charged, so the attempt must start at once.
    pub(crate) fn poll_turn(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), GaveUp>> {
        let (shared, mut waker) = (&self.throttle.shared, Some(cx.waker().clone()));
        let (turn, _former_waker) = shared.update(Origin::Poll, |state| {
            let State { line, gate, .. } = state;
            let (place, former_waker) = match self.stage {
                Stage::Outside => (line.next_place(self.throttle.priority), None),
                Stage::Refused(place) => (place, None),
                Stage::InLine(place) => {
                    (place, line.leave(place, self.request.turn, self.patience))
                }
                Stage::Running(_) => return (Turn::Starts, None),
            };
            let ticket = Ticket { place, patience: self.patience, request: self.request };
            let (stage, turn) = match line.try_start(&ticket, gate) {
                Ok(()) => {
                    gate.started(&mut self.request);
                    (Stage::Running(place), Turn::Starts)
                }
                Err(_) if self.patience.is_some_and(|patience| gate.is_beyond(patience)) => {
                    (Stage::Outside, Turn::GivesUp)
                }
                Err(until) => {
                    line.join(ticket, gate, until, waker.take());
                    (Stage::InLine(place), Turn::Waits { now: gate.now(), until })
                }
            };
            self.stage = stage;
            (turn, former_waker)
        });
        let sleep = self.sleep.take();
        match turn {
            Turn::Starts => Poll::Ready(Ok(())),
            Turn::GivesUp => Poll::Ready(Err(GaveUp)),
            Turn::Waits { until: NEVER, .. } => Poll::Pending,
            Turn::Waits { now, until } => {
                let mut sleep = shared.clock.sleep(now, until, sleep);
                match sleep.poll(cx) {
                    Poll::Ready(()) => cx.waker().wake_by_ref(),
                    Poll::Pending => self.sleep = Some(sleep),
                }
                Poll::Pending
            }
        }
    }

    /// The attempt ended with an answer. Frees the place. Call it in a poll, since it may sleep.
    pub(crate) fn answered(&mut self) {
        debug_assert!(matches!(self.stage, Stage::Running(_)));
        self.throttle.shared.update(Origin::Poll, |State { line, gate, .. }| {
            self.stage = Stage::Outside;
            line.free_place();
            gate.answered(&mut self.request.history);
        });
    }

    /// The attempt was refused, with the server's delay if it gave one. Frees the place. Call it in
    /// a poll too.
    pub(crate) fn refused(&mut self, delay: Option<Duration>) -> Refused {
        let Stage::Running(place) = self.stage else { unreachable!("no attempt was running") };
        self.throttle.shared.update(Origin::Poll, |State { line, gate, .. }| {
            self.stage = Stage::Refused(place);
            line.free_place();
            if !gate.refused(&mut self.request, delay.unwrap_or_default()) {
                Refused::ForGood
            } else if self.patience.is_some_and(|patience| gate.is_beyond(patience)) {
                Refused::GaveUp
            } else {
                Refused::GoesAgain
            }
        })
    }

    /// Frees the place or leaves the line, and tells the throttle nothing. It may be called at any
    /// stage, and `poll_turn` may follow.
    pub(crate) fn release(&mut self) {
        if matches!(self.stage, Stage::Outside | Stage::Refused(_)) {
            self.stage = Stage::Outside;
            return;
        }
        let _waker =
            self.throttle.shared.update(Origin::Anywhere, |State { line, gate, .. }| {
                if let Stage::InLine(place) = mem::replace(&mut self.stage, Stage::Outside) {
                    return line.leave(place, self.request.turn, self.patience);
                }
                line.free_place();
                gate.abandoned(&self.request.history);
                None
            });
        self.sleep = None;
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        self.release();
    }
}

enum Turn {
    Starts,
    GivesUp,
    Waits { now: Duration, until: Duration },
}
