//! Follows a trace event by event, and checks each against the rules. It takes the order of ties
//! from the trace, so it can judge any run.

mod meter;
mod pacing;
mod refusals;
mod results;
mod server;
mod throttles;
mod timeouts;

use crate::plan::{Case, Error, Outcome, Plan, Shape, Sleeps};
use crate::trace::{Event, Trace};
use meter::Meter;
use refusals::Refusals;
use server::{Server, Servers};
use std::cell::RefMut;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use timeouts::Timeout;

/// What a rule says when it is broken.
type Verdict = Result<(), String>;

macro_rules! require {
    ($holds:expr, $($broken:tt)*) => {
        let holds: bool = $holds;
        if !holds {
            return Err(format!($($broken)*));
        }
    };
}
use require;

/// What must turn up in some run, or the plans would leave a rule untried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sight {
    /// A second attempt started at a limit of 1.
    LimitOfOne,
    /// More attempts ran at once than fit in a group.
    SeveralGroups,
    SeveralGroupsAwaitConsumer,
    TimeoutAfresh,
    /// A timeout passed while the consumer was away, and its attempt had no wake.
    TimesOutUnwoken,
    RefusedTaskFreesItsPlace,
    NewTaskPassesRefusedOne,
    SettlesWithRefusal,
    Unavailable,
    TimesOutInLine,
}

const JOBS_IN_A_GROUP: usize = 64;

#[derive(Clone, Debug, Default)]
enum Phase {
    #[default]
    InInput,
    /// Taken, and not yet started.
    New,
    /// Taken, and an error of the input.
    Unreadable,
    Running {
        since: u64,
    },
    /// The attempt is over, and the batch has yet to say what follows.
    Ended(Outcome),
    AwaitsRetry {
        error: Error,
        delay: u64,
        due: u64,
    },
    /// With each result that would be right, and whether that one is cut short.
    Settled {
        time: u64,
        allowed: Vec<(Outcome, bool)>,
    },
    Given,
}

#[derive(Clone, Default)]
struct Task {
    phase: Phase,
    attempts: u32,
    retries: u32,
    refusals: Refusals,
    /// Of its latest attempt.
    timeout: Timeout,
    /// How many refusals its server had given when that attempt started.
    refusals_before: u64,
    taken_at: u64,
    /// When it is first known to have started, or to have asked a throttle for a permit.
    first_ask: Option<u64>,
    has_place_under_key: bool,
    /// Its place in the order in which tasks are taken.
    rank: usize,
    /// Its last attempt was dropped, and only `task_timeout` can be the reason.
    is_out_of_time: bool,
    /// Its retry may let one new task go first.
    gives_way: bool,
}

#[derive(Clone, Copy, Default)]
struct Limiter {
    is_asked: bool,
    held: usize,
}

struct Referee<'a> {
    plan: &'a Plan,
    caller: usize,
    now: u64,
    tasks: Vec<Task>,
    /// The tasks in the order in which they are to be taken, and when the input has each.
    queue: Vec<(usize, u64)>,
    taken: usize,
    /// By rank.
    unsettled: BTreeMap<usize, usize>,
    running: usize,
    settled: usize,
    given: usize,
    /// Not yet given, and of throttled tasks that settled while they waited, perhaps for a slot.
    results_without_a_slot: BTreeSet<usize>,
    /// When the task that was last given had settled.
    last_given: u64,
    failures: usize,
    failures_in_a_row: usize,
    quarter_retries: u32,
    input_ended: bool,
    stopped: bool,
    cancelled: bool,
    /// Only drops may follow.
    is_over: bool,
    /// Its last event was a rest.
    rests: bool,
    awaits_answers_until: u64,
    servers: &'a Servers,
    sights: BTreeSet<Sight>,
    rates: Vec<Meter>,
    key_rates: BTreeMap<u8, Meter>,
    /// How many tasks of each key have started and still have their place.
    begun_by_key: [usize; 256],
    limiters: Vec<Limiter>,
}

pub fn check(case: &Case, trace: &Trace) -> BTreeSet<Sight> {
    let servers = Servers::new(&case.hosts);
    let referee = |(caller, plan)| Referee::new(plan, caller, &servers);
    let mut referees: Vec<_> = case.callers.iter().enumerate().map(referee).collect();
    for (index, (time, caller, event)) in trace.iter().enumerate() {
        referees.iter_mut().for_each(|referee| referee.now = *time);
        let verdict = match event {
            Event::AllRest(statuses) => throttles::check_rest(&mut referees, statuses.as_deref()),
            _ => referees[*caller].follow(event),
        };
        if let Err(broken) = verdict {
            let line = |(time, caller, event): &_| format!("{time:>12} {caller} {event:?}\n");
            let lines: String = trace[index.saturating_sub(60)..=index].iter().map(line).collect();
            panic!("{broken}, at the end of:\n{lines}");
        }
    }
    assert!(referees.iter().all(|referee| referee.running == 0), "an attempt was not dropped");
    referees.into_iter().flat_map(|referee| referee.sights).collect()
}

