//! Who starts next. Tasks are only numbers here, so this is compiled once for all chains.
//!
//! Each key offers its first task, if its own limits allow one. [`Limits::next`] checks the first
//! of those against the limits of the whole batch, and only [`Limits::started`] charges any of them.

mod adaptive;
mod key;
mod pace;
mod rate;
mod sleeps;

pub use rate::Rate;
pub(crate) use sleeps::{Due, SleepId, Sleeps};

use crate::storage::Slab;
use adaptive::{Adaptive, Serial};
use alloc::boxed::Box;
use alloc::collections::{BTreeSet, BinaryHeap, VecDeque};
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::mem;
use core::time::Duration;
use key::{First, Key, Paced};
use pace::{History, Pace, Wait};
use rate::Lender;

/// How far a batch with keys looks past a busy one, unless it is told.
const BACKLOG_WITH_KEYS: usize = 10_000;

/// The pacing options that are plain values.
#[derive(Default)]
pub(crate) struct Pacing {
    pub(crate) backlog: Option<usize>,
    pub(crate) rates: Vec<Rate>,
    /// One for each cost of a task, in order.
    pub(crate) weighted_rates: Vec<Option<Rate>>,
    pub(crate) limit_per_key: Option<usize>,
    pub(crate) rates_per_key: Vec<Rate>,
    pub(crate) patience: Option<Duration>,
}

impl Pacing {
    pub(crate) fn backlog(&self) -> usize {
        self.backlog.unwrap_or(if self.limit_per_key.is_some() { BACKLOG_WITH_KEYS } else { 0 })
    }
}

/// What is worked out from a task's item.
#[derive(Default)]
pub struct Measured {
    pub(crate) key: usize,
    pub(crate) costs: Vec<u32>,
}

pub(crate) enum Next {
    Start(usize),
    /// Nobody here can start, but the input's next task might.
    Take,
    Nobody,
}

/// A task in a queue. Its entry there may outlive it, and its number be reused, but not its `order`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct InLine {
    order: usize,
    number: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    New,
    /// In this slot.
    Running(usize),
    Backoff(SleepId),
    /// Its delay is over.
    Retry,
    /// Held by the pace, without a place under its key.
    Refused,
}

struct Task {
    /// How many were taken before it.
    order: usize,
    stage: Stage,
    measured: Measured,
    /// For `adaptive`: its running attempt, or the first that started after it met overload.
    serial: Serial,
    met_overload: bool,
    history: History,
}

pub struct Limits {
    tasks: Slab<Task>,
    keys: Slab<Key>,
    candidates: BTreeSet<First>,
    new_tasks: usize,

    /// Each with the position of its cost, if it has one.
    rates: Vec<(Lender, Option<usize>)>,
    adaptive: Option<Adaptive>,
    /// Retries that wait for `adaptive` to find room.
    overloaded: VecDeque<InLine>,
    /// Retries that let one new task go first.
    aside: Vec<InLine>,

    limit_per_key: Option<usize>,
    rates_per_key: Vec<Lender>,
    patience: Option<Duration>,

    /// The keys of the starts that no sleep pays back yet.
    unbilled: Vec<usize>,
    idle_keys: Vec<usize>,
    given_up: VecDeque<usize>,
}

