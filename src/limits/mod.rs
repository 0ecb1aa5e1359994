//! Who starts next. Tasks are only numbers here, so this is compiled once for all chains.
//!
//! Each key offers its first task, if its own limits allow one. [`Limits::next`] checks the first
//! of those against the limits of the whole batch, and only [`Limits::started`] charges any of them.

mod adaptive;
mod busy;
mod key;
mod next;
mod outcome;
mod pacing;
mod rate;
mod sleeps;

use crate::rate::Rate;
pub(crate) use next::Next;
pub use pacing::Measured;
pub(crate) use pacing::{Pacing, Patience};
pub(crate) use sleeps::{Due, SleepId, Sleeps};

use crate::storage::Slab;
use adaptive::{Adaptive, Serial};
use alloc::boxed::Box;
use alloc::collections::{BTreeSet, BinaryHeap, VecDeque};
use alloc::vec::Vec;
use busy::Record;
use core::mem;
use key::{First, Key};
use rate::Lender;

/// A task in a queue. Its entry there may outlive it, and its number be reused, but not its `order`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct InLine {
    order: usize,
    number: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    New,
    /// In this slot.
    Running(usize),
    Backoff(SleepId),
    /// Its delay is over.
    Retry,
    /// Held by the pace, without a place under its key.
    Refused,
}

/// What the limits know of a task.
struct Entry {
    /// How many were taken before it.
    order: usize,
    standing: Standing,
    measured: Measured,
    /// For `adaptive`: its running attempt, or the first that started after it met overload.
    serial: Serial,
    met_overload: bool,
    record: Record,
}

pub struct Limits {
    tasks: Slab<Entry>,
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
    patience: Option<Patience>,

    /// The keys of the starts that no sleep pays back yet.
    unbilled: Vec<usize>,
    idle_keys: Vec<usize>,
    given_up: VecDeque<usize>,
}

impl Limits {
    pub(crate) fn new(
        pacing: Option<&Pacing>,
        patience: Option<Patience>,
        adapts: bool,
    ) -> Box<Self> {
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
            adaptive: (adapts && patience.is_none()).then(Adaptive::default),
            overloaded: VecDeque::new(),
            aside: Vec::new(),
            limit_per_key: pacing.limit_per_key,
            rates_per_key: pacing.rates_per_key.iter().filter_map(plain).collect(),
            patience,
            unbilled: Vec::new(),
            idle_keys: Vec::new(),
            given_up: VecDeque::new(),
        });
        if limits.limit_per_key.is_none() {
            limits.add_key();
        }
        limits
    }

    fn waits_out(&self) -> bool {
        self.patience.is_some()
    }

    pub(crate) fn adapts(&self) -> bool {
        self.adaptive.is_some()
    }

    pub(crate) fn add_key(&mut self) -> usize {
        let number = self.keys.insert(Key {
            places: self.limit_per_key.unwrap_or(usize::MAX),
            unsettled: 0,
            retries: BinaryHeap::new(),
            new: VecDeque::new(),
            rates: self.rates_per_key.clone(),
            busy: None,
            first: None,
        });
        self.keys[number].busy = self.patience.map(|patience| patience.for_key(number));
        number
    }

    /// Gives a number to a task that has just been taken, and puts it in line.
    pub(crate) fn add_new(&mut self, order: usize, measured: Measured) -> usize {
        let (key, standing, record) = (measured.key, Standing::New, Record::default());
        let entry = Entry { order, standing, measured, serial: 0, met_overload: false, record };
        let number = self.tasks.insert(entry);
        self.keys[key].unsettled += 1;
        self.keys[key].new.push_back(InLine { order, number });
        self.new_tasks += 1;
        self.offer_first(key);
        number
    }

    /// The task has settled, wherever it stood.
    pub(crate) fn remove(&mut self, number: usize, sleeps: &mut dyn Sleeps) {
        let task = self.tasks.remove(number);
        let key = &mut self.keys[task.measured.key];
        key.unsettled -= 1;
        key.places += usize::from(!matches!(task.standing, Standing::New | Standing::Refused));
        match (task.standing, &mut key.busy) {
            (Standing::New, _) => self.new_tasks -= 1,
            (Standing::Backoff(sleep), _) => sleeps.cancel(sleep),
            (Standing::Refused, Some(busy)) => busy.withdraw(&task.record, sleeps),
            _ => {}
        }
        self.key_changed(task.measured.key);
    }

    /// The slot of the task's attempt, if one is running.
    pub(crate) fn slot_of(&self, number: usize) -> Option<usize> {
        if let Standing::Running(slot) = self.tasks[number].standing { Some(slot) } else { None }
    }

    /// A refused task that must settle, since patience has run out.
    pub(crate) fn pop_given_up(&mut self) -> Option<usize> {
        self.given_up.pop_front()
    }

    /// Forgets a key that is idle, and gives its number. This is left until no more can be taken,
    /// so that a key keeps its pace from one task to the next. Call `bill` first.
    pub(crate) fn forget_idle_key(&mut self, sleeps: &mut dyn Sleeps) -> Option<usize> {
        loop {
            let number = self.idle_keys.pop()?;
            if self.keys.get(number).is_some_and(Key::is_idle) {
                if let Some(mut busy) = self.keys.remove(number).busy {
                    busy.cancel_sleeps(sleeps);
                }
                return Some(number);
            }
        }
    }

    /// Brings what depends on a key up to date.
    fn key_changed(&mut self, number: usize) {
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
