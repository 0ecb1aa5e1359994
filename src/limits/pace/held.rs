//! The refused tasks, in the order of their refusals.

use alloc::collections::BTreeMap;

#[derive(Default)]
pub(super) struct Held {
    by_ticket: BTreeMap<u64, usize>,
    next_ticket: u64,
    /// Tickets below this were given before the last answer.
    answered_below: u64,
}

impl Held {
    /// Gives the task's ticket.
    pub(super) fn push(&mut self, task: usize) -> u64 {
        self.next_ticket += 1;
        self.by_ticket.insert(self.next_ticket, task);
        self.next_ticket
    }

    pub(super) fn remove(&mut self, ticket: u64) {
        self.by_ticket.remove(&ticket);
    }

    pub(super) fn pop(&mut self) -> Option<usize> {
        self.by_ticket.pop_first().map(|(_, task)| task)
    }

    pub(super) fn first(&self) -> Option<usize> {
        self.by_ticket.values().next().copied()
    }

    /// The first task, if an answer has come since its refusal.
    pub(super) fn first_due(&self) -> Option<usize> {
        self.by_ticket
            .first_key_value()
            .filter(|(ticket, _)| self.answered_since(**ticket))
            .map(|(_, task)| *task)
    }

    pub(super) fn note_answer(&mut self) {
        self.answered_below = self.next_ticket + 1;
    }

    pub(super) fn answered_since(&self, ticket: u64) -> bool {
        ticket < self.answered_below
    }
}
