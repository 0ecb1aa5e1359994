//! The circuit breaker. Refusals of several different tasks in a row open it, and so does a server's
//! delay. While it is open only probes start, and the answer to one closes it.

use super::history::{History, PATIENT, WAITS_IN_A_PATIENCE};
use super::{NEVER, seconds};
use core::time::Duration;

/// Refusals of this many different tasks make an outage.
pub(super) const TASKS_IN_A_ROW: u32 = 4;

const SHORTEST_PROBE_INTERVAL: Duration = Duration::from_millis(50);
const LONGEST_PROBE_INTERVAL: Duration = Duration::from_secs(30);
/// See [`Breaker::overtime`].
const PROBES_IN_OVERTIME: u32 = 48;
/// Refusals are forgotten when nobody has come for this long, though an attempt was due.
const FORGETS_AFTER: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Breaker {
    streak: Option<Streak>,
    outage: Option<Outage>,
    /// When the latest refused task is back from its backoff.
    attempt_due: Duration,
}

/// Refusals in a row. An outage always has one.
#[derive(Default)]
struct Streak {
    /// How many different tasks were refused.
    tasks: u32,
    /// How many more refusals an outage takes. That allows for the noise at the start of the streak,
    /// or an outage would pass for more noise.
    refusals_to_open: u32,
    /// The numbers of its first and its latest attempt.
    first: u64,
    latest: u64,
    /// When the first refusal since the last answer came.
    unanswered_since: Option<Duration>,
    /// From when patience counts. That is the refusal of a second task, since one alone is no
    /// evidence, and it moves on with any time that is left out.
    since: Duration,
}

struct Outage {
    /// Attempts with a higher number are probes.
    last_before: u64,
    /// How long refusals had lasted when the circuit opened.
    opened_after: Duration,
    /// When the latest probe started or was refused.
    last_probe: Duration,
    /// The same, of the probes that were their task's first attempt or the last of a short patience.
    last_newcomer: Duration,
    has_refused_a_newcomer: bool,
    /// How long the outage had lasted at the start of the latest probe that was refused.
    outlasted: Option<Duration>,
    delay_ends: Duration,
    /// The share of the usual interval that the next probe waits.
    jitter: f64,
    /// The server has shown a limit before, so other clients may be taking all its room.
    is_contended: bool,
}

impl Streak {
    fn includes(&self, task: &History) -> bool {
        task.last_counted() >= self.first
    }
}

impl Outage {
    fn probed(&mut self, now: Duration, task: &History, jitter: f64) {
        (self.last_probe, self.jitter) = (now, jitter);
        if task.refusals() == 0 {
            self.last_newcomer = now;
        }
    }
}

impl Breaker {
    pub(super) fn is_open(&self) -> bool {
        self.outage.is_some()
    }

    fn since(&self) -> Duration {
        self.streak.as_ref().map_or(NEVER, |streak| streak.since)
    }

    pub(super) fn end_of(&self, patience: Duration) -> Duration {
        if self.is_open() { self.since().saturating_add(patience) } else { NEVER }
    }

    pub(super) fn has_outlasted(&self, patience: Duration) -> bool {
        // At a slow pace the circuit may open late, and the overtime is still needed then.
        let whole =
            |it: &Outage| patience.max(it.opened_after).saturating_add(self.overtime(patience));
        self.outage.as_ref().is_some_and(|outage| outage.outlasted >= Some(whole(outage)))
    }

    /// How long probes go on, in quick succession, after `patience` has run out. One last probe
    /// would too often lose the race for a contended server.
    fn overtime(&self, patience: Duration) -> Duration {
        let applies = |it: &Outage| it.is_contended && it.delay_ends <= self.end_of(patience);
        let applies = patience >= PATIENT && self.outage.as_ref().is_some_and(applies);
        if applies { patience / 10 } else { Duration::ZERO }
    }

