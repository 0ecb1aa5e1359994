use super::places::Places;
use crate::parts::output::{Output, Settled};

#[derive(Clone, Copy)]
pub(crate) enum Order {
    AsSettled,
    AsTaken,
}

/// The output of both streams: it holds results until they are yielded.
pub struct Window<T, E> {
    order: Order,
    size: usize,
    /// Wraps, like the count of tasks taken.
    yielded: usize,
    waiting: Places<Settled<T, E>>,
}

/// Looking for woken lanes costs a third as much as a task. So while `BACKLOG` results wait, the
/// stream looks only once for every `RESULTS_PER_LOOK` that it yields.
const BACKLOG: usize = 8;
const RESULTS_PER_LOOK: usize = 16;

impl<T, E> Window<T, E> {
    pub(crate) fn new(order: Order, size: usize) -> Self {
        Self { order, size, yielded: 0, waiting: Places::new() }
    }

    #[inline]
    pub(crate) fn has_next(&self) -> bool {
        self.waiting.has_next()
    }

    /// Only after `has_next`.
    #[inline]
    pub(crate) fn pop(&mut self) -> Option<Settled<T, E>> {
        self.yielded = self.yielded.wrapping_add(1);
        self.waiting.pop()
    }

    /// How many of the tasks `taken` are still to be yielded.
    #[inline]
    pub(crate) fn outstanding(&self, taken: usize) -> usize {
        taken.wrapping_sub(self.yielded)
    }

    /// Whether the consumer has so much to go on with that the running tasks can wait for one poll.
    #[inline]
    pub(crate) fn has_backlog(&self) -> bool {
        self.yielded % RESULTS_PER_LOOK != 0 && self.waiting.len() >= BACKLOG && self.has_next()
    }
}

impl<T, E> Output for Window<T, E> {
    type Raw = Result<T, E>;
    type Value = T;
    type Error = E;

    #[inline]
    fn to_result(result: Result<T, E>) -> Result<T, E> {
        result
    }

    #[inline]
    fn has_room(&self, taken: usize) -> bool {
        self.outstanding(taken) < self.size
    }

    #[inline]
    fn put(&mut self, settled: Settled<T, E>) {
        let position = match self.order {
            Order::AsSettled => self.waiting.len(),
            Order::AsTaken => settled.index.wrapping_sub(self.yielded),
        };
        self.waiting.put(position, settled);
    }
}
