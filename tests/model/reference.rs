//! The rules of a batch that isn't paced, as a plain simulation with no futures in it.

use crate::clock::{Key, Kind};
use crate::compare::{Ending, Record};
use crate::plan::{Error, Fate, Outcome, Plan, Shape, Sleeps};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::mem::take;

enum Event {
    Stop,
    Cancel,
    Arrival(usize),
    AttemptEnds(usize, Outcome),
    DelayEnds(usize),
}

enum State {
    Running,
    Waiting(Error),
}

/// What has happened at the present time, to tell whether its order mattered.
#[derive(Default)]
struct Instant {
    events: usize,
    started: bool,
    concluded: BTreeSet<usize>,
    failed: bool,
    halted: bool,
}

struct Model<'a> {
    plan: &'a Plan,
    now: u64,
    instant: Instant,
    events: BTreeMap<Key, Event>,
    events_made: usize,
    arrived: VecDeque<usize>,
    taken: usize,
    unsettled: BTreeMap<usize, State>,
    attempts: Vec<u32>,
    /// In the order in which the tasks settled.
    results: Vec<(usize, Outcome)>,
    quarter_retries: u32,
    stopped: bool,
    record: Record,
}

pub fn covers(plan: &Plan) -> bool {
    let is_punctual = plan.treatment.sleeps == Sleeps::Exact && plan.treatment.absences.is_empty();
    let has_more = plan.chain.is_paced() || plan.chain.is_adaptive();
    is_punctual && !has_more && plan.options.task_timeout.is_none()
}

pub fn run(plan: &Plan) -> Record {
    let mut model = Model {
        plan,
        now: 0,
        instant: Instant::default(),
        events: BTreeMap::new(),
        events_made: 0,
        arrived: VecDeque::new(),
        taken: 0,
        unsettled: BTreeMap::new(),
        attempts: vec![0; plan.tasks.len()],
        results: Vec::new(),
        quarter_retries: plan.options.budget.map_or(u32::MAX, |(burst, _)| burst * 4),
        stopped: false,
        record: Record::default(),
    };
    model.prepare();
    loop {
        model.fill_slots();
        if model.is_over() {
            return model.finish();
        }
        let ((time, ..), event) = model.events.pop_first().unwrap();
        if time > model.now {
            model.close_instant();
            model.now = time;
        }
        model.instant.events += 1;
        model.handle(event);
    }
}

