//! Who starts next in a paced batch. It knows a task only by its [`Ticket`], so this is compiled once
//! for all chains.
//!
//! Each [key](key) offers its first task, if its own limits allow one. [`Admission::next`] checks the
//! first offer against the limits of the whole batch, and only [`Admission::started`] charges any.

mod adaptive;
mod key;
mod outcomes;
mod pacing;
mod queue;
mod rate_limiter;
mod slab;
mod sleeps;
mod stopwatch;
mod wait_out;

pub use pacing::Needs;
pub(crate) use pacing::Pacing;
pub(crate) use slab::Slab;
pub(crate) use sleeps::SleepEnd;

use crate::limiter::History;
use crate::rate::Rate;
use adaptive::Adaptive;
use alloc::boxed::Box;
use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::time::Duration;
use key::Key;
use queue::{Class, Ticket, WaitQueue};
use rate_limiter::RateLimiter;
use stopwatch::Stopwatch;

pub(crate) enum Next {
    /// The task with this ticket.
    Start(usize),
    /// Nobody here can start, but the input's next task might.
    Take,
    Nobody,
}

#[derive(Default)]
pub struct Admission {
    queue: WaitQueue,
    /// A batch without keys has one, whose number is 0.
    keys: Slab<Key>,
    /// The rank and the ticket of each key's first task.
    offers: BTreeSet<(u64, usize)>,
    /// When each key is to be asked again, in nanoseconds on the stopwatch.
    alarms: BTreeSet<(u64, usize)>,
    /// The attempts that run, or wait for a throttle.
    running: usize,
    starts: u64,

    /// Each with the position of its cost, if it has one.
    rates: Vec<(RateLimiter, Option<usize>)>,
    adaptive: Option<Adaptive>,
    limit_per_key: Option<usize>,
    rates_per_key: Vec<RateLimiter>,
    patience: Option<Duration>,
    stopwatch: Stopwatch,

    /// The keys whose rates have given tokens that no sleep refills yet, once for each start.
    to_refill: Vec<usize>,
    idle_keys: Vec<usize>,
}

impl Admission {
    pub(crate) fn new(
        pacing: Option<&Pacing>,
        patience: Option<Duration>,
        adapts: bool,
    ) -> Box<Self> {
        let none = Pacing::default();
        let pacing = pacing.unwrap_or(&none);
        let plain = |rate: &Rate| RateLimiter::new(*rate, false);
        let weighted = |(cost, rate): (usize, &Option<Rate>)| {
            Some((RateLimiter::new((*rate)?, true)?, Some(cost)))
        };
        let mut admission = Box::new(Self {
            rates: (pacing.rates.iter().filter_map(plain).map(|rate| (rate, None)))
                .chain(pacing.weighted_rates.iter().enumerate().filter_map(weighted))
                .collect(),
            adaptive: (adapts && patience.is_none()).then(Adaptive::default),
            limit_per_key: pacing.limit_per_key,
            rates_per_key: pacing.rates_per_key.iter().filter_map(plain).collect(),
            patience,
            ..Self::default()
        });
        if admission.limit_per_key.is_none() {
            admission.add_key();
        }
        admission
    }

    /// Queues a task that has just been taken, and gives its ticket.
    pub(crate) fn add(&mut self, needs: Needs) -> usize {
        let (number, patience) = (needs.key, self.patience.unwrap_or_default());
        let history = History::new(patience, patience);
        let key = self.advance_key(number);
        key.unsettled += 1;
        if let Some(wait_out) = &mut key.wait_out {
            wait_out.limiter.asked(&history);
        }
        let ticket = self.queue.add(needs, history);
        self.refresh(number);
        ticket
    }

    /// At most `limit` attempts may run. `can_take` says that the input may be asked.
    pub(crate) fn next(&mut self, limit: usize, can_take: bool) -> Next {
        if self.running >= limit {
            return Next::Nobody;
        }
        match self.first_allowed(can_take) {
            Next::Nobody if self.requeue_yielded() => self.first_allowed(can_take),
            next => next,
        }
    }

