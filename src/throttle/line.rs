//! Who waits at the gate, and who is woken.
//!
//! A caller starts only in a poll of its own, so it is charged when its attempt really begins. While
//! the gate meters the starts, only the head is woken, and only it sleeps. Otherwise all that fit
//! are *called*: they leave the queue, and a place is kept for each until it comes to ask again.
//!
//! A head that is no longer polled would hold up the rest. So when it leaves an open gate unused, all
//! that fit are called as well. Those that come line up again, and the others keep only their places.
//!
//! A refused task stands *aside*, behind every priority, until something is answered and its turn
//! has come. The server may always refuse it, and then it must not make all the attempts.

use super::clock::NEVER;
use super::gate::{Gate, Request};
use crate::queue::{Place, Queue, Waiter};
use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ops::Bound::{Excluded, Unbounded};
use core::task::Waker;
use core::time::Duration;

/// How long a head has to come. Less would let a busy executor upset the order, and more would keep
/// the others waiting for a head that never comes.
const GRACE: Duration = Duration::from_millis(20);

/// A caller that asks for a turn.
pub(super) struct Ticket {
    pub(super) place: Place,
    pub(super) patience: Option<Duration>,
    pub(super) request: Request,
}

impl Ticket {
    fn stands_at(&self, gate: &Gate) -> Place {
        if gate.stands_aside(&self.request) {
            self.place.aside(self.request.turn)
        } else {
            self.place
        }
    }
}

struct Waiting {
    /// Its own, even while it stands aside.
    place: Place,
    request: Request,
    /// `None` once it has been woken.
    waker: Option<Waker>,
}

/// What the gate is to a head that has a free place.
#[derive(Clone, Copy)]
enum Way {
    ClosedUntil(Duration),
    OpenSince(Duration),
}

/// Wakers to wake once the lock is released. Mostly there is one, which needs no allocation.
#[derive(Default)]
pub(super) struct Wakes(Option<Waker>, Vec<Waker>);

impl Wakes {
    fn add(&mut self, waker: Option<Waker>) {
        if self.0.is_none() { self.0 = waker } else { self.1.extend(waker) }
    }

    pub(super) fn wake(self) {
        let Some(first) = self.0 else { return };
        first.wake();
        self.1.into_iter().for_each(Waker::wake);
    }
}

pub(super) struct Line {
    /// Its `running` counts the called too.
    queue: Queue<Waiting>,
    called: usize,
    arrivals: u64,
    /// The waiters that may give up, the least patient first, each with its turn.
    patiences: BTreeMap<(Duration, Place), u64>,
    head: Option<(Place, Way)>,
    /// How far `rouse` has got since anyone was polled, and how many of those still wait.
    roused: Option<(Place, usize)>,
    pub(super) wakes: Wakes,
}

impl Line {
    pub(super) fn new(limit: usize) -> Self {
        Self {
            queue: Queue::new(limit),
            called: 0,
            arrivals: 0,
            patiences: BTreeMap::new(),
            head: None,
            roused: None,
            wakes: Wakes::default(),
        }
    }

    pub(super) fn limit(&self) -> usize {
        self.queue.limit
    }

    pub(super) fn set_limit(&mut self, limit: usize) {
        self.queue.limit = limit;
    }

    pub(super) fn running(&self) -> usize {
        self.queue.running - self.called
    }

    pub(super) fn queued(&self) -> usize {
        self.queue.waiting.len() + self.called
    }

    pub(super) fn next_place(&mut self, priority: i32) -> Place {
        self.arrivals += 1;
        Place::new(self.arrivals).with_priority(priority)
    }

    /// Takes a place for a caller that isn't in line, or else says when it should ask again.
    pub(super) fn try_start(&mut self, ticket: &Ticket, gate: &Gate) -> Result<(), Duration> {
        self.roused = None;
        if !self.queue.try_start(ticket.stands_at(gate), 1) {
            return Err(NEVER);
        }
        let own = ticket.patience.filter(|&patience| !gate.is_beyond(patience));
        let opens = gate.opens(&ticket.request, own.into_iter().chain(self.least_patience()).min());
        if opens <= gate.now() {
            return Ok(());
        }
        self.free_place();
        Err(opens)
    }

    pub(super) fn free_place(&mut self) {
        self.queue.release(1);
    }

