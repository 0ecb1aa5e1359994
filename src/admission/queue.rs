//! The tickets of the unsettled tasks, and the order of those that wait.

use super::stopwatch::nanos;
use super::{Needs, Slab};
use crate::limiter::History;
use alloc::boxed::Box;
use alloc::collections::BTreeSet;
use core::ops::{Index, IndexMut};
use core::time::Duration;

/// Why a task waits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Class {
    New,
    /// After an ordinary failure and its backoff.
    Retry,
    /// After a refusal, until its own backoff is over.
    BackingOff,
    Refused,
    /// Refused, and the limiter has paused the others for it.
    LastAttempt,

    // The rest wait together, as if they all had the key 0.
    /// Until `adaptive` has found room.
    Overloaded,
    /// Until a new task has started.
    Yielded,
    /// Only to settle.
    GivenUp,
}

/// The least goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    class: Class,
    key: usize,
    /// The end of its backoff, or how often it was refused.
    rank: u64,
    order: u64,
    ticket: usize,
}

/// What the limits know of a task.
pub(super) struct Ticket {
    /// How many were taken before it.
    pub(super) order: u64,
    pub(super) needs: Needs,
    position: Option<Position>,
    pub(super) is_running: bool,
    /// Whether it counts against its key's limit: in an attempt, and up to an ordinary retry.
    pub(super) has_a_slot: bool,
    /// The number of its first attempt among the batch's, from 1, or 0 before that.
    pub(super) first_start: u64,
    pub(super) history: History,
    /// After a refusal.
    pub(super) backs_off_until: Option<Duration>,
    /// For `adaptive`: the number of its attempt while that runs, and then that of the batch's next.
    pub(super) serial: u64,
    pub(super) met_overload: bool,
}

#[derive(Default)]
pub(super) struct WaitQueue {
    tickets: Slab<Ticket>,
    positions: BTreeSet<Position>,
    /// The `first_start` and the ticket of those that wait for a later attempt.
    by_age: BTreeSet<(u64, usize)>,
    taken: u64,
}

impl WaitQueue {
    pub(super) fn add(&mut self, needs: Needs, history: History) -> usize {
        self.taken += 1;
        let ticket = self.tickets.insert(Box::new(Ticket {
            order: self.taken - 1,
            needs,
            position: None,
            is_running: false,
            has_a_slot: false,
            first_start: 0,
            history,
            backs_off_until: None,
            serial: 0,
            met_overload: false,
        }));
        self.join(ticket, Class::New);
        ticket
    }

    pub(super) fn remove(&mut self, number: usize) -> Box<Ticket> {
        self.leave(number);
        self.tickets.release(number)
    }

    /// Moves the task into `class`, whether or not it was waiting.
    pub(super) fn join(&mut self, number: usize, class: Class) {
        self.leave(number);
        let ticket = &mut self.tickets[number];
        let rank = match (class, ticket.backs_off_until) {
            (Class::BackingOff, Some(end)) => nanos(end),
            (Class::Refused, _) => ticket.history.refusals().into(),
            _ => 0,
        };
        let key = if class < Class::Overloaded { ticket.needs.key } else { 0 };
        let position = Position { class, key, rank, order: ticket.order, ticket: number };
        self.positions.insert(*ticket.position.insert(position));
        if ticket.first_start > 0 {
            self.by_age.insert((ticket.first_start, number));
        }
    }

    pub(super) fn leave(&mut self, number: usize) {
        let ticket = &mut self.tickets[number];
        if let Some(position) = ticket.position.take() {
            self.positions.remove(&position);
            self.by_age.remove(&(ticket.first_start, number));
        }
    }

    pub(super) fn first(&self, class: Class, key: usize) -> Option<usize> {
        let first =
            self.positions.range(Position { class, key, rank: 0, order: 0, ticket: 0 }..).next()?;
        (first.class == class && first.key == key).then_some(first.ticket)
    }

    pub(super) fn oldest_retry(&self) -> Option<usize> {
        self.by_age.first().map(|&(_, ticket)| ticket)
    }

    /// How many wait for their first attempt.
    pub(super) fn new_tasks(&self) -> usize {
        self.positions.len() - self.by_age.len()
    }
}

impl Index<usize> for WaitQueue {
    type Output = Ticket;

    fn index(&self, number: usize) -> &Ticket {
        &self.tickets[number]
    }
}

impl IndexMut<usize> for WaitQueue {
    fn index_mut(&mut self, number: usize) -> &mut Ticket {
        &mut self.tickets[number]
    }
}