impl Limits {
    pub(crate) fn new(pacing: Option<&Pacing>, adapts: bool) -> Box<Self> {
        let none = Pacing::default();
        let pacing = pacing.unwrap_or(&none);
        let plain = |rate: &Rate| Lender::new(*rate, false);
        let weighted =
            |(cost, rate): (usize, &Option<Rate>)| Some((Lender::new((*rate)?, true)?, Some(cost)));
        let mut limits = Box::new(Self {
            tasks: Slab::new(),
            keys: Slab::new(),
            candidates: BTreeSet::new(),
            new_tasks: 0,
            rates: (pacing.rates.iter().filter_map(plain).map(|rate| (rate, None)))
                .chain(pacing.weighted_rates.iter().enumerate().filter_map(weighted))
                .collect(),
            adaptive: (adapts && pacing.patience.is_none()).then(Adaptive::default),
            overloaded: VecDeque::new(),
            aside: Vec::new(),
            limit_per_key: pacing.limit_per_key,
            rates_per_key: pacing.rates_per_key.iter().filter_map(plain).collect(),
            patience: pacing.patience,
            unbilled: Vec::new(),
            idle_keys: Vec::new(),
            given_up: VecDeque::new(),
        });
        if limits.limit_per_key.is_none() {
            limits.add_key();
        }
        limits
    }

    pub(crate) fn waits_out(&self) -> bool {
        self.patience.is_some()
    }

    pub(crate) fn adapts(&self) -> bool {
        self.adaptive.is_some()
    }

    pub(crate) fn add_key(&mut self) -> usize {
        let pace = self.patience.map(Pace::new).map(|pace| Paced {
            #[cfg(feature = "tracing")]
            reported: pace.state(),
            pace,
            sleeps: [None; Wait::COUNT],
        });
        self.keys.insert(Key {
            places: self.limit_per_key.unwrap_or(usize::MAX),
            unsettled: 0,
            retries: BinaryHeap::new(),
            new: VecDeque::new(),
            rates: self.rates_per_key.clone(),
            pace: pace.map(Box::new),
            first: None,
        })
    }

    /// Gives a number to a task that has just been taken, and puts it in line.
    pub(crate) fn add_new(&mut self, order: usize, measured: Measured) -> usize {
        let key = measured.key;
        let number = self.add(order, Stage::New, measured);
        self.keys[key].new.push_back(InLine { order, number });
        self.new_tasks += 1;
        self.offer_first(key);
        number
    }

    /// Gives a number to a task that started without one, since no limit applied.
    pub(crate) fn add_started(&mut self, order: usize) -> usize {
        self.keys[0].places -= 1;
        self.add(order, Stage::Retry, Measured::default())
    }

    fn add(&mut self, order: usize, stage: Stage, measured: Measured) -> usize {
        self.keys[measured.key].unsettled += 1;
        let history = History::default();
        self.tasks.insert(Task { order, stage, measured, serial: 0, met_overload: false, history })
    }

    /// The one question. Asked while a slot is free; `can_take` says that the input may be asked.
    pub(crate) fn next(&mut self, can_take: bool) -> Next {
        loop {
            match self.first_allowed(can_take) {
                Next::Nobody if !self.aside.is_empty() => self.end_standing_aside(),
                next => return next,
            }
        }
    }

    fn first_allowed(&mut self, can_take: bool) -> Next {
        if self.adaptive.as_ref().is_some_and(|adaptive| !adaptive.has_room()) {
            return Next::Nobody;
        }
        self.admit_overloaded();
        let may_take_one = can_take && self.new_tasks == 0;
        // The pace chooses between a refused task and a new one, so it must know if there is one.
        if may_take_one && self.waits_out() {
            return Next::Take;
        }
        let Some(first) = self.candidates.first() else {
            let looks_past_keys = can_take
                && self.limit_per_key.is_some()
                && self.rates.iter().all(|(rate, _)| rate.allows(1));
            return if may_take_one || looks_past_keys { Next::Take } else { Next::Nobody };
        };
        let costs = &self.tasks[first.task.number].measured.costs;
        if self.rates.iter().all(|(rate, cost)| rate.allows(cost.map_or(1, |cost| costs[cost]))) {
            Next::Start(first.task.number)
        } else {
            Next::Nobody
        }
    }

    /// Puts the oldest retry that met overload in line, if it may go and no other retry is to.
    fn admit_overloaded(&mut self) {
        while let (Some(adaptive), Some(&task)) = (&self.adaptive, self.overloaded.front()) {
            if self.is_unsettled(task) {
                if self.candidates.first().is_some_and(|first| !first.is_new)
                    || !adaptive.admits_refused(self.tasks[task.number].serial)
                {
                    return;
                }
                self.queue_retry(task);
            }
            self.overloaded.pop_front();
        }
    }

