//! What a task's own refusals mean, and when one of them may be its result.

use super::{Referee, Verdict, require};
use crate::plan::Error;

/// So many of a task's refusals always count against the server. Later ones may be its own affair.
const SURE_EVIDENCE: u32 = 2;

/// After so many refusals, with others answered in between, a task may settle.
const MANY_REFUSALS: u32 = 10;

/// A batch's stopwatch may cut a patience short by this part of it.
const LAGS_IN_A_PATIENCE: u64 = 64;

/// Those of one task since it was last answered.
#[derive(Clone, Copy, Default)]
pub(super) struct Refusals {
    count: u32,
    /// The first, and each that may have followed an answer to another task.
    amid_answers: u32,
    first_at: Option<u64>,
    /// How many answers the server had given by the latest, and how many of those were reported.
    answers_seen: u64,
    reports_seen: u64,
    /// Whether an answer to another task was surely reported between the last two.
    was_passed: bool,
    /// Whether the latest attempt started a patience or more after the first refusal.
    has_waited_out: bool,
    delay_ends: u64,
    /// It was answered, and the batch has yet to report that.
    has_an_answer: bool,
}

impl Referee<'_> {
    /// The least time that the patience may take.
    pub(super) fn patience(&self) -> Option<u64> {
        let whole = self.plan.options.patience?;
        Some(if self.plan.chain.is_throttled() {
            whole
        } else {
            whole - whole / LAGS_IN_A_PATIENCE
        })
    }

    pub(super) fn check_own_delay(&mut self, task: usize) -> Verdict {
        let Some(patience) = self.patience() else { return Ok(()) };
        let may_be_last_probe = self.may_make_last_probe(task);
        let own = &mut self.tasks[task].refusals;
        require!(own.delay_ends <= self.now || may_be_last_probe, "a task ignored its own delay");
        own.has_waited_out = own.first_at.is_some_and(|first| first + patience <= self.now);
        Ok(())
    }

    fn may_make_last_probe(&self, task: usize) -> bool {
        let has_run_out = |patience| self.server(task).was_down_for(patience, self.now);
        !self.plan.chain.is_throttled() && self.patience().is_some_and(has_run_out)
    }

    pub(super) fn refused(&mut self, task: usize, delay: u64, patience: u64) {
        let (mut server, own) = (self.server(task), &mut self.tasks[task].refusals);
        own.was_passed = own.count > 0 && server.reported_answers > own.answers_seen;
        own.amid_answers += u32::from(server.answers > own.reports_seen || own.count == 0);
        own.reports_seen = server.reported_answers;
        own.count += 1;
        own.first_at.get_or_insert(self.now);
        (own.answers_seen, own.delay_ends) = (server.answers, self.now + delay);
        server.refused(self.now, (self.caller, task), delay, patience, own.count <= SURE_EVIDENCE);
        // The poll that finds this refusal may have got another task its permit already.
        if self.plan.chain.is_throttled() {
            server.allow_a_tie(self.now);
        }
    }

    pub(super) fn answered(&mut self, task: usize) {
        // The answer to a batch's last probe ends all delays.
        if self.may_make_last_probe(task) {
            let (plan, server) = (self.plan, self.plan.server(task));
            let of_server = (0..plan.tasks.len()).filter(|&other| plan.server(other) == server);
            of_server.for_each(|other| self.tasks[other].refusals.delay_ends = 0);
        }
        self.server(task).answered();
        self.tasks[task].refusals = Refusals { has_an_answer: true, ..Refusals::default() };
    }

    /// The set polls a whole group first, so other outcomes may be reported before this task's.
    pub(super) fn outcome_is_reported(&mut self, task: usize) {
        if std::mem::take(&mut self.tasks[task].refusals.has_an_answer) {
            self.server(task).answer_is_reported(self.tasks[task].refusals_before);
        }
    }

    /// Whether the server may have outlasted the task's patience with its throttle.
    pub(super) fn may_give_up(&self, task: usize) -> bool {
        let is_outlasted = |patience| self.server(task).outlasts(patience, self.now);
        self.plan.chain.is_throttled() && self.plan.options.patience.is_some_and(is_outlasted)
    }

    /// Whether the task may give up at its throttle for its own refusals, of which `error` is the last.
    pub(super) fn may_give_up_alone(&self, task: usize, error: &Error) -> bool {
        let has_none = self.plan.options.patience == Some(0) && error.is_refusal();
        self.plan.chain.is_throttled() && (has_none || self.is_out_of_patience(task, error))
    }

    fn is_out_of_patience(&self, task: usize, error: &Error) -> bool {
        let own = &self.tasks[task].refusals;
        let delay_is_too_long =
            own.count > SURE_EVIDENCE && error.retry_after() > self.plan.options.patience;
        self.plan.is_refusal(error) && (own.has_waited_out && !own.was_passed || delay_is_too_long)
    }

    /// Whether the server answers others and not this task, whose attempt has just given `error`.
    pub(super) fn may_be_singled_out(&self, task: usize, error: &Error) -> bool {
        let own = &self.tasks[task].refusals;
        self.plan.is_refusal(error)
            && (own.amid_answers >= MANY_REFUSALS || own.has_waited_out && own.amid_answers > 1)
    }

    /// Whether a batch may give up on a task that `error` refused. None of its attempts may still run.
    pub(super) fn batch_may_give_up(&self, task: usize, error: &Error) -> bool {
        let is_idle = self.server(task).running == 0;
        self.plan.is_refusal(error)
            && !self.plan.chain.is_throttled()
            && is_idle
            && (self.may_make_last_probe(task) || self.is_out_of_patience(task, error))
    }
}