    #[cfg(feature = "std")]
    pub(super) fn delay_ends(&self) -> Duration {
        self.outage.as_ref().map_or(Duration::ZERO, |outage| outage.delay_ends)
    }

    #[cfg(feature = "std")]
    pub(super) fn has_refused_a_newcomer(&self) -> bool {
        self.outage.as_ref().is_some_and(|outage| outage.has_refused_a_newcomer)
    }

    #[cfg(feature = "std")]
    pub(super) fn refusing_since(&self) -> Option<Duration> {
        self.streak.as_ref()?.unanswered_since
    }

    /// Probes are spaced for `patience`, the least of all who have asked. One is also due at the end of
    /// `queued_patience`, the least of those who wait. A probe that hangs doesn't put off the next.
    ///
    /// A newcomer, which was never refused, counts only from the probes of other newcomers. Otherwise
    /// one bad task that waits would make every probe, while callers that don't wait are turned away.
    pub(super) fn next_probe(
        &self,
        patience: Duration,
        queued_patience: Duration,
        is_newcomer: bool,
    ) -> Duration {
        let Some(outage) = &self.outage else { return Duration::ZERO };
        let length = outage.last_probe.saturating_sub(self.since());
        let longest = (patience / WAITS_IN_A_PATIENCE).max(Duration::from_secs(1)).max(length / 10);
        let mut longest = longest.min(LONGEST_PROBE_INTERVAL);
        if length >= queued_patience && !self.has_outlasted(queued_patience) {
            longest = longest.min(self.overtime(queued_patience) / PROBES_IN_OVERTIME);
        }
        let interval = (length / 2).min(longest).as_secs_f64() * outage.jitter;
        let interval = seconds(interval).max(SHORTEST_PROBE_INTERVAL);
        let last = if is_newcomer { outage.last_newcomer } else { outage.last_probe };
        let due = last.saturating_add(interval);

        let end = |patience| Some(self.end_of(patience)).filter(|&end| outage.last_probe < end);
        // Some servers count refused requests too, and open only after a silence.
        let due = end(patience).filter(|&end| due > end - patience / 4).unwrap_or(due);
        due.min(end(queued_patience).unwrap_or(NEVER)).max(outage.delay_ends)
    }

    /// Counts a refusal outside an outage, and gives how many different tasks were refused in a row.
    /// `by_chance` is how many more refusals than usual it takes to make an outage.
    pub(super) fn refused(&mut self, now: Duration, task: &History, by_chance: u32) -> u32 {
        let attempt = task.attempt();
        // Answers to older attempts may come between the refusals of attempts that follow each other.
        let goes_on = |it: &Streak| it.unanswered_since.is_some() || attempt == it.latest + 1;
        let new = Streak {
            refusals_to_open: TASKS_IN_A_ROW + by_chance,
            first: attempt,
            ..Streak::default()
        };
        let streak = self.streak.take().filter(goes_on).unwrap_or(new);
        let streak = self.streak.insert(streak);
        streak.first = streak.first.min(attempt);
        streak.refusals_to_open = streak.refusals_to_open.saturating_sub(1);
        if !streak.includes(task) {
            streak.tasks += 1;
            if streak.tasks == 2 {
                streak.since = now;
            }
        }
        if streak.unanswered_since.is_none() {
            (streak.unanswered_since, streak.since) = (Some(now), now);
        }
        streak.latest = attempt;
        self.attempt_due = self.attempt_due.max(now);
        streak.tasks
    }

    pub(super) fn should_open(&self) -> bool {
        self.streak
            .as_ref()
            .is_some_and(|streak| streak.tasks >= TASKS_IN_A_ROW && streak.refusals_to_open == 0)
    }

    /// A refusal that is no evidence adds no task to the streak, but doesn't break it either.
    pub(super) fn skip(&mut self, attempt: u64) {
        if let Some(streak) = self.streak.as_mut().filter(|it| attempt == it.latest + 1) {
            streak.latest = attempt;
        }
    }

