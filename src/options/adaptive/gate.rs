//! Who may start: new tasks do the probing, and retries go only where there is known to be room.

use super::capacity::Capacity;
use crate::parts::policy::{Ticket, Verdict};
use alloc::collections::VecDeque;
use core::task::Waker;

/// The ticket of a retry that stands in the queue.
const QUEUED: Ticket = Ticket::MAX;

/// Attempts are numbered from 1 as they start. A running attempt's ticket is its number. After a
/// refusal it is the next number: a success from there on shows that the server has recovered.
#[derive(Default)]
pub(super) struct Gate {
    capacity: Capacity,
    running: usize,
    last_started: Ticket,
    last_succeeded: Ticket,
    retries: VecDeque<Retry>,
}

struct Retry {
    index: usize,
    awaits_success_from: Ticket,
    waker: Waker,
}

impl Gate {
    pub(super) fn admits_task(&self) -> bool {
        self.running < self.capacity.window && self.due_retry().is_none()
    }

    pub(super) fn admits_retry(
        &mut self,
        index: usize,
        ticket: &mut Ticket,
        waker: &Waker,
    ) -> bool {
        if *ticket != QUEUED {
            self.retries.push_back(Retry {
                index,
                awaits_success_from: *ticket,
                waker: waker.clone(),
            });
            *ticket = QUEUED;
        }
        let admitted = self.admissible_retry().is_some_and(|retry| retry.index == index);
        if admitted {
            self.retries.pop_front();
        }
        admitted
    }

    pub(super) fn start(&mut self) -> Ticket {
        self.running += 1;
        self.last_started += 1;
        self.wake_retry();
        self.last_started
    }

    pub(super) fn end(&mut self, ticket: Ticket, verdict: Verdict) -> Ticket {
        self.running -= 1;
        match verdict {
            Verdict::Success => {
                self.last_succeeded = self.last_succeeded.max(ticket);
                self.capacity.succeeded(self.running + 1);
            }
            Verdict::Overload => self.capacity.refused(ticket, self.last_started, self.running),
            Verdict::Failure => {}
        }
        self.wake_retry();
        if verdict == Verdict::Overload { self.last_started + 1 } else { 0 }
    }

    /// The oldest retry, if new tasks should make way for it: because the server has recovered
    /// since it was refused, or because so little is running that no such news may come.
    fn due_retry(&self) -> Option<&Retry> {
        let quiet = self.running < self.capacity.proven.div_ceil(2);
        self.retries
            .front()
            .filter(|retry| quiet || self.last_succeeded >= retry.awaits_success_from)
    }

    fn admissible_retry(&self) -> Option<&Retry> {
        self.due_retry().filter(|_| self.running < self.capacity.proven)
    }

    fn wake_retry(&self) {
        if let Some(retry) = self.admissible_retry() {
            retry.waker.wake_by_ref();
        }
    }
}