impl Model<'_> {
    fn prepare(&mut self) {
        let plan = self.plan;
        for (task, time) in plan.arrivals().enumerate() {
            self.after(time, Kind::Arrival, Event::Arrival(task));
        }
        if plan.shape == Shape::Priority {
            self.arrived.make_contiguous().sort_by_key(|&task| Reverse(plan.tasks[task].priority));
        }
        if let Some(time) = plan.options.stop_at {
            self.after(time, Kind::Signal, Event::Stop);
        }
        if let Some(time) = plan.options.cancel_at {
            self.after(time, Kind::Signal, Event::Cancel);
        }
    }

    /// The order of ties isn't promised. It decides who gets the budget, which failures are in a row,
    /// and who precedes a shutdown.
    fn close_instant(&mut self) {
        let Instant { events, started, concluded, failed, halted } = take(&mut self.instant);
        let options = &self.plan.options;
        let counts = options.budget.is_some() || options.stop_after_consecutive_failures.is_some();
        if (counts && failed && concluded.len() > 1) || (halted && (events > 1 || started)) {
            self.record.open_from.get_or_insert(self.now);
        }
    }

    fn after(&mut self, span: u64, kind: Kind, event: Event) {
        if span == 0 {
            return self.handle(event);
        }
        self.events_made += 1;
        self.events.insert((self.now + span, kind, self.events_made), event);
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Stop => self.stop(),
            Event::Cancel => self.cancel(),
            Event::Arrival(task) => self.arrived.push_back(task),
            Event::AttemptEnds(task, outcome) => self.conclude(task, outcome),
            Event::DelayEnds(task) if self.unsettled.contains_key(&task) => self.start(task),
            Event::DelayEnds(_) => {}
        }
    }

    fn fill_slots(&mut self) {
        while !self.stopped
            && !self.is_over()
            && self.unsettled.len() < self.plan.limit()
            && self.taken - self.yielded() < self.plan.window()
        {
            let Some(task) = self.arrived.pop_front() else { return };
            self.taken += 1;
            if self.plan.tasks[task].is_unreadable {
                self.conclude(task, Err(Error::Unreadable { task }));
            } else {
                self.start(task);
            }
        }
    }

    fn yielded(&self) -> usize {
        match (self.plan.shape, self.unsettled.keys().next()) {
            (Shape::OrderedStream, Some(&first_unsettled)) => first_unsettled,
            _ => self.results.len(),
        }
    }

    fn start(&mut self, task: usize) {
        self.instant.started = true;
        self.record.starts.push((self.now, task));
        self.unsettled.insert(task, State::Running);
        self.attempts[task] += 1;
        let (duration, fate) = self.plan.attempt(task, self.attempts[task]);
        let duration = if fate == Fate::FactoryPanics { 0 } else { duration };
        match self.plan.options.timeout.filter(|&timeout| timeout < duration) {
            Some(timeout) => {
                self.after(timeout, Kind::Library, Event::AttemptEnds(task, Err(Error::TimedOut)));
            }
            None => {
                let outcome = self.plan.outcome(task, self.attempts[task]);
                self.after(duration, Kind::Attempt, Event::AttemptEnds(task, outcome));
            }
        }
    }

    fn conclude(&mut self, task: usize, outcome: Outcome) {
        let (options, attempt) = (&self.plan.options, self.attempts[task]);
        self.instant.concluded.insert(task);
        self.instant.failed |= outcome.is_err();
        let may_retry =
            (1..=options.retries).contains(&attempt) && self.quarter_retries >= 4 && !self.stopped;
        match outcome {
            Err(error) if may_retry && error.is_transient() => {
                self.quarter_retries -= 4;
                let delay = options.delay(attempt, &error);
                self.unsettled.insert(task, State::Waiting(error));
                self.after(delay, Kind::Library, Event::DelayEnds(task));
            }
            outcome => {
                self.settle(task, outcome);
                let failed = || self.results.iter().rev().map(|(_, result)| result.is_err());
                let in_a_row = failed().take_while(|&failed| failed).count();
                if options.stops_at(failed().filter(|&failed| failed).count(), in_a_row) {
                    self.stop();
                }
            }
        }
    }

    fn settle(&mut self, task: usize, outcome: Outcome) {
        if let (Ok(_), Some((burst, earned))) = (&outcome, self.plan.options.budget) {
            self.quarter_retries = (self.quarter_retries + earned).min(burst * 4);
        }
        self.unsettled.remove(&task);
        self.record.settled.push((self.now, task, self.attempts[task]));
        self.results.push((task, outcome));
    }

    fn stop(&mut self) {
        (self.stopped, self.instant.halted) = (true, true);
        for (task, state) in take(&mut self.unsettled) {
            match state {
                State::Waiting(error) => self.settle(task, Err(error)),
                State::Running => drop(self.unsettled.insert(task, state)),
            }
        }
    }

    fn cancel(&mut self) {
        (self.stopped, self.instant.halted) = (true, true);
        let mut tasks: Vec<_> = self.unsettled.keys().copied().collect();
        if self.plan.shape == Shape::Priority {
            tasks.extend(&self.arrived);
        }
        tasks.sort();
        for task in tasks {
            self.settle(task, Err(Error::Cancelled));
        }
    }

    /// The error that ends a `try_all_bounded` or a `single`.
    fn first_error(&self) -> Option<Error> {
        let failed = self.results.iter().find_map(|(_, result)| result.clone().err());
        failed.or(self.stopped.then_some(Error::Cancelled)).filter(|_| self.plan.ends_at_an_error())
    }

    fn is_over(&self) -> bool {
        let no_more = self.stopped || self.taken == self.plan.tasks.len();
        self.first_error().is_some() || (no_more && self.unsettled.is_empty())
    }

    fn finish(mut self) -> Record {
        let first_error = self.first_error();
        self.instant.halted |= first_error.is_some();
        // The batch may see those that are still to come in this instant before it ends.
        self.instant.events += self.events.keys().take_while(|key| key.0 == self.now).count();
        self.instant.halted |= self.events.keys().any(|key| key.0 == self.now);
        self.close_instant();
        self.results.sort_by_key(|&(task, _)| task);
        let results = match first_error {
            Some(error) => vec![Err(error)],
            None => self.results.into_iter().map(|(_, result)| result).collect(),
        };
        let stopped = self.stopped && !self.plan.ends_at_an_error();
        Record { ending: Some(Ending { time: self.now, results, stopped }), ..self.record }
    }
}
