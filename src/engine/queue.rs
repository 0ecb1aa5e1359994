//! Holds the tasks of a paced batch while they wait. [`Admission`] decides their order.

use super::Tasks;
use super::task::Task;
use crate::admission::{Admission, Needs, Slab};
use crate::chain::{Chain, ErrOf, OkOf, Parts, Settings};
use crate::flag::{Flag, No, Yes};
use crate::hooks::Hooks;
use crate::outputs::Store;
use alloc::boxed::Box;
use core::mem;
use core::task::Waker;

/// A batch's own limits need a queue, even `adaptive`, where only retries wait. So does `wait_out`,
/// unless a throttle has the limiter and the queue.
pub(super) type HasQueue<P> = <<P as Parts>::Limited as Flag>::If<
    Yes,
    <<P as Parts>::Throttled as Flag>::If<No, <P as Parts>::Paced>,
>;

pub(super) struct Queue<P: Parts> {
    /// By their tickets.
    tasks: Slab<Task<P>>,
    pub(super) admission: Box<Admission>,
    pub(super) permits: P::Permits,
}

impl<P: Chain> Queue<P> {
    pub(super) fn new(settings: &Settings, permits: P::Permits) -> Self {
        let patience = settings.patience.filter(|_| !P::Throttled::ON);
        let admission = Admission::new(settings.pacing.as_deref(), patience, P::Hooks::ADAPTS);
        Self { tasks: Slab::default(), admission, permits }
    }

    /// Moves the task that admission has named into `blank`, and charges the limits.
    pub(super) fn start(&mut self, ticket: usize, blank: &mut Task<P>) {
        mem::swap(&mut *self.tasks.remove(ticket), blank);
        self.admission.started(ticket);
    }

    /// Moves `task` here, and leaves a blank. If it `yields`, a new task goes before it.
    pub(super) fn retry(&mut self, task: &mut Task<P>, yields: bool) {
        let queued = task.take();
        self.admission.retry(queued.ticket, yields);
        self.tasks.put(queued.ticket, queued);
    }

    pub(super) fn take_out_of_time(&mut self, waker: &Waker) -> Option<Box<Task<P>>> {
        let oldest = self.admission.oldest_retry()?;
        self.tasks[oldest].is_out_of_time(waker).then(|| self.tasks.remove(oldest))
    }

    pub(super) fn take_all(&mut self) -> impl Iterator<Item = Box<Task<P>>> + use<P> {
        mem::take(&mut self.tasks).into_values()
    }
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> Tasks<P, S> {
    /// Queues the task that has just been taken into `work`, and gives its ticket.
    pub(super) fn enqueue_new(&mut self, index: usize, work: &mut Option<P::Task>) -> usize {
        let (Some(queue), Some(taken)) = (self.queue.get(), &work) else {
            unreachable!("admission has asked for it")
        };
        self.budget.spend();
        let mut needs = Needs::default();
        self.hooks.measure(taken, &mut needs, &mut queue.admission);
        let (ticket, mut task) = (queue.admission.add(needs), Box::new(Task::blank()));
        task.ticket = ticket;
        task.begin(index, work, &mut self.hooks, &self.settings);
        queue.tasks.put(ticket, task);
        ticket
    }

    /// Settles the refused tasks for which patience has run out.
    pub(super) fn settle_given_up(&mut self) {
        while let (false, Some(queue)) = (self.is_aborted(), self.queue.get()) {
            let Some(ticket) = queue.admission.given_up() else { return };
            let mut task = queue.tasks.remove(ticket);
            let refusal = task.last_error.take().expect("a refusal is kept");
            self.settle(&mut task, Err(refusal), false);
        }
    }
}
