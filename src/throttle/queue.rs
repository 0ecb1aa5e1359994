//! The callers that wait for a permit, and their order. That is by priority and then by arrival,
//! with four exceptions:
//!
//! - In an outage, those that were refused least go first.
//! - Otherwise a task's last attempt goes first.
//! - Callers that wait for a pause, or back off, let the others pass.
//! - Under [overload](super::overload), the newest of a priority go first.

use crate::limiter::{History, Limiter, NEVER};
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::iter;
use core::ops::Bound::{Excluded, Unbounded};
use core::task::Waker;
use core::time::Duration;

/// What a caller asks for, and how long it will wait.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub(super) priority: i32,
    /// How many callers came before it. A refused task keeps it.
    pub(super) arrival: u64,
    pub(super) cost: u32,
    pub(super) history: History,
    /// The end of its backoff.
    pub(super) not_before: Duration,
    /// When its `max_wait` is over.
    pub(super) deadline: Duration,
}

/// Where a waiter is kept.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position {
    class: Class,
    priority: Reverse<i32>,
    arrival: u64,
}

/// The exceptions don't reorder a class, so only one waiter of each can be the head.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Class {
    is_backing_off: bool,
    refusals: u32,
    is_patient: bool,
    is_last_attempt: bool,
}

impl Class {
    fn of(task: &History, is_backing_off: bool) -> Self {
        let (is_patient, is_last_attempt) = (task.is_patient(), task.is_last_attempt());
        Self { is_backing_off, refusals: task.refusals(), is_patient, is_last_attempt }
    }
}

/// What decides the order at present.
#[derive(Clone, Copy)]
pub(super) struct Order<'a> {
    pub(super) limiter: &'a Limiter,
    pub(super) newest_first: bool,
}

impl Order<'_> {
    /// The least goes first.
    fn rank(self, request: &Request) -> (bool, impl Ord + use<>) {
        let task = &request.history;
        let is_paused = self.limiter.pause_for(task).is_some();
        let urgency =
            if self.limiter.is_down() { task.refusals() } else { (!task.is_last_attempt()).into() };
        let arrival = if self.newest_first { !request.arrival } else { request.arrival };
        (is_paused, (urgency, Reverse(request.priority), arrival))
    }
}

struct Waiter {
    request: Request,
    /// `None` once it has been woken.
    waker: Option<Waker>,
}

#[derive(Default)]
pub(super) struct WaitQueue {
    waiters: BTreeMap<Position, Waiter>,
    /// Those that may give up, the soonest first.
    by_patience: BTreeSet<(Duration, Position)>,
    by_deadline: BTreeSet<(Duration, Position)>,
}

impl WaitQueue {
    pub(super) fn len(&self) -> usize {
        self.waiters.len()
    }

    pub(super) fn least_patience(&self) -> Duration {
        self.by_patience.first().map_or(NEVER, |&(patience, _)| patience)
    }

    pub(super) fn insert(
        &mut self,
        request: Request,
        now: Duration,
        waker: Option<Waker>,
    ) -> Position {
        let task = &request.history;
        let class = Class::of(task, now < request.not_before);
        let position =
            Position { class, priority: Reverse(request.priority), arrival: request.arrival };
        self.by_patience.extend((task.patience() != NEVER).then_some((task.patience(), position)));
        self.by_deadline
            .extend((request.deadline != NEVER).then_some((request.deadline, position)));
        self.waiters.insert(position, Waiter { request, waker });
        position
    }

    /// Gives `None` if no waiter is there, and otherwise its waker unless it has been woken.
    pub(super) fn remove(&mut self, position: Position) -> Option<Option<Waker>> {
        let Waiter { request, waker } = self.waiters.remove(&position)?;
        self.by_patience.remove(&(request.history.patience(), position));
        self.by_deadline.remove(&(request.deadline, position));
        Some(waker)
    }

    /// The waiter that goes next.
    pub(super) fn head(&self, order: Order<'_>) -> Option<(Position, &Request)> {
        let next_class = |&(&first, _): &(&Position, _)| {
            let last = Position { priority: Reverse(i32::MIN), arrival: u64::MAX, ..first };
            self.waiters.range((Excluded(last), Unbounded)).next()
        };
        iter::successors(self.waiters.first_key_value(), next_class)
            .take_while(|(first, _)| !first.class.is_backing_off)
            .filter_map(|oldest| match order.newest_first {
                true => {
                    self.waiters.range(..=Position { arrival: u64::MAX, ..*oldest.0 }).next_back()
                }
                false => Some(oldest),
            })
            .map(|(&position, waiter)| (position, &waiter.request))
            .min_by_key(|(_, request)| order.rank(request))
    }