impl<'a> Referee<'a> {
    fn new(plan: &'a Plan, caller: usize, servers: &'a Servers) -> Self {
        let mut queue: Vec<_> = plan.arrivals().enumerate().collect();
        if plan.shape == Shape::Priority {
            queue.sort_by_key(|&(task, _)| Reverse(plan.tasks[task].priority));
        }
        let rates = plan.pacing.rates.iter().flatten().map(|&rate| Meter::of_starts(rate));
        let mut referee = Self {
            plan,
            caller,
            now: 0,
            tasks: vec![Task::default(); queue.len()],
            queue,
            taken: 0,
            unsettled: BTreeMap::new(),
            running: 0,
            settled: 0,
            given: 0,
            results_without_a_slot: BTreeSet::new(),
            last_given: 0,
            failures: 0,
            failures_in_a_row: 0,
            quarter_retries: plan.options.budget.map_or(u32::MAX, |(burst, _)| burst * 4),
            input_ended: false,
            stopped: false,
            cancelled: false,
            is_over: false,
            rests: false,
            awaits_answers_until: 0,
            servers,
            sights: BTreeSet::new(),
            rates: rates.chain(plan.pacing.weighted_rate.map(Meter::of_costs)).collect(),
            key_rates: BTreeMap::new(),
            begun_by_key: [0; 256],
            limiters: vec![Limiter::default(); plan.pacing.limiters.len()],
        };
        // It has no input to log that.
        if plan.shape == Shape::Single && !referee.must_halt() {
            referee.take_next();
        }
        referee
    }

    fn follow(&mut self, event: &Event) -> Verdict {
        // `priority_by` empties the input at once. Its tasks count as taken once there is room.
        let by_priority = self.plan.shape == Shape::Priority;
        while by_priority && self.taken < self.tasks.len() && (self.cancelled || self.has_room()) {
            self.take_next();
        }
        self.rests = matches!(event, Event::Rest { .. });
        match *event {
            Event::Taken(_) if by_priority => {}
            Event::Taken(task) => {
                require!(task == self.taken, "the input skipped a task");
                self.check_take()?;
                self.take_next();
            }
            Event::InputEnded => {
                require!(!self.input_ended, "the input was asked again after its end");
                self.input_ended = true;
            }
            Event::Started(task) => self.start(task)?,
            Event::Polled(task) => self.attempt_is_polled(task),
            Event::ConsumerIsBack { left_at, ref woken } => self.consumer_is_back(left_at, woken),
            Event::Ended(task) => self.end(task),
            Event::Interrupted(task) => self.interrupt(task)?,
            Event::Retrying { task, attempt, delay, refused } => {
                require!(attempt == self.tasks[task].attempts, "the attempt's number is wrong");
                self.outcome_is_reported(task);
                self.retry(task, delay, refused)?;
            }
            Event::Settled { task, attempts } => {
                self.outcome_is_reported(task);
                self.settle(task, attempts)?;
            }
            Event::StopSeen => self.stopped = true,
            Event::CancelSeen => self.cancelled = true,
            Event::Permit(index, step) => self.follow_permit(index, step)?,
            Event::Rest { wants_result } => {
                if wants_result {
                    self.check_nothing_is_held_back()?;
                }
                self.check_nothing_is_overdue()?;
                if self.plan.chain.is_throttled() {
                    self.check_line_is_filled()?;
                } else {
                    self.check_nothing_could_start()?;
                }
            }
            Event::AllRest(_) => unreachable!("it is no caller's"),
            Event::Given(ref given) => self.give(given)?,
            Event::Failed(ref error) => self.check_first_error(error)?,
            Event::Finished { stopped } => self.check_finish(stopped)?,
            Event::Abandoned => self.is_over = true,
            Event::Hung => return Err("the batch hangs".into()),
        }
        Ok(())
    }

    fn take_next(&mut self) {
        let (task, _) = self.queue[self.taken];
        let phase =
            if self.plan.tasks[task].is_unreadable { Phase::Unreadable } else { Phase::New };
        self.tasks[task] = Task { phase, rank: self.taken, taken_at: self.now, ..Task::default() };
        self.unsettled.insert(self.taken, task);
        self.taken += 1;
    }

    fn has_room(&self) -> bool {
        self.unsettled.len() < self.plan.most_unsettled()
            && self.taken - self.given < self.plan.window()
    }

    /// Whether a signal has fired, seen or not, or failures have stopped the batch.
    fn must_halt(&self) -> bool {
        let signals = [self.plan.options.stop_at, self.plan.options.cancel_at];
        self.is_over || self.stopped || signals.into_iter().flatten().any(|time| time <= self.now)
    }

    fn is_exact(&self) -> bool {
        self.plan.treatment.sleeps == Sleeps::Exact
    }

    fn server(&self, task: usize) -> RefMut<'a, Server> {
        self.servers.get(self.plan.server(task))
    }

    /// By when `task_timeout` must end the task.
    fn deadline(&self, task: usize) -> Option<u64> {
        Some(self.tasks[task].first_ask? + self.plan.options.task_timeout?)
    }

    /// The trace doesn't show when a task asks a throttle, which may be as soon as it is taken.
    fn may_be_out_of_time(&self, task: usize) -> bool {
        let earliest = |timeout| self.tasks[task].taken_at + timeout;
        self.is_due(match self.plan.chain.is_throttled() {
            true => self.plan.options.task_timeout.map(earliest),
            false => self.deadline(task),
        })
    }

    fn is_due(&self, time: Option<u64>) -> bool {
        time.is_some_and(|time| time <= self.now)
    }
}
