//! The estimate of how many attempts the server takes at once.

use super::Serial;

/// Low enough for a small server, and still within 6 round trips of 256.
const FIRST_WINDOW: usize = 4;

/// The fewest answers between a refusal and the next probe. On a server of fixed capacity,
/// probes then add at most one request in 20.
const ANSWERS_BEFORE_A_PROBE: usize = 20;

/// The highest serials so far.
#[derive(Clone, Copy, Default)]
pub(super) struct Latest {
    pub(super) started: Serial,
    pub(super) answered: Serial,
}

pub(super) struct Capacity {
    /// How many attempts may run.
    pub(super) window: usize,
    /// The most that were running at an answer, within the window. What lies above is a probe.
    pub(super) proven: usize,
    /// What was proven before the window fell. It halves with each refusal that follows a recovery.
    former: usize,
    /// `None` until the first refusal.
    round: Option<Round>,
}

/// The attempts that were running at a refusal, and what has happened since.
struct Round {
    last_serial: Serial,
    /// One round of refusals halves the window at most, however many there are.
    floor: usize,
    answers_until_probe: usize,
    probe_size: usize,
}

impl Default for Capacity {
    fn default() -> Self {
        Self { window: FIRST_WINDOW, proven: 1, former: 0, round: None }
    }
}

impl Capacity {
    pub(super) fn has_met_overload(&self) -> bool {
        self.round.is_some()
    }

    /// `running` includes the attempt that was answered.
    pub(super) fn answered(&mut self, running: usize) {
        self.proven = self.proven.max(running).min(self.window);
        // A window that isn't used says nothing about the server.
        let most = (self.proven * 2).max(self.window);
        let growth = self.round.as_mut().map_or(1, |round| round.growth(self.window));
        self.window = self.window.saturating_add(growth).min(most);
    }

    /// `others` are still running, and are the best guess at what the server has accepted.
    pub(super) fn refused(&mut self, serial: Serial, latest: Latest, others: usize) {
        if self.round.as_ref().is_none_or(|round| latest.answered > round.last_serial) {
            self.former = self.proven.max(self.former / 2);
        }
        let (last_serial, floor) = match &self.round {
            Some(round) if serial <= round.last_serial => (round.last_serial, round.floor),
            _ => (latest.started, (others + 1).min(self.window).div_ceil(2)),
        };
        self.window = others.min(self.window - 1).max(floor);
        self.proven = self.proven.min(self.window);
        // So deep a fall may be an outage, and the usual wait at a window of 1 would take 20 round trips.
        let collapsed = self.window < self.former / 2;
        let answers_until_probe =
            if collapsed { self.window } else { self.window.max(ANSWERS_BEFORE_A_PROBE) };
        self.round = Some(Round { last_serial, floor, answers_until_probe, probe_size: 1 });
    }
}

impl Round {
    /// Each probe that isn't refused is followed, a round trip later, by one of twice the size.
    fn growth(&mut self, window: usize) -> usize {
        self.answers_until_probe -= 1;
        if self.answers_until_probe > 0 {
            return 0;
        }
        let growth = self.probe_size;
        self.probe_size = growth.saturating_mul(2);
        self.answers_until_probe = window;
        growth
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn proven_at(window: usize) -> Capacity {
        Capacity { window, proven: window, ..Capacity::default() }
    }

    fn latest(started: Serial, answered: Serial) -> Latest {
        Latest { started, answered }
    }

    fn answers_until_probe(mut capacity: Capacity) -> usize {
        let window = capacity.window;
        let grows = |_: &usize| {
            capacity.answered(window);
            capacity.window > window
        };
        (1..100).find(grows).unwrap()
    }

    #[test]
    fn a_refusal_lowers_the_window_even_if_more_than_that_are_running() {
        let mut capacity = proven_at(10);
        capacity.refused(1, latest(15, 0), 14);
        assert_eq!(capacity.window, 9);
    }

    #[test]
    fn only_a_window_below_half_its_former_level_probes_early() {
        for (others, answers) in [(8, ANSWERS_BEFORE_A_PROBE), (7, 7)] {
            let mut capacity = proven_at(16);
            capacity.refused(1, latest(16, 0), 15);
            capacity.refused(17, latest(17, 0), others);
            assert_eq!((capacity.window, answers_until_probe(capacity)), (others, answers));
        }
    }

    #[test]
    fn the_former_level_halves_only_after_an_answer_to_a_later_attempt() {
        for (answered, former) in [(64, 64), (65, 32), (66, 32)] {
            let mut capacity = proven_at(64);
            capacity.refused(64, latest(64, 0), 3);
            capacity.refused(67, latest(67, answered), 2);
            assert_eq!(capacity.former, former);
        }
    }
}
