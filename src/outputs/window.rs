use super::{Settled, Store};
use alloc::collections::VecDeque;
use core::mem;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    AsSettled,
    AsTaken,
}

/// Polling the set costs about as much as a task. So while `PLENTY` results are there, the stream
/// does that only once for every `RESULTS_PER_POLL` that it yields.
const PLENTY: usize = 8;
const RESULTS_PER_POLL: usize = 16;

/// A consumer that is this many results behind gets one new task for each result. Otherwise a wide
/// window would fill with tasks that are quicker than their consumer.
const FAR_BEHIND: usize = 192;

/// The store of both streams: it holds results until they are yielded.
pub(crate) struct Window<V, E> {
    order: Order,
    size: usize,
    /// How many tasks may be taken and not yet yielded in this poll.
    room: usize,
    /// Wraps, like the count of tasks taken.
    yielded: usize,
    last_poll: usize,
    last_alongside: usize,
    /// In input order, `None` stands for a result that is still to come.
    results: VecDeque<Option<Settled<V, E>>>,
}

impl<V, E> Window<V, E> {
    pub(crate) fn new(order: Order, size: usize) -> Self {
        Self {
            order,
            size,
            room: size,
            yielded: 0,
            last_poll: 0,
            last_alongside: 0,
            results: VecDeque::new(),
        }
    }

    /// For a poll in which the consumer takes a result.
    pub(crate) fn keep_in_step(&mut self, taken: usize, unsettled: usize) {
        let outstanding = self.outstanding(taken);
        let far_behind = self.is_far_behind(outstanding - unsettled);
        self.room = if far_behind { self.size.min(outstanding + 1) } else { self.size };
    }

    /// For a poll in which the consumer does something else. If it `waits` for that, or takes no
    /// results at all, the whole window is used.
    pub(crate) fn run_alongside(&mut self, taken: usize, unsettled: usize, waits: bool) {
        let outstanding = self.outstanding(taken);
        let took_one = mem::replace(&mut self.last_alongside, self.yielded) != self.yielded;
        let far_behind = took_one && !waits && self.is_far_behind(outstanding - unsettled);
        self.room = if far_behind { outstanding } else { self.size };
    }

    fn is_far_behind(&self, results: usize) -> bool {
        results >= FAR_BEHIND && self.has_next()
    }

    pub(crate) fn has_next(&self) -> bool {
        matches!(self.results.front(), Some(Some(_)))
    }

    /// Only after `has_next`.
    pub(crate) fn pop(&mut self) -> Option<Settled<V, E>> {
        self.yielded = self.yielded.wrapping_add(1);
        self.results.pop_front().flatten()
    }

    /// How many of the tasks `taken` are still to be yielded.
    pub(crate) fn outstanding(&self, taken: usize) -> usize {
        taken.wrapping_sub(self.yielded)
    }

    /// After a yield, so that starts that use up the budget don't outrun the polls.
    pub(crate) fn poll_jobs_next_time(&mut self) {
        self.last_poll = self.yielded.wrapping_sub(RESULTS_PER_POLL);
    }

    /// False while the consumer has so much to go on with that the running tasks can wait.
    pub(crate) fn should_poll_jobs(&mut self) -> bool {
        let polled_lately = self.yielded.wrapping_sub(self.last_poll) < RESULTS_PER_POLL;
        let should = !(polled_lately && self.results.len() >= PLENTY && self.has_next());
        if should {
            self.last_poll = self.yielded;
        }
        should
    }
}

impl<V, E> Store<V, E> for Window<V, E> {
    const IS_STREAM: bool = true;

    #[inline]
    fn put(&mut self, settled: Settled<V, E>) {
        let position = settled.index.wrapping_sub(self.yielded);
        if self.order == Order::AsSettled || position == self.results.len() {
            return self.results.push_back(Some(settled));
        }
        while self.results.len() <= position {
            self.results.push_back(None);
        }
        self.results[position] = Some(settled);
    }

    fn has_room(&self, taken: usize) -> bool {
        self.outstanding(taken) < self.room
    }

    fn slots_held(&self) -> usize {
        if self.order == Order::AsSettled { self.results.len() } else { 0 }
    }
}
