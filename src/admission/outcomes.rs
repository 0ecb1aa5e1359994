//! Tells the limits how an attempt ended, and queues a task that goes on.

use super::Admission;
use super::queue::Class;
use crate::limiter::{Ending, Verdict};
use core::mem;

impl Admission {
    /// A refusal gets a verdict, unless the limiter is a throttle's.
    pub(crate) fn ended(&mut self, number: usize, ending: Ending) -> Option<Verdict> {
        let key_number = self.queue[number].needs.key;
        self.advance_key(key_number);
        let (ticket, key) = (&mut self.queue[number], &mut self.keys[key_number]);
        self.running -= 1;
        ticket.is_running = false;
        ticket.met_overload = ending == Ending::Overloaded;
        if let Some(adaptive) = &mut self.adaptive {
            ticket.serial = adaptive.ended(ticket.serial, ticket.met_overload, self.running);
        }
        let wait_out = key.wait_out.as_mut()?;
        let verdict = wait_out.ended(&mut ticket.history, ending, &mut self.stopwatch);
        if let Some(Verdict::Retry(backoff)) = verdict {
            ticket.backs_off_until = Some(self.stopwatch.now().saturating_add(backoff));
            key.free_slots += usize::from(mem::take(&mut ticket.has_a_slot));
        } else if verdict.is_some() && wait_out.has_given_up() {
            for class in [Class::LastAttempt, Class::Refused, Class::BackingOff] {
                while let Some(refused) = self.queue.first(class, key_number) {
                    self.queue.join(refused, Class::GivenUp);
                }
            }
        }
        self.refresh(key_number);
        verdict
    }

    /// Queues a task for its next attempt. If it `yields`, a new task goes first, if one can start.
    pub(crate) fn retry(&mut self, number: usize, yields: bool) {
        let class = match &self.queue[number] {
            ticket if ticket.backs_off_until.is_some() => Class::BackingOff,
            _ if yields => Class::Yielded,
            ticket if ticket.met_overload => Class::Overloaded,
            _ => Class::Retry,
        };
        self.enqueue(number, class);
    }

    /// The task has settled, wherever it stood.
    pub(crate) fn settled(&mut self, number: usize) {
        if self.queue[number].is_running {
            self.ended(number, Ending::Dropped);
        }
        let ticket = self.queue.remove(number);
        let key = self.advance_key(ticket.needs.key);
        key.unsettled -= 1;
        key.free_slots += usize::from(ticket.has_a_slot);
        self.refresh(ticket.needs.key);
    }
}
