//! From when `attempt_timeout` counts. If it passes while a stream isn't polled, and the attempt was
//! woken meanwhile, it counts afresh from the attempt's next poll.

use super::{JOBS_IN_A_GROUP, Phase, Referee, Sight};

/// A tie or a late timer may leave open whether it began afresh, so it has two bounds.
#[derive(Clone, Copy, Default)]
pub(super) struct Timeout {
    earliest: u64,
    latest: u64,
    may_restart: bool,
    must_restart: bool,
    pub(super) passed_unwoken: bool,
}

impl Timeout {
    pub(super) fn counting_from(now: u64) -> Self {
        Self { earliest: now, latest: now, ..Self::default() }
    }
}

impl Referee<'_> {
    pub(super) fn consumer_is_back(&mut self, left_at: u64, woken: &[usize]) {
        if self.running > JOBS_IN_A_GROUP {
            self.sights.insert(Sight::SeveralGroupsAwaitConsumer);
        }
        let (now, is_exact) = (self.now, self.is_exact());
        let Some(length) = self.plan.options.timeout else { return };
        for task in self.unsettled.values() {
            let super::Task { phase: Phase::Running { .. }, timeout, .. } = &mut self.tasks[*task]
            else {
                continue;
            };
            let surely_passed =
                is_exact && left_at < timeout.earliest + length && timeout.latest + length <= now;
            if woken.contains(task) {
                timeout.may_restart |= timeout.earliest + length <= now;
                timeout.must_restart |= surely_passed;
            } else {
                timeout.passed_unwoken |= surely_passed;
            }
        }
    }

    pub(super) fn attempt_is_polled(&mut self, task: usize) {
        let Phase::Running { since } = self.tasks[task].phase else { return };
        let (duration, _) = self.plan.attempt(task, self.tasks[task].attempts);
        let timeout = &mut self.tasks[task].timeout;
        if timeout.must_restart && self.now < since + duration {
            self.sights.insert(Sight::TimeoutAfresh);
        }
        if timeout.must_restart {
            *timeout = Timeout::counting_from(self.now);
        } else if timeout.may_restart {
            *timeout = Timeout { latest: self.now, ..Timeout::counting_from(timeout.earliest) };
        }
    }

    pub(super) fn attempt_may_time_out(&self, task: usize) -> bool {
        let Timeout { earliest, must_restart, .. } = self.tasks[task].timeout;
        !must_restart && self.is_due(self.plan.options.timeout.map(|length| earliest + length))
    }

    /// By when the running attempt must be over.
    pub(super) fn attempt_deadline(&self, task: usize) -> Option<u64> {
        Some(self.tasks[task].timeout.latest + self.plan.options.timeout?)
    }
}