    pub(super) fn expect_attempt(&mut self, at: Duration) {
        self.attempt_due = self.attempt_due.max(at);
    }

    /// `starts` is the number of the latest attempt.
    pub(super) fn open(
        &mut self,
        now: Duration,
        starts: u64,
        delay: Duration,
        jitter: f64,
        is_contended: bool,
    ) {
        let delay_ends = if delay.is_zero() { delay } else { now.saturating_add(delay) };
        self.outage = Some(Outage {
            last_before: starts,
            opened_after: now.saturating_sub(self.since()),
            last_probe: now,
            last_newcomer: now,
            has_refused_a_newcomer: false,
            outlasted: None,
            delay_ends,
            jitter,
            is_contended,
        });
    }

    /// `patience` is the least of those who wait.
    pub(super) fn probe_started(&mut self, now: Duration, task: &History, patience: Duration) {
        let end = self.end_of(patience);
        if let Some(outage) = &mut self.outage {
            if patience < PATIENT && outage.last_probe < end && end <= now {
                outage.last_newcomer = now;
            }
            outage.probed(now, task, 1.0);
        }
    }

    /// Whether no other task than this has been refused in the outage.
    pub(super) fn has_refused_only(&self, task: &History) -> bool {
        self.streak.as_ref().is_some_and(|it| it.tasks == 1 && it.includes(task))
    }

    pub(super) fn refused_in_outage(
        &mut self,
        now: Duration,
        task: &History,
        delay: Duration,
        jitter: f64,
    ) {
        let (Some(streak), Some(outage)) = (&mut self.streak, &mut self.outage) else { return };
        streak.unanswered_since.get_or_insert(now);
        streak.tasks = streak.tasks.saturating_add((!streak.includes(task)).into());
        if !delay.is_zero() {
            outage.delay_ends = outage.delay_ends.max(now.saturating_add(delay));
        }
        if task.attempt() > outage.last_before {
            outage.probed(now, task, jitter);
            outage.has_refused_a_newcomer |= task.refusals() == 0;
            outage.outlasted = outage.outlasted.max(task.began().checked_sub(streak.since));
        }
    }

    /// Gives the length of the outage, if this answer ends one.
    pub(super) fn answered(&mut self, now: Duration, task: &History) -> Option<Duration> {
        // A probe may be answered after a later one was told to wait.
        let is_over = |it: &mut Outage| task.attempt() > it.last_before && now >= it.delay_ends;
        if self.outage.take_if(is_over).is_some() {
            return self.streak.take().map(|streak| task.began().saturating_sub(streak.since));
        }
        self.streak.take_if(|streak| self.outage.is_none() && task.attempt() > streak.latest);
        if self.outage.as_ref().is_none_or(|outage| outage.outlasted.is_none()) {
            self.streak.as_mut()?.unanswered_since = None;
        }
        None
    }

    pub(super) fn forgets_at(&self, patience: Duration) -> Option<Duration> {
        let is_refusing = self.is_open() || self.streak.as_ref()?.unanswered_since.is_some();
        let due = self.next_probe(patience, NEVER, false).max(self.attempt_due);
        is_refusing.then(|| due.saturating_add(FORGETS_AFTER))
    }

    /// Nobody came in this span, so it is no outage. Says whether the refusals are now forgotten.
    pub(super) fn stay_idle(
        &mut self,
        from: Duration,
        until: Duration,
        patience: Duration,
    ) -> bool {
        let Some(forgets_at) = self.forgets_at(patience) else { return false };
        self.leave_out(until.saturating_sub(from.max(forgets_at - FORGETS_AFTER)));
        if until >= forgets_at {
            *self = Self::default();
        }
        until >= forgets_at
    }

    pub(super) fn leave_out(&mut self, time: Duration) {
        if let Some(streak) = &mut self.streak {
            streak.since = streak.since.saturating_add(time);
        }
    }
}
