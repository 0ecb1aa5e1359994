//! The limits that the tasks of one key share, and the task that it offers to start.

use super::Admission;
use super::queue::Class::{self, BackingOff, LastAttempt, New, Refused, Retry};
use super::rate_limiter::RateLimiter;
use super::stopwatch::nanos;
use super::wait_out::WaitOut;
use crate::limiter::NEVER;
use alloc::boxed::Box;
use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::mem;
use core::time::Duration;

pub(super) struct Key {
    /// How many more of its tasks may be running or waiting to retry.
    pub(super) free_slots: usize,
    pub(super) unsettled: usize,
    pub(super) rates: Vec<RateLimiter>,
    pub(super) wait_out: Option<Box<WaitOut>>,
    /// Its entries among the batch's offers and alarms.
    offer: Option<(u64, usize)>,
    alarm: Option<(u64, usize)>,
}

impl Key {
    /// Whether remembering it would change nothing, apart from the pace that it has found.
    pub(super) fn is_idle(&self) -> bool {
        self.unsettled == 0 && self.alarm.is_none() && self.rates.iter().all(RateLimiter::is_idle)
    }

    /// The order in which it starts its tasks.
    fn classes(&self) -> &'static [Class] {
        match &self.wait_out {
            None => &[Retry, New],
            // Probes are made by the tasks that were refused least.
            Some(wait_out) if wait_out.limiter.is_down() => &[New, Retry, Refused, LastAttempt],
            Some(_) => &[LastAttempt, Retry, Refused, New],
        }
    }
}

impl Admission {
    /// Gives the new key its number.
    pub(crate) fn add_key(&mut self) -> usize {
        self.keys.insert(Box::new(Key {
            free_slots: self.limit_per_key.unwrap_or(usize::MAX),
            unsettled: 0,
            rates: self.rates_per_key.clone(),
            wait_out: self.patience.map(WaitOut::new),
            offer: None,
            alarm: None,
        }))
    }

    /// Tells the key's limiter the time, and gives the key.
    pub(super) fn advance_key(&mut self, number: usize) -> &mut Key {
        let key = &mut self.keys[number];
        if let Some(wait_out) = &mut key.wait_out {
            wait_out.advance(self.stopwatch.now(), key.unsettled > 0);
        }
        key
    }

    /// Brings a key's offer and its alarm up to date. It follows every change to the key.
    pub(super) fn refresh(&mut self, number: usize) {
        let backoff_ends = self.end_backoffs(number);
        let (now, key) = (self.stopwatch.now(), &mut self.keys[number]);
        let with_a_slot =
            key.classes().iter().filter(|&&class| class == Retry || key.free_slots > 0);
        let first = with_a_slot.filter_map(|&class| self.queue.first(class, number)).next();
        let first = first.filter(|_| key.rates.iter().all(|rate| rate.allows(1)));

        let ready_at = match (&key.wait_out, first) {
            (Some(wait_out), Some(first)) => wait_out.ready_at(&self.queue[first].history),
            (Some(wait_out), None) if key.unsettled == 0 => {
                wait_out.limiter.forgets_at().unwrap_or(NEVER)
            }
            (None, Some(_)) => now,
            (_, None) => NEVER,
        };
        // Retries go before new tasks, and each kind in the order taken.
        let rank = |ticket: &super::Ticket| u64::from(ticket.first_start == 0) << 63 | ticket.order;
        let offer =
            first.filter(|_| ready_at <= now).map(|first| (rank(&self.queue[first]), first));
        let alarm = if offer.is_some() { backoff_ends } else { backoff_ends.min(ready_at) };
        replace_entry(&mut self.offers, &mut key.offer, offer);
        replace_entry(
            &mut self.alarms,
            &mut key.alarm,
            (alarm != NEVER).then(|| (nanos(alarm), number)),
        );
        if self.limit_per_key.is_some() && key.is_idle() {
            self.idle_keys.push(number);
        }
    }

    /// Lets the key's refused tasks go again whose backoffs are over, and says when the next one is.
    fn end_backoffs(&mut self, number: usize) -> Duration {
        while self.advance_key(number).wait_out.is_some() {
            let Some(first) = self.queue.first(BackingOff, number) else { break };
            let (ticket, now) = (&mut self.queue[first], self.stopwatch.now());
            if let Some(end) = ticket.backs_off_until.filter(|&end| end > now) {
                return end;
            }
            ticket.backs_off_until = None;
            let class = if ticket.history.is_last_attempt() { LastAttempt } else { Refused };
            self.queue.join(first, class);
        }
        NEVER
    }
}

fn replace_entry(
    set: &mut BTreeSet<(u64, usize)>,
    entry: &mut Option<(u64, usize)>,
    new: Option<(u64, usize)>,
) {
    if *entry != new {
        if let Some(old) = mem::replace(entry, new) {
            set.remove(&old);
        }
        set.extend(new);
    }
}
