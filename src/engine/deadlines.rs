//! Timeouts of one length. They fall due in the order in which they began, and those that began in
//! one poll share a sleep. So an attempt that is ready at once never touches the timer.

use crate::limits::{Due, SleepId, Sleeps};
use crate::storage::Table;
use core::time::Duration;

/// A list of tasks, by id, from the oldest to the newest.
pub(super) struct Deadlines {
    timeout: Option<Duration>,
    links: Table<Link>,
    oldest: Option<usize>,
    newest: Option<usize>,
    /// The latest sleep that has ended.
    passed: Option<SleepId>,
}

struct Link {
    older: Option<usize>,
    newer: Option<usize>,
    /// `None` until the poll ends.
    sleep: Option<SleepId>,
}

impl Deadlines {
    #[inline]
    pub(super) fn new(timeout: Option<Duration>) -> Self {
        Self { timeout, links: Table::new(), oldest: None, newest: None, passed: None }
    }

    #[inline]
    pub(super) fn is_on(&self) -> bool {
        self.timeout.is_some()
    }

    #[inline]
    pub(super) fn is_zero(&self) -> bool {
        self.timeout == Some(Duration::ZERO)
    }

    #[inline]
    pub(super) fn add(&mut self, id: usize) {
        if self.timeout.is_none_or(|timeout| timeout.is_zero()) {
            return;
        }
        let older = self.newest.replace(id);
        self.links.insert(id, Link { older, newer: None, sleep: None });
        match older {
            Some(older) => self.links[older].newer = Some(id),
            None => self.oldest = Some(id),
        }
    }

    /// Drops the sleep too, unless a neighbour shares it.
    #[inline]
    pub(super) fn remove(&mut self, id: usize, sleeps: &mut dyn Sleeps) {
        let Some(Link { older, newer, sleep }) = self.links.remove(id) else { return };
        let mut shared = false;
        match older.map(|older| &mut self.links[older]) {
            Some(link) => (link.newer, shared) = (newer, link.sleep == sleep),
            None => self.oldest = newer,
        }
        match newer.map(|newer| &mut self.links[newer]) {
            Some(link) => (link.older, shared) = (older, shared || link.sleep == sleep),
            None => self.newest = older,
        }
        if let (Some(sleep), false) = (sleep, shared) {
            sleeps.cancel(sleep);
        }
    }

    /// Begins one sleep for all that have none yet.
    pub(super) fn begin_sleep(&mut self, due: Due, sleeps: &mut dyn Sleeps) {
        let (Some(timeout), mut next, mut sleep) = (self.timeout, self.newest, None) else {
            return;
        };
        while let Some(link @ Link { sleep: None, .. }) = next.map(|next| &mut self.links[next]) {
            link.sleep = Some(*sleep.get_or_insert_with(|| sleeps.begin(timeout, due)));
            next = link.older;
        }
    }

    pub(super) fn sleep_ended(&mut self, sleep: SleepId) {
        self.passed = self.passed.max(Some(sleep));
    }

    pub(super) fn is_late(&self, id: usize) -> bool {
        let has_passed = |link: &Link| link.sleep.is_some() && link.sleep <= self.passed;
        self.is_zero() || self.links.get(id).is_some_and(has_passed)
    }

    pub(super) fn first_late(&self) -> Option<usize> {
        self.oldest.filter(|&oldest| self.is_late(oldest))
    }

    pub(super) fn trim(&mut self) {
        self.links.trim();
    }
}