    /// Charges every limit for the task that `next` has named.
    pub(crate) fn started(&mut self, number: usize, slot: usize, sleeps: &mut dyn Sleeps) {
        let task = &mut self.tasks[number];
        let key_number = task.measured.key;
        let key = &mut self.keys[key_number];
        let was = mem::replace(&mut task.stage, Stage::Running(slot));
        match was {
            Stage::New => {
                key.new.pop_front();
                self.new_tasks -= 1;
            }
            Stage::Retry => drop(key.retries.pop()),
            _ => {}
        }
        key.places -= usize::from(was != Stage::Retry);

        for (rate, cost) in &mut self.rates {
            rate.lend(cost.map_or(1, |cost| task.measured.costs[cost]));
        }
        key.rates.iter_mut().for_each(|rate| rate.lend(1));
        if !(self.rates.is_empty() && key.rates.is_empty()) {
            self.unbilled.push(key_number);
        }
        if let Some(adaptive) = &mut self.adaptive {
            task.serial = adaptive.started();
        }
        if let Some(paced) = &mut key.pace {
            paced.pace.started(number, &mut task.history);
        }
        self.key_changed(key_number, sleeps);
        if was == Stage::New {
            self.end_standing_aside();
        }
    }

    /// The task's attempt has ended with anything but a refusal.
    pub(crate) fn answered(&mut self, number: usize, overload: bool, sleeps: &mut dyn Sleeps) {
        let task = &mut self.tasks[number];
        if let Some(adaptive) = &mut self.adaptive {
            #[cfg(feature = "tracing")]
            let before = adaptive.window();
            task.met_overload = overload;
            if overload {
                task.serial = adaptive.refused(task.serial);
            } else {
                adaptive.answered(task.serial);
            }
            #[cfg(feature = "tracing")]
            if adaptive.window() != before {
                tracing::debug!(target: "futures_settle", at_once = adaptive.window(), "pace changed");
            }
        }
        let key = task.measured.key;
        if let Some(paced) = &mut self.keys[key].pace {
            paced.pace.answered(&mut task.history);
            self.key_changed(key, sleeps);
        }
    }

    /// The task's attempt was refused. Says whether it now waits for another.
    pub(crate) fn refused(
        &mut self,
        number: usize,
        delay: Duration,
        sleeps: &mut dyn Sleeps,
    ) -> bool {
        let task = &mut self.tasks[number];
        let key_number = task.measured.key;
        let key = &mut self.keys[key_number];
        let Some(paced) = &mut key.pace else { return false };
        if paced.pace.refused(number, &mut task.history, delay) {
            task.stage = Stage::Refused;
            key.places += 1;
        }
        self.key_changed(key_number, sleeps);
        if self.given_up.back() == Some(&number) {
            self.given_up.pop_back();
            return false;
        }
        self.tasks[number].stage == Stage::Refused
    }

    /// The task is to be retried after `delay`, and keeps its place under its key meanwhile.
    pub(crate) fn retry(&mut self, number: usize, delay: Duration, sleeps: &mut dyn Sleeps) {
        if delay.is_zero() {
            self.delay_ended(number);
        } else {
            self.tasks[number].stage = Stage::Backoff(sleeps.begin(delay, Due::Retry(number)));
        }
    }

    /// The task is to be retried after one new task, or once nobody else can start.
    pub(crate) fn stand_aside(&mut self, number: usize) {
        self.tasks[number].stage = Stage::Retry;
        self.aside.push(self.in_line(number));
    }

    fn end_standing_aside(&mut self) {
        while let Some(task) = self.aside.pop() {
            if self.is_unsettled(task) {
                self.delay_ended(task.number);
            }
        }
    }

