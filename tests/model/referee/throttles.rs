//! Who waits in a throttle's queue. The trace doesn't show a task join it, so this is worked out at
//! each rest, and compared with the throttles' status.

use super::pacing::Duty;
use super::{Referee, Verdict, require};
use crate::plan::MILLISECOND;
use futures_settle::ThrottleStatus;

pub(super) fn check_rest(
    referees: &mut [Referee<'_>],
    statuses: Option<&[ThrottleStatus]>,
) -> Verdict {
    let (now, servers) = (referees[0].now, referees[0].servers);
    referees.iter_mut().for_each(Referee::note_who_awaits_answers);
    let present = || referees.iter().filter(|referee| !referee.is_over);
    // A stream that isn't polled may keep permits, and so hold the others up.
    if present().all(|referee| referee.rests || referee.unsettled.is_empty()) {
        for referee in present() {
            let idle = referee.surely_in_line().find(|&task| referee.server(task).is_open(now));
            require!(idle.is_none(), "task {idle:?} waits though its throttle is open");
        }
    }
    if let Some(statuses) = statuses {
        for (host, status) in statuses.iter().enumerate() {
            let server = servers.get(host);
            require!(status.running == server.running, "`running` is wrong");
            let refused_for = status.refused_for.map(|span| span.as_nanos() as u64);
            let allowed = server.refused_for(now);
            require!(allowed.contains(&refused_for), "`refused_for` is not in {allowed:?}");
        }
        let queued: usize = statuses.iter().map(|status| status.queued).sum();
        let most: usize = present().map(|referee| referee.in_line(Duty::May)).sum();
        require!(queued <= most, "the batch's limit and keys allow only {most} in line");
        let resting = present().filter(|referee| referee.rests && !referee.awaits_permit());
        let resting = resting.filter(|referee| referee.awaits_answers_until <= now);
        let least: usize = resting.map(|referee| referee.in_line(Duty::MustAtRest)).sum();
        require!(queued >= least, "{least} should be in line");
    }
    referees.iter_mut().for_each(|referee| referee.rests = false);
    Ok(())
}

impl Referee<'_> {
    /// A task that gave up waits outside the queue while its batch has attempts running, and sees their
    /// end at its next check.
    fn note_who_awaits_answers(&mut self) {
        let awaits = self.now < self.awaits_answers_until
            || self.waiting().any(|task| self.may_give_up(task));
        if awaits && self.running > 0 {
            self.awaits_answers_until = u64::MAX;
        } else if self.awaits_answers_until == u64::MAX {
            self.awaits_answers_until = self.now + 250 * MILLISECOND;
        }
    }

    /// At a rest. It also notes who has asked its throttle by now.
    pub(super) fn check_line_is_filled(&mut self) -> Verdict {
        let in_line = self.in_line(Duty::May);
        for limiter in &self.limiters {
            let spare = limiter.held - self.running + usize::from(limiter.is_asked);
            require!(spare <= in_line, "a permit is held or awaited for nobody");
        }
        if let Some(&(next, arrival)) = self.queue.get(self.taken) {
            let has_place =
                self.has_room() && in_line < self.free_slots(Duty::Must) && !self.awaits_permit();
            let must_take = arrival <= self.now && has_place && !self.must_halt();
            require!(!must_take, "task {next} is left in the input though there is room");
        }
        for task in Vec::from_iter(self.surely_in_line()) {
            self.tasks[task].first_ask.get_or_insert(self.now);
        }
        Ok(())
    }

    /// A task keeps its place under its key from when it first asks, so places go by rank.
    pub(super) fn is_among_first_of_key(&self, task: usize) -> bool {
        let Some(most) = self.plan.pacing.per_key else { return true };
        let (planned, rank) = (&self.plan.tasks, self.tasks[task].rank);
        let earlier = self.unsettled.range(..rank).map(|(_, &other)| &planned[other]);
        let mut rivals = earlier.filter(|it| it.key == planned[task].key && !it.is_unreadable);
        most > rank || rivals.nth(most.max(1) - 1).is_none()
    }

    /// The tasks that lack only a slot, a permit and their throttle's permit.
    fn askers(&self, duty: Duty) -> impl Iterator<Item = usize> {
        let asks = move |&task: &usize| {
            self.backoff_allows(task, duty) && self.is_among_first_of_key(task)
        };
        self.waiting().filter(asks)
    }

    fn in_line(&self, duty: Duty) -> usize {
        self.askers(duty).take(self.free_slots(duty)).count()
    }

    /// If more could ask than there are slots, the trace doesn't tell which do.
    fn surely_in_line(&self) -> impl Iterator<Item = usize> {
        let all_fit = self.askers(Duty::May).nth(self.free_slots(Duty::Must)).is_none();
        let count = if all_fit && !self.awaits_permit() { usize::MAX } else { 0 };
        self.askers(Duty::MustAtRest).take(count)
    }
}
