//! When the next attempt may start, by the rates, the pace and `hold_for`, and who gives up waiting.
//! It is a plain value, and knows nothing of the limit or of wakers.

use super::meter::Meters;
use crate::pace::{GRAIN, History, Pace};
use core::time::Duration;

/// The longest wait for a probe: requests in an outage, against noticing its end.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// An outage is forgotten when a probe has been due for this long. Sooner, rare callers would each
/// wait out their patience. Later, they would give up at the first refusal of a new outage.
const FORGETS_AFTER: Duration = Duration::from_secs(60);

/// What the gate needs to know of a task.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub(super) cost: u32,
    pub(super) history: History,
    /// After a refusal, the count of starts from which it takes its own place in line again.
    pub(super) turn: u64,
}

pub(super) struct Gate {
    now: Duration,
    pace: Pace,
    pub(super) rates: Meters,
    pub(super) cost_rates: Meters,
    held_until: Duration,
    /// From when patience counts in the pace's outage: its start, moved on by each `hold_for`.
    patience_from: Duration,
    /// The longest patience whose last probe was refused in that outage.
    outlasted: Option<Duration>,
    last_used: Duration,
    last_turn: u64,
}

impl Gate {
    pub(super) fn new() -> Self {
        Self {
            now: Duration::ZERO,
            pace: Pace::trusting(LONGEST_WAIT),
            rates: Meters::default(),
            cost_rates: Meters::default(),
            held_until: Duration::ZERO,
            patience_from: Duration::ZERO,
            outlasted: None,
            last_used: Duration::ZERO,
            last_turn: 0,
        }
    }

    pub(super) fn now(&self) -> Duration {
        self.now
    }

    /// `was_used` says that anyone ran or waited since the last call.
    pub(super) fn advance(&mut self, now: Duration, was_used: bool) {
        // Threads read the clock in one order, and may take the lock in another.
        self.now = self.now.max(now);
        if was_used {
            self.last_used = self.now;
        } else if self.pace.outage().is_some() || self.pace.is_holding() {
            let due = self.pace.rests_until(&History::default()).max(self.held_until);
            if self.now.saturating_sub(due.max(self.last_used)) >= FORGETS_AFTER {
                self.pace.forget_outage();
                self.outlasted = None;
            }
        }
    }

    /// Whether one start can close the gate to the next.
    pub(super) fn meters(&self) -> bool {
        self.pace.has_met_a_refusal() || !self.rates.is_empty() || !self.cost_rates.is_empty()
    }

    /// When this request may start, if it is first. `patience` is the least of any that wait.
    pub(super) fn opens(&self, request: &Request, patience: Option<Duration>) -> Duration {
        let by_rates = self.rates.opens(1).max(self.cost_rates.opens(request.cost));
        self.pace_opens(&request.history, patience).max(by_rates).max(self.held_until)
    }

    fn pace_opens(&self, task: &History, patience: Option<Duration>) -> Duration {
        let next = self.pace.next_start(task);
        if self.pace.is_holding() {
            // The end of a patience brings the next probe forward, unless one is running.
            let may_hurry = self.pace.outage().is_some() && next == self.pace.rests_until(task);
            let runs_out = patience.filter(|_| may_hurry).map(|patience| self.end_of(patience));
            runs_out.map_or(next, |end| next.min(end.max(self.pace.delay_ends())))
        } else if self.awaits_news(task) && !self.pace.is_quiet(self.now) {
            next.max(self.now.saturating_add(self.pace.latency().max(GRAIN)))
        } else {
            next
        }
    }

    /// Whether the task was refused, and is to let others pass for now.
    pub(super) fn stands_aside(&self, request: &Request) -> bool {
        self.awaits_news(&request.history) || self.pace.starts() < request.turn
    }

    /// Whether the task was refused, and nothing has been answered since.
    fn awaits_news(&self, task: &History) -> bool {
        task.strikes() > 0 && !self.pace.has_news_for(task)
    }

    /// Whether a task with this patience gives up rather than wait.
    pub(super) fn is_beyond(&self, patience: Duration) -> bool {
        self.outlasted.is_some_and(|outlasted| patience <= outlasted)
            || self.pace.delay_ends() > self.end_of(patience).max(self.now)
    }

    fn end_of(&self, patience: Duration) -> Duration {
        let afresh = self.now.max(self.held_until);
        self.pace.outage().map_or(afresh, |_| self.patience_from).saturating_add(patience)
    }

    pub(super) fn started(&mut self, request: &mut Request) {
        request.turn = 0;
        if self.pace.is_holding() && self.now < self.pace.rests_until(&request.history) {
            self.pace.hurry();
        }
        self.pace.started(self.now, &mut request.history);
        self.rates.charge(self.now, 1);
        self.cost_rates.charge(self.now, request.cost);
    }

    pub(super) fn answered(&mut self, task: &mut History) {
        self.pace.answered(self.now, task);
        self.outlasted = None;
    }

    /// Gives whether the task may go again. If not, the server refuses that very task.
    pub(super) fn refused(&mut self, request: &mut Request, delay: Duration) -> bool {
        self.patience_from = self.end_of(Duration::ZERO);
        let goes_on = self.pace.refused(self.now, &mut request.history, delay);
        request.turn = request.history.turn(self.last_turn, self.pace.starts());
        self.last_turn = self.last_turn.max(request.turn);
        let tried = self.pace.outage().and_then(|it| it.last_tried.checked_sub(self.patience_from));
        self.outlasted = self.outlasted.max(tried);
        goes_on
    }

    pub(super) fn abandoned(&mut self, task: &History) {
        self.pace.abandoned(task);
    }

    pub(super) fn hold_for(&mut self, length: Duration) {
        let from = self.held_until.max(self.now);
        self.held_until = from.max(self.now.saturating_add(length));
        self.patience_from = self.patience_from.saturating_add(self.held_until - from);
    }

    /// Whether nothing starts, or only probes.
    #[cfg(feature = "tracing")]
    pub(super) fn is_held(&self) -> bool {
        self.now < self.held_until || self.pace.is_holding()
    }

    pub(super) fn refused_for(&self) -> Option<Duration> {
        self.pace.outage().map(|outage| self.now - outage.since)
    }
}