    /// Whether a request that isn't queued goes next. That must hold for a head that has just left the
    /// queue to ask again, or it would be woken for ever.
    pub(super) fn lets_go_first(&self, request: &Request, order: Order<'_>) -> bool {
        let Some((position, head)) = self.head(order) else { return true };
        let (own, other) = (order.rank(request), order.rank(head));
        if position.class == Class::of(&request.history, false) {
            own.1 < other.1
        } else {
            own < other
        }
    }

    /// A waiter for which `gives_up` holds. It must hold for less patience and earlier deadlines too.
    pub(super) fn pop_giving_up(
        &mut self,
        gives_up: impl Fn(&Request) -> bool,
    ) -> Option<Position> {
        [&mut self.by_patience, &mut self.by_deadline].into_iter().find_map(|soonest| {
            soonest.first().filter(|(_, position)| gives_up(&self.waiters[position].request))?;
            soonest.pop_first().map(|(_, position)| position)
        })
    }

    pub(super) fn take_waker(&mut self, position: Position) -> Option<Waker> {
        self.waiters.get_mut(&position)?.waker.take()
    }

    /// Takes the wakers of the first `front` and the last `back` waiters.
    pub(super) fn take_wakers(&mut self, front: usize, back: usize, wakers: &mut Vec<Waker>) {
        wakers.extend(self.waiters.values_mut().take(front).filter_map(|it| it.waker.take()));
        wakers.extend(self.waiters.values_mut().rev().take(back).filter_map(|it| it.waker.take()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    fn request(arrival: u64, priority: i32) -> Request {
        let history = History::new(MINUTE, NEVER);
        Request { priority, arrival, cost: 1, history, not_before: Duration::ZERO, deadline: NEVER }
    }

    /// The request has had an attempt, which was refused with this delay.
    fn refuse(limiter: &mut Limiter, request: &mut Request, delay: Duration) {
        limiter.started(&mut request.history, NEVER);
        limiter.ended(&request.history);
        limiter.refused(&mut request.history, delay, true);
    }

    /// Their arrivals, in the order in which they would start.
    fn drain(requests: &[Request], limiter: &Limiter, newest_first: bool) -> Vec<u64> {
        let mut queue = WaitQueue::default();
        for &request in requests {
            queue.insert(request, Duration::ZERO, None);
        }
        let next = || {
            let (position, _) = queue.head(Order { limiter, newest_first })?;
            queue.remove(position).map(|_| position.arrival)
        };
        iter::from_fn(next).collect()
    }

    #[test]
    fn the_order_is_by_priority_and_then_by_arrival_though_some_were_refused() {
        let mut limiter = Limiter::default();
        let mut requests = [request(1, i32::MIN), request(2, 5), request(3, 0), request(4, 5)];
        refuse(&mut limiter, &mut requests[1], Duration::ZERO);
        assert_eq!(drain(&requests, &limiter, false), [2, 4, 3, 1]);
        assert_eq!(drain(&requests, &limiter, true), [4, 2, 3, 1]);
    }

    #[test]
    fn in_an_outage_the_least_refused_go_first() {
        let mut limiter = Limiter::default();
        let mut requests = [request(1, 9), request(2, 0), request(3, 1)];
        refuse(&mut limiter, &mut requests[0], MINUTE);
        assert_eq!(drain(&requests, &limiter, false), [3, 2, 1]);
    }

    #[test]
    fn one_that_backs_off_is_never_the_head() {
        let requests = [Request { not_before: MINUTE, ..request(1, 9) }, request(2, 0)];
        assert_eq!(drain(&requests, &Limiter::default(), false), [2]);
    }

    #[test]
    fn a_last_attempt_goes_first_and_the_impatient_pass_those_that_wait_for_its_pause() {
        let (mut limiter, mut requests) = (Limiter::default(), [1, 2, 3].map(|it| request(it, 0)));
        requests[1].history = History::new(MINUTE, Duration::ZERO);
        while !requests[2].history.is_last_attempt() {
            let mut other = request(9, 0).history;
            limiter.started(&mut other, NEVER);
            limiter.ended(&other);
            limiter.answered(&other);
            refuse(&mut limiter, &mut requests[2], Duration::ZERO);
        }
        assert_eq!(drain(&requests, &limiter, false), [3, 2, 1]);
    }

    #[test]
    fn each_that_gives_up_is_found_once_and_stays_until_it_is_removed() {
        let mut queue = WaitQueue::default();
        let positions = [(1, 3), (2, 1), (3, 2), (4, 1)].map(|(arrival, minutes)| {
            let request = Request { deadline: minutes * MINUTE, ..request(arrival, 0) };
            queue.insert(request, Duration::ZERO, None)
        });
        queue.remove(positions[3]);
        let late = iter::from_fn(|| queue.pop_giving_up(|it| it.deadline <= 2 * MINUTE));
        assert_eq!(Vec::from_iter(late.map(|position| position.arrival)), [2, 3]);
        assert_eq!((queue.len(), queue.least_patience()), (3, MINUTE));
    }
}