    fn first_allowed(&mut self, can_take: bool) -> Next {
        if self
            .adaptive
            .as_ref()
            .is_some_and(|it| !it.has_room(self.running, self.retry_is_first()))
        {
            return Next::Nobody;
        }
        let may_take_one = can_take && self.queue.new_tasks() == 0;
        self.requeue_overloaded(may_take_one);
        // A new task makes a better probe than a refused one, so the limiter must know of one.
        if may_take_one && self.patience.is_some() {
            return Next::Take;
        }
        let Some(&(_, first)) = self.offers.first() else {
            let looks_past_keys = can_take
                && self.limit_per_key.is_some()
                && self.rates.iter().all(|(rate, _)| rate.allows(1));
            return if may_take_one || looks_past_keys { Next::Take } else { Next::Nobody };
        };
        let needs = &self.queue[first].needs;
        let is_allowed = self.rates.iter().all(|(rate, cost)| rate.allows(needs.cost(*cost)));
        if is_allowed { Next::Start(first) } else { Next::Nobody }
    }

    fn retry_is_first(&self) -> bool {
        self.offers.first().is_some_and(|&(_, first)| self.queue[first].first_start > 0)
    }

    /// Lets the oldest retry that met overload go, if there is room for it and no other retry.
    fn requeue_overloaded(&mut self, has_new_tasks: bool) {
        while let Some(adaptive) = &self.adaptive {
            let Some(ticket) = self.queue.first(Class::Overloaded, 0) else { return };
            if self.retry_is_first()
                || !adaptive.admits_refused(self.running, self.queue[ticket].serial, has_new_tasks)
            {
                return;
            }
            self.enqueue(ticket, Class::Retry);
        }
    }

    /// Ends the wait of the retries that let a new task go first. Says whether there were any.
    fn requeue_yielded(&mut self) -> bool {
        let any = self.queue.first(Class::Yielded, 0).is_some();
        while let Some(ticket) = self.queue.first(Class::Yielded, 0) {
            self.retry(ticket, false);
        }
        any
    }

    /// Charges every limit for the task that `next` has named.
    pub(crate) fn started(&mut self, number: usize) {
        let key_number = self.queue[number].needs.key;
        self.advance_key(key_number);
        self.queue.leave(number);
        let (ticket, key) = (&mut self.queue[number], &mut self.keys[key_number]);
        (self.running, self.starts) = (self.running + 1, self.starts + 1);
        let is_new = ticket.first_start == 0;
        if is_new {
            ticket.first_start = self.starts;
        }
        ticket.is_running = true;
        key.free_slots -= usize::from(!core::mem::replace(&mut ticket.has_a_slot, true));

        for (rate, cost) in &mut self.rates {
            rate.take(ticket.needs.cost(*cost));
        }
        key.rates.iter_mut().for_each(|rate| rate.take(1));
        if !(self.rates.is_empty() && key.rates.is_empty()) {
            self.to_refill.push(key_number);
        }
        if let Some(adaptive) = &mut self.adaptive {
            ticket.serial = adaptive.started();
        }
        if let Some(wait_out) = &mut key.wait_out {
            wait_out.started(&mut ticket.history, self.stopwatch.now());
            self.stopwatch.attempt_started_or_ended(wait_out.limiter.latency());
        }
        self.refresh(key_number);
        if is_new {
            self.requeue_yielded();
        }
    }

    fn enqueue(&mut self, ticket: usize, class: Class) {
        self.queue.join(ticket, class);
        self.refresh(self.queue[ticket].needs.key);
    }

    /// The queued task whose first attempt is the oldest, and so whose deadline is the next.
    pub(crate) fn oldest_retry(&self) -> Option<usize> {
        self.queue.oldest_retry()
    }

    /// A refused task that must settle, since patience has run out.
    pub(crate) fn given_up(&self) -> Option<usize> {
        self.queue.first(Class::GivenUp, 0)
    }
}
