use crate::parts::output::{Output, Settled};
use alloc::collections::VecDeque;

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
    /// In input order, `None` keeps the place of an unsettled task.
    waiting: VecDeque<Option<Settled<T, E>>>,
}

/// What a stream asks of its output.
pub trait Yields: Output {
    fn pop(&mut self) -> Option<Settled<Self::Value, Self::Error>>;

    /// How many of the tasks `taken` are still to be yielded.
    fn outstanding(&self, taken: usize) -> usize;

    /// Whether the consumer has so much to go on with that the running tasks can wait for one poll.
    fn has_backlog(&self) -> bool;
}

/// Looking for woken lanes costs as much as the rest of a task, so during a backlog of at least this
/// many results, that many share one look.
const BACKLOG: usize = 8;

impl<T, E> Window<T, E> {
    pub(crate) fn new(order: Order, size: usize) -> Self {
        Self { order, size, yielded: 0, waiting: VecDeque::new() }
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
        let place = match self.order {
            Order::AsSettled => self.waiting.len(),
            Order::AsTaken => settled.index.wrapping_sub(self.yielded),
        };
        while self.waiting.len() <= place {
            self.waiting.push_back(None);
        }
        self.waiting[place] = Some(settled);
    }
}

impl<T, E> Yields for Window<T, E> {
    #[inline]
    fn pop(&mut self) -> Option<Settled<T, E>> {
        self.waiting.front()?.as_ref()?;
        self.yielded = self.yielded.wrapping_add(1);
        self.waiting.pop_front()?
    }

    #[inline]
    fn outstanding(&self, taken: usize) -> usize {
        taken.wrapping_sub(self.yielded)
    }

    #[inline]
    fn has_backlog(&self) -> bool {
        self.yielded % BACKLOG != 0 && self.waiting.len() >= BACKLOG && self.waiting[0].is_some()
    }
}
