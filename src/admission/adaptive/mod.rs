//! The limit of `adaptive`: new tasks do the probing, and a task that met overload goes only where
//! there is known to be room.

mod capacity;

use capacity::{Capacity, Latest};

/// Attempts are numbered from 1 as they start.
pub(super) type Serial = u64;

#[derive(Default)]
pub(super) struct Adaptive {
    capacity: Capacity,
    latest: Latest,
}

impl Adaptive {
    /// Until there is overload the window is only caution, which a retry needn't wait for.
    pub(super) fn has_room(&self, running: usize, for_a_retry: bool) -> bool {
        running < self.capacity.window || for_a_retry && !self.capacity.has_met_overload()
    }

    /// Whether there is proven room, and the server has recovered since it refused the task, or so
    /// little runs or is to come that no such answer may follow.
    pub(super) fn admits_refused(
        &self,
        running: usize,
        first_later: Serial,
        has_new_tasks: bool,
    ) -> bool {
        let quiet = !has_new_tasks && running < self.capacity.proven.div_ceil(2);
        running < self.capacity.proven && (quiet || self.latest.answered >= first_later)
    }

    pub(super) fn started(&mut self) -> Serial {
        self.latest.started += 1;
        self.latest.started
    }

    /// Any outcome but overload shows that the server had room. Gives the next serial: an answer from
    /// there on shows that the server has recovered. `running` leaves this attempt out.
    pub(super) fn ended(&mut self, attempt: Serial, met_overload: bool, running: usize) -> Serial {
        #[cfg(feature = "tracing")]
        let before = self.capacity.window;
        if met_overload {
            self.capacity.refused(attempt, self.latest, running);
        } else {
            self.latest.answered = self.latest.answered.max(attempt);
            self.capacity.answered(running + 1);
        }
        #[cfg(feature = "tracing")]
        if self.capacity.window != before {
            tracing::debug!(target: "futures_settle", at_once = self.capacity.window, "pace changed");
        }
        self.latest.started + 1
    }
}
