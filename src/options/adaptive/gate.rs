//! Who may start: new tasks do the probing, and retries go only where there is known to be room.

use super::capacity::{Capacity, Latest};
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
    latest: Latest,
    retries: VecDeque<Retry>,
}

struct Retry {
    index: usize,
    awaits_success_from: Ticket,
    waker: Waker,
}

impl Gate {
    pub(super) fn admits_task(&self) -> bool {
        self.running < self.capacity.window && self.admissible_retry().is_none()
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
        self.latest.started += 1;
        self.wake_retry();
        self.latest.started
    }

    pub(super) fn end(&mut self, ticket: Ticket, verdict: Verdict) -> Ticket {
        self.running -= 1;
        match verdict {
            Verdict::Success => {
                self.latest.succeeded = self.latest.succeeded.max(ticket);
                self.capacity.succeeded(self.running + 1);
            }
            Verdict::Overload => self.capacity.refused(ticket, self.latest, self.running),
            Verdict::Failure => {}
        }
        self.wake_retry();
        if verdict == Verdict::Overload { self.latest.started + 1 } else { 0 }
    }

    /// The oldest retry, if there is proven room, and the server has recovered since it refused
    /// that task, or so little is running that no such news may come.
    fn admissible_retry(&self) -> Option<&Retry> {
        let retry = self.retries.front().filter(|_| self.running < self.capacity.proven)?;
        let quiet = self.running < self.capacity.proven.div_ceil(2);
        (quiet || self.latest.succeeded >= retry.awaits_success_from).then_some(retry)
    }

    fn wake_retry(&self) {
        if let Some(retry) = self.admissible_retry() {
            retry.waker.wake_by_ref();
        }
    }
}
