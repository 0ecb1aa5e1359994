//! How attempts and tasks may end, and what the user must then be given.

use super::{Phase, Referee, Sight, Verdict, require};
use crate::plan::{Error, Outcome, Shape};
use crate::trace::Given;

/// After every so many attempts, a retry without delay lets one new task go first.
const ATTEMPTS_IN_A_ROW: u32 = 16;

impl Referee<'_> {
    pub(super) fn end(&mut self, task: usize) {
        self.running -= 1;
        self.server(task).running -= 1;
        self.conclude(task, self.plan.outcome(task, self.tasks[task].attempts));
    }

    pub(super) fn interrupt(&mut self, task: usize) -> Verdict {
        self.running -= 1;
        self.server(task).running -= 1;
        let Phase::Running { since } = self.tasks[task].phase else { return Ok(()) };
        if self.is_over || self.cancelled {
            return Ok(());
        }
        let is_late = self.attempt_may_time_out(task);
        require!(is_late || self.may_be_out_of_time(task), "an attempt was dropped early");
        let (duration, _) = self.plan.attempt(task, self.tasks[task].attempts);
        require!(since + duration > self.now, "an attempt timed out though its result was there");
        self.tasks[task].is_out_of_time = !is_late;
        if self.tasks[task].timeout.passed_unwoken && !self.may_be_out_of_time(task) {
            self.sights.insert(Sight::TimesOutUnwoken);
        }
        self.conclude(task, Err(Error::TimedOut));
        Ok(())
    }

    /// Notes what the attempt says of its server.
    fn conclude(&mut self, task: usize, outcome: Outcome) {
        let is_throttled = self.plan.chain.is_throttled();
        match (&outcome, self.patience()) {
            (Err(error), Some(patience)) if error.is_refusal() => {
                self.refused(task, error.retry_after().unwrap_or(0), patience);
                self.set_place_under_key(task, is_throttled);
            }
            (Err(Error::TimedOut | Error::Panicked), _) | (Err(_), None) => {}
            _ => self.answered(task),
        }
        self.tasks[task].phase = Phase::Ended(outcome);
    }

    /// Whether only the batch could deny it a retry.
    fn deserves_retry(&self, task: usize, error: &Error) -> bool {
        let task = &self.tasks[task];
        let has_retries = error.is_transient() && task.retries < self.plan.options.retries;
        (has_retries || self.plan.is_refusal(error)) && !task.is_out_of_time
    }

    fn denies_retry(&self, error: &Error) -> bool {
        self.stopped || self.cancelled || self.quarter_retries < 4 && !self.plan.is_refusal(error)
    }

    pub(super) fn retry(&mut self, task: usize, delay: u64, refused: bool) -> Verdict {
        let Phase::Ended(Err(error)) = self.tasks[task].phase.clone() else {
            return Err("a retry follows no failure".into());
        };
        require!(
            self.deserves_retry(task, &error) && !self.denies_retry(&error),
            "a retry too many"
        );
        require!(refused == self.plan.is_refusal(&error), "`refused` is wrong");
        let task = &mut self.tasks[task];
        if refused {
            require!(delay == error.retry_after().unwrap_or(0), "the delay is not the server's");
            // That delay is for the server's rules to keep.
            task.phase = Phase::AwaitsRetry { error, delay: 0, due: self.now };
            return Ok(());
        }
        task.retries += 1;
        require!(delay == self.plan.options.delay(task.retries, &error), "the delay is wrong");
        self.quarter_retries -= 4;
        task.gives_way = delay == 0 && task.attempts % ATTEMPTS_IN_A_ROW == 0;
        task.phase = Phase::AwaitsRetry { error, delay, due: self.now + delay };
        Ok(())
    }

    /// One for each reason that the task has to settle now.
    fn allowed_results(&self, task: usize) -> Vec<(Outcome, bool)> {
        let (is_late, gives_up) = (self.may_be_out_of_time(task), self.may_give_up(task));
        let cancelled = (Err(Error::Cancelled), true);
        let reasons = match self.tasks[task].phase.clone() {
            Phase::New => vec![
                (self.stopped || self.cancelled, cancelled),
                (is_late, (Err(Error::TimedOut), false)),
                (gives_up, (Err(Error::Unavailable), true)),
            ],
            Phase::Unreadable => vec![(true, (Err(Error::Unreadable { task }), false))],
            Phase::Running { .. } => vec![(self.cancelled, cancelled)],
            Phase::Ended(Err(error)) if self.deserves_retry(task, &error) => vec![
                (self.denies_retry(&error), (Err(error.clone()), true)),
                (gives_up && error.is_refusal(), (Err(error.clone()), true)),
                (self.may_give_up_alone(task, &error), (Err(error.clone()), true)),
                (self.may_be_singled_out(task, &error), (Err(error.clone()), false)),
                (is_late || self.batch_may_give_up(task, &error), (Err(error), false)),
                (self.cancelled, cancelled),
            ],
            Phase::Ended(outcome) => vec![(true, (outcome, false))],
            Phase::AwaitsRetry { error, due, .. } => vec![
                (self.stopped || gives_up && due <= self.now, (Err(error.clone()), true)),
                (is_late || self.batch_may_give_up(task, &error), (Err(error), false)),
                (self.cancelled, cancelled),
            ],
            Phase::InInput | Phase::Settled { .. } | Phase::Given => vec![],
        };
        reasons.into_iter().filter_map(|(holds, result)| holds.then_some(result)).collect()
    }

    pub(super) fn settle(&mut self, task: usize, attempts: u32) -> Verdict {
        let (options, allowed) = (&self.plan.options, self.allowed_results(task));
        require!(!allowed.is_empty(), "settled for no reason from {:?}", self.tasks[task].phase);
        require!(attempts == self.tasks[task].attempts, "the count of attempts is wrong");
        if self.plan.chain.is_throttled() && self.is_waiting(task) {
            self.results_without_a_slot.insert(task);
            // The set may have polled its wait before the batch acted on the stop.
            if self.stopped {
                self.server(task).may_have_granted(self.now);
            }
        }
        if allowed[0].0.is_err() {
            self.failures += 1;
            self.failures_in_a_row += 1;
            self.stopped |= options.stops_at(self.failures, self.failures_in_a_row);
            self.is_over |= self.plan.ends_at_an_error();
        } else {
            self.failures_in_a_row = 0;
            if let Some((burst, earned)) = options.budget {
                self.quarter_retries = (self.quarter_retries + earned).min(burst * 4);
            }
        }
        self.unsettled.remove(&self.tasks[task].rank);
        self.set_place_under_key(task, false);
        self.settled += 1;
        self.tasks[task].phase = Phase::Settled { time: self.now, allowed };
        Ok(())
    }

    pub(super) fn give(&mut self, given: &Given) -> Verdict {
        self.results_without_a_slot.remove(&given.task);
        let task = &mut self.tasks[given.task];
        let Phase::Settled { time, allowed } = std::mem::replace(&mut task.phase, Phase::Given)
        else {
            return Err("a result was given twice, or before its task settled".into());
        };
        let fits = |(result, cut_short): &(Outcome, bool)| {
            *result == given.result && given.cut_short.is_none_or(|given| given == *cut_short)
        };
        require!(allowed.iter().any(fits), "the result and `cut_short` are not in {allowed:?}");
        require!(given.item.is_none_or(|item| item == given.task), "the item is another task's");
        require!(given.attempts.is_none_or(|count| count == task.attempts), "the count is wrong");
        self.sights.extend(match &given.result {
            Err(Error::Unavailable) => Some(Sight::Unavailable),
            Err(Error::TimedOut) if task.attempts == 0 => Some(Sight::TimesOutInLine),
            Err(error) if self.plan.is_refusal(error) => Some(Sight::SettlesWithRefusal),
            _ => None,
        });
        let is_next = match self.plan.shape {
            Shape::Stream => time >= self.last_given,
            _ => given.task == self.given,
        };
        require!(is_next, "a result is out of order");
        (self.given, self.last_given) = (self.given + 1, time);
        Ok(())
    }

    pub(super) fn check_first_error(&self, error: &Error) -> Verdict {
        let has_it = |task: &super::Task| match &task.phase {
            Phase::Settled { allowed, .. } => allowed.iter().any(|(a, _)| a.as_ref() == Err(error)),
            _ => false,
        };
        let is_cancel = self.cancelled && *error == Error::Cancelled;
        require!(is_cancel || self.tasks.iter().any(has_it), "no task failed with this error");
        require!(self.running == 0, "attempts outlive the error");
        Ok(())
    }

    /// Each item must be in exactly one place: given once, or still in the input.
    pub(super) fn check_finish(&self, stopped: bool) -> Verdict {
        require!(self.given == self.taken, "{} were taken and {} given", self.taken, self.given);
        require!(stopped == (self.stopped || self.cancelled), "`stopped` is wrong");
        require!(stopped || self.taken == self.tasks.len(), "tasks were left in the input");
        Ok(())
    }

    pub(super) fn check_nothing_is_overdue(&self) -> Verdict {
        let (options, must_halt) = (&self.plan.options, self.must_halt());
        let is_ended = self.is_over || self.is_due(options.cancel_at);
        require!(!is_ended || self.unsettled.is_empty(), "tasks outlive the batch's end");
        for &task in self.unsettled.values() {
            let deadline = match self.tasks[task].phase {
                Phase::Running { .. } => self.attempt_deadline(task),
                Phase::Ended(_) => {
                    return Err(format!("task {task} is neither retried nor settled"));
                }
                // From a sorted input, it may not really have been taken.
                Phase::Unreadable if self.plan.shape != Shape::Priority => {
                    return Err(format!("the input's error {task} waits"));
                }
                _ if must_halt => return Err(format!("task {task} still waits after a stop")),
                _ => None,
            };
            let is_late = self.is_due(deadline) || self.is_due(self.deadline(task));
            require!(!(is_late && self.is_exact()), "task {task} outlives its timeout");
        }
        Ok(())
    }

    pub(super) fn check_nothing_is_held_back(&self) -> Verdict {
        let is_drained = self.must_halt() || self.taken == self.tasks.len();
        require!(!(is_drained && self.unsettled.is_empty()), "a wait follows the last task");
        let could_yield = match self.plan.shape {
            Shape::Stream => self.settled > self.given,
            Shape::OrderedStream => {
                self.taken > self.given && !self.unsettled.contains_key(&self.given)
            }
            _ => false,
        };
        require!(!could_yield, "a result is held back");
        Ok(())
    }
}
