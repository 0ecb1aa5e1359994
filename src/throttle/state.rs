//! Who gets a permit, and who is woken.
//!
//! A caller starts only in a poll of its own, so it is charged when its attempt really begins. While
//! starts are spaced, only the head of the queue is woken, and only it sleeps. Otherwise all that fit
//! in the limit are *granted* a permit: they leave the queue, and it is kept until they ask again.
//!
//! A head that is no longer polled would hold up the rest. So if it doesn't come within `GRACE`, all
//! that fit are granted too. Those that are still polled queue again, and the others keep their permits.

use super::admission::Admission;
use super::queue::{Position, Request, WaitQueue};
use crate::limiter::NEVER;
use alloc::vec::Vec;
use core::task::Waker;
use core::time::Duration;

/// Less would let a busy executor upset the order. More would keep the others waiting for a head
/// that never comes.
const GRACE: Duration = Duration::from_millis(20);

/// The head of the queue, while the limit has room for it.
#[derive(Clone, Copy)]
enum Head {
    /// It sleeps until then at the latest.
    ReadyAt(Duration),
    /// It could have started since then, and has been woken.
    ReadySince(Duration),
}

#[derive(Default)]
pub(super) struct State {
    pub(super) admission: Admission,
    pub(super) limit: usize,
    /// How many permits are held.
    pub(super) running: usize,
    /// They are woken once the lock is released.
    pub(super) wakers: Vec<Waker>,
    queue: WaitQueue,
    /// How many permits are kept for callers that have left the queue, and have yet to ask again.
    granted: usize,
    arrivals: u64,
    head: Option<(Position, Head)>,
}

impl State {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    pub(super) fn queued(&self) -> usize {
        self.queue.len() + self.granted
    }

    fn free_permits(&self) -> usize {
        self.limit.saturating_sub(self.running + self.granted)
    }

    /// Moves the time on. A head that doesn't come for its permit is not waiting for the server.
    pub(super) fn advance(&mut self, now: Duration) {
        let waited_until = match self.head {
            Some((_, Head::ReadyAt(time) | Head::ReadySince(time))) => time.saturating_add(GRACE),
            None if self.queue.len() > 0 => NEVER,
            None => return self.admission.advance(now, false),
        };
        self.admission.advance(now.min(waited_until), true);
        if now > waited_until {
            self.admission.advance(now, false);
        }
    }

    pub(super) fn next_arrival(&mut self) -> u64 {
        self.arrivals += 1;
        self.arrivals
    }

    /// Gives a permit to a request that isn't queued, or else says when it should ask again.
    pub(super) fn try_start(&mut self, request: &mut Request) -> Result<(), Duration> {
        self.admission.limiter.asked(&request.history);
        let (now, order) = (self.admission.now, self.admission.order());
        if now < request.not_before {
            return Err(request.not_before);
        }
        if self.free_permits() == 0 || !self.queue.lets_go_first(request, order) {
            return Err(NEVER);
        }
        let ready_at = self.admission.ready_at(request, self.queue.least_patience());
        if now < ready_at {
            return Err(ready_at);
        }
        self.running += 1;
        self.admission.started(request, self.queue.least_patience());
        Ok(())
    }

    pub(super) fn release(&mut self, request: &Request) {
        self.running -= 1;
        self.admission.cost_rates.attempt_ended(request.history.attempt());
    }

    /// `until` is what `try_start` said.
    pub(super) fn enqueue(
        &mut self,
        request: Request,
        until: Duration,
        waker: Option<Waker>,
    ) -> Position {
        let position = self.queue.insert(request, self.admission.now, waker);
        if until != NEVER && until != request.not_before {
            // It is the head and knows when to come, so it needn't be woken for that.
            self.head = Some((position, Head::ReadyAt(until)));
        }
        position
    }

    /// Gives its waker, which is to be dropped outside the lock.
    pub(super) fn dequeue(&mut self, position: Position) -> Option<Waker> {
        // If it queues again, it has not been woken for that.
        self.head.take_if(|(head, _)| *head == position);
        let waker = self.queue.remove(position);
        self.granted -= usize::from(waker.is_none());
        waker.flatten()
    }

    /// Wakes those that can start or must give up. Call it after every change.
    pub(super) fn dispatch(&mut self) {
        while let Some(position) = self.queue.pop_giving_up(|it| self.admission.gives_up(it)) {
            self.wakers.extend(self.queue.take_waker(position));
        }
        let former = self.head.take();
        let head = self.queue.head(self.admission.order()).filter(|_| self.free_permits() > 0);
        let Some((position, request)) = head else { return };
        let now = self.admission.now;
        let ready_at = self.admission.ready_at(request, self.queue.least_patience());
        let head = match former.filter(|(former, _)| *former == position).map(|(_, head)| head) {
            _ if ready_at == NEVER => return,
            Some(Head::ReadyAt(wakes)) if now < wakes && wakes <= ready_at => {
                Head::ReadyAt(ready_at)
            }
            _ if now < ready_at => {
                self.wakers.extend(self.queue.take_waker(position));
                Head::ReadyAt(ready_at)
            }
            _ if !self.admission.spaces_starts() => return self.grant_all_that_fit(),
            Some(Head::ReadySince(since)) if now - since >= GRACE => {
                return self.grant_all_that_fit();
            }
            Some(head @ Head::ReadySince(_)) => head,
            _ => {
                self.wakers.extend(self.queue.take_waker(position));
                Head::ReadySince(now)
            }
        };
        self.head = Some((position, head));
    }

    fn grant_all_that_fit(&mut self) {
        while self.free_permits() > 0 {
            let Some((position, _)) = self.queue.head(self.admission.order()) else { return };
            self.wakers.extend(self.queue.remove(position).flatten());
            self.granted += 1;
        }
    }

    /// When to check that the head has come, if it could keep anyone from a free permit.
    pub(super) fn time_to_check(&self) -> Option<Duration> {
        let (_, Head::ReadyAt(time) | Head::ReadySince(time)) = self.head?;
        let grace = if self.admission.spaces_starts() { GRACE } else { Duration::ZERO };
        time.checked_add(grace).filter(|_| self.free_permits().min(self.queue.len()) > 1)
    }

    /// For when the head has not come in time. Any waiter that is still polled will pass it.
    pub(super) fn wake_all_that_fit(&mut self) {
        self.queue.take_wakers(self.free_permits(), 0, &mut self.wakers);
    }

    /// For when it takes a poll by anyone to set the watchdog. The newest are the likeliest to come.
    pub(super) fn wake_a_few(&mut self) {
        self.queue.take_wakers(6, 2, &mut self.wakers);
    }
}