    /// `until` is what `try_start` said.
    pub(super) fn join(
        &mut self,
        ticket: Ticket,
        gate: &Gate,
        until: Duration,
        waker: Option<Waker>,
    ) {
        if until != NEVER {
            // It is the head and knows when to come, so it needn't be woken for that.
            self.head = Some((ticket.stands_at(gate), Way::ClosedUntil(until)));
        }
        let who = Waiting { place: ticket.place, request: ticket.request, waker };
        self.queue.waiting.insert(ticket.stands_at(gate), Waiter { weight: 1, who });
        self.patiences.extend(
            ticket.patience.map(|patience| ((patience, ticket.place), ticket.request.turn)),
        );
    }

    /// Gives its waker, which is to be dropped outside the lock.
    pub(super) fn leave(
        &mut self,
        place: Place,
        turn: u64,
        patience: Option<Duration>,
    ) -> Option<Waker> {
        if let Some(patience) = patience {
            self.patiences.remove(&(patience, place));
        }
        let place = self.find(place, turn);
        let Some(waiter) = self.queue.waiting.remove(&place) else {
            self.called -= 1;
            self.free_place();
            return None;
        };
        if let Some((through, count)) = &mut self.roused {
            *count -= usize::from(place <= *through);
        }
        waiter.who.waker
    }

    /// Wakes whoever should look at the gate now. Call it after every change.
    pub(super) fn dispatch(&mut self, gate: &Gate) {
        while self.least_patience().is_some_and(|patience| gate.is_beyond(patience)) {
            if let Some(((_, place), turn)) = self.patiences.pop_first() {
                self.wake(self.find(place, turn));
            }
        }
        self.bring_back_refused(gate);
        let former = self.head.take();
        let head = self.queue.waiting.first_key_value().filter(|_| self.queue.free_slots() > 0);
        let Some((&place, head)) = head else { return };
        let (now, opens) = (gate.now(), gate.opens(&head.who.request, self.least_patience()));
        let way = match former.filter(|(former, _)| *former == place).map(|(_, way)| way) {
            // Its sleep ends in time.
            Some(Way::ClosedUntil(until)) if now < until && until <= opens => {
                Way::ClosedUntil(opens)
            }
            _ if now < opens => {
                self.wake(place);
                Way::ClosedUntil(opens)
            }
            _ if !gate.meters() => return self.call_all_that_fit(),
            Some(Way::OpenSince(since)) if now - since >= GRACE => return self.call_all_that_fit(),
            Some(way @ Way::OpenSince(_)) => way,
            _ => {
                self.wake(place);
                Way::OpenSince(now)
            }
        };
        self.head = Some((place, way));
    }

    /// When to see whether the head has come, if it could keep anyone from a place.
    pub(super) fn time_to_check(&self, gate: &Gate) -> Option<Duration> {
        let (_, Way::ClosedUntil(time) | Way::OpenSince(time)) = self.head?;
        let grace = if gate.meters() { GRACE } else { Duration::ZERO };
        let blocks_others = self.queue.free_slots().min(self.queue.waiting.len()) > 1;
        time.checked_add(grace).filter(|&time| blocks_others && time != NEVER)
    }

    /// Wakes all that fit, so that one that is still polled looks at the clock. They stay in order.
    pub(super) fn rouse(&mut self) {
        let (from, mut count) =
            self.roused.map_or((Unbounded, 0), |(through, count)| (Excluded(through), count));
        let more = self.queue.free_slots().saturating_sub(count);
        for (&place, waiter) in self.queue.waiting.range_mut((from, Unbounded)).take(more) {
            self.wakes.add(waiter.who.waker.take());
            count += 1;
            self.roused = Some((place, count));
        }
    }

    fn bring_back_refused(&mut self, gate: &Gate) {
        let waiting = &mut self.queue.waiting;
        while let Some((&aside, first)) = waiting.range(Place::new(0u64).aside(0)..).next() {
            if gate.stands_aside(&first.who.request) {
                break;
            }
            let waiter = waiting.remove(&aside);
            waiting.extend(waiter.map(|waiter| (waiter.who.place, waiter)));
            self.roused = None;
        }
    }

    fn call_all_that_fit(&mut self) {
        self.roused = None;
        while let Some(waiting) = self.queue.start_head() {
            self.called += 1;
            self.wakes.add(waiting.waker);
        }
    }

    fn wake(&mut self, place: Place) {
        let waiter = self.queue.waiting.get_mut(&place);
        self.wakes.add(waiter.and_then(|waiter| waiter.who.waker.take()));
    }

    /// Where the waiter with this place stands.
    fn find(&self, place: Place, turn: u64) -> Place {
        if self.queue.waiting.contains_key(&place) { place } else { place.aside(turn) }
    }

    fn least_patience(&self) -> Option<Duration> {
        self.patiences.first_key_value().map(|(&(patience, _), _)| patience)
    }
}