    fn delay_ended(&mut self, number: usize) {
        self.tasks[number].stage = Stage::Retry;
        if self.tasks[number].met_overload {
            self.overloaded.push_back(self.in_line(number));
        } else {
            self.queue_retry(self.in_line(number));
        }
    }

    fn queue_retry(&mut self, task: InLine) {
        let key = self.tasks[task.number].measured.key;
        self.keys[key].retries.push(Reverse(task));
        self.offer_first(key);
    }

    /// The task has settled, at whatever stage.
    pub(crate) fn remove(&mut self, number: usize, sleeps: &mut dyn Sleeps) {
        let task = self.tasks.remove(number);
        let key = &mut self.keys[task.measured.key];
        key.unsettled -= 1;
        key.places += usize::from(!matches!(task.stage, Stage::New | Stage::Refused));
        match (task.stage, &mut key.pace) {
            (Stage::New, _) => self.new_tasks -= 1,
            (Stage::Backoff(sleep), _) => sleeps.cancel(sleep),
            (Stage::Refused, Some(paced)) => paced.pace.withdraw(number, &task.history),
            _ => {}
        }
        self.key_changed(task.measured.key, sleeps);
    }

    /// The slot of the task's attempt, if one is running.
    pub(crate) fn slot_of(&self, number: usize) -> Option<usize> {
        if let Stage::Running(slot) = self.tasks[number].stage { Some(slot) } else { None }
    }

    /// A refused task that must settle, since patience has run out.
    pub(crate) fn pop_given_up(&mut self) -> Option<usize> {
        self.given_up.pop_front()
    }

    /// Forgets a key that is idle, and gives its number. This is left until no more can be taken,
    /// so that a key keeps its pace from one task to the next.
    pub(crate) fn forget_idle_key(&mut self, sleeps: &mut dyn Sleeps) -> Option<usize> {
        loop {
            let number = self.idle_keys.pop()?;
            if self.keys.get(number).is_some_and(Key::is_idle) {
                if let Some(paced) = self.keys.remove(number).pace {
                    paced.sleeps.into_iter().flatten().for_each(|sleep| sleeps.cancel(sleep));
                }
                return Some(number);
            }
        }
    }

    /// Brings what depends on a key up to date.
    fn key_changed(&mut self, number: usize, sleeps: &mut dyn Sleeps) {
        self.follow_pace(number, sleeps);
        self.offer_first(number);
        if self.limit_per_key.is_some() && self.keys[number].is_idle() {
            self.idle_keys.push(number);
        }
    }

    fn offer_first(&mut self, number: usize) {
        while self.keys[number].retries.peek().is_some_and(|task| !self.is_unsettled(task.0)) {
            self.keys[number].retries.pop();
        }
        while self.keys[number].new.front().is_some_and(|&task| !self.is_unsettled(task)) {
            self.keys[number].new.pop_front();
        }
        let first = self.keys[number].find_first(|task| self.in_line(task));
        let former = mem::replace(&mut self.keys[number].first, first);
        if first != former {
            self.candidates.extend(first);
            if let Some(former) = former {
                self.candidates.remove(&former);
            }
        }
    }

    fn in_line(&self, number: usize) -> InLine {
        InLine { order: self.tasks[number].order, number }
    }

    fn is_unsettled(&self, task: InLine) -> bool {
        self.tasks.get(task.number).is_some_and(|found| found.order == task.order)
    }

    pub(crate) fn trim(&mut self) {
        self.tasks.trim();
        self.keys.trim();
        let mut from = 0;
        while let Some(number) = self.keys.next_number(from) {
            self.keys[number].retries.shrink_to_fit();
            self.keys[number].new.shrink_to_fit();
            from = number + 1;
        }
        self.overloaded.shrink_to_fit();
        self.given_up.shrink_to_fit();
        self.idle_keys.shrink_to_fit();
    }
}
