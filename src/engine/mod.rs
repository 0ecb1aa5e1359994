//! The one poll loop.
//!
//! ```text
//! input -> admission -> running jobs -> outcome -> result, or backoff, or admission again
//! ```
//!
//! Two files follow a task from input to result. This one has the loop, and says who starts next.
//! [`attempts`] starts an attempt, and decides what follows it.
//!
//! | Part | Job |
//! | --- | --- |
//! | [`task`], [`job`] | a task's own state, and what it waits for |
//! | [`running`] | the `FuturesUnordered` that owns and polls the jobs |
//! | [`queue`] | the tasks that wait for [`admission`](crate::admission), in a paced batch |
//! | [`timeouts`], [`shutdown`] | what ends a job early |
//! | [`budget`] | how much one poll does |

mod attempts;
mod budget;
mod input;
mod job;
mod life;
mod nesting;
mod panics;
mod queue;
mod running;
mod shutdown;
mod sleep;
mod task;
mod timeouts;
mod trace;

pub(crate) use life::Life;

use crate::admission::Next;
use crate::chain::{Chain, ErrOf, OkOf, Parts, Settings, SetupOf};
use crate::error::Interrupted;
use crate::flag::{Flag, IfOn};
use crate::hooks::{Hooks, Permits, Progress, Shutdown};
use crate::input::Input;
use crate::outputs::{Output, Store};
use crate::task::Task as _;
use crate::timer::Timer;
use budget::PollBudget;
use core::task::{Context, Poll, Waker};
use input::CountedInput;
use job::Stage;
use nesting::Nesting;
use queue::{HasQueue, Queue};
use running::{Event, Handled, Running, Slot};
use shutdown::ShutdownState;

/// A batch from its first poll on. Its results go to `S`.
pub(crate) struct Driver<P: Parts, S> {
    running: Running<P>,
    pub(crate) tasks: Tasks<P, S>,
}

/// All of the driver but its jobs, so that it can be borrowed beside one of them.
pub(crate) struct Tasks<P: Parts, S> {
    queue: IfOn<HasQueue<P>, Queue<P>>,
    pub(crate) input: CountedInput<P::Input>,
    pub(crate) results: S,
    hooks: P::Hooks,
    timer: P::Timer,
    settings: Settings,
    progress: Progress,
    /// Counted only with a throttle.
    running_attempts: usize,
    shutdown: IfOn<P::Ends, ShutdownState>,
    budget: PollBudget,
    to_error: Option<fn(Interrupted) -> P::Error>,
}

/// Who starts next.
enum Admitted<Permit> {
    /// The task with this index, which has just been taken from the input.
    New(usize),
    /// The task in the queue that has this ticket.
    Queued(usize, Permit),
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> Driver<P, S> {
    fn new(mut setup: SetupOf<P>, mut results: S) -> Self {
        if P::Timed::ON {
            P::Timer::prepare();
        }
        setup.input.begin();
        let (at_least, at_most) = setup.input.size_hint();
        results.begin(at_least);
        let total = at_most.filter(|&at_most| at_most == at_least);
        let settings = setup.settings;
        Self {
            running: Running::new(settings.limit, S::IS_STREAM, settings.has_timeouts()),
            tasks: Tasks {
                queue: IfOn::new(|| Queue::new(&settings, setup.permits)),
                input: CountedInput::new(setup.input, settings.limit_with_backlog()),
                results,
                hooks: setup.hooks,
                timer: setup.timer,
                progress: Progress { index: 0, attempts: 0, done: 0, failed: 0, total },
                running_attempts: 0,
                shutdown: IfOn::new(|| ShutdownState::new(&settings)),
                settings,
                budget: PollBudget::new(),
                to_error: setup.to_error,
            },
        }
    }

    /// Polls jobs and starts tasks until nothing is left to do, the budget is spent, or the results
    /// are `enough`. Unless `jobs_first`, woken jobs are polled only if starting tasks isn't enough.
    #[inline]
    pub(crate) fn poll(&mut self, waker: &Waker, jobs_first: bool, enough: impl Fn(&S) -> bool) {
        let _nesting = self.begin_poll(waker);
        if jobs_first {
            self.poll_jobs(waker);
        }
        loop {
            self.start_tasks(waker);
            let tasks = &self.tasks;
            if enough(&tasks.results) || tasks.is_finished() || tasks.budget.must_yield() {
                break;
            }
            self.running.put_back();
            if !self.poll_jobs(waker) {
                break;
            }
        }
        self.tasks.budget.end_poll();
    }

    /// What comes before the set is polled: the signals, and what the last poll had to put off.
    fn begin_poll(&mut self, waker: &Waker) -> Nesting {
        let nesting = self.tasks.budget.begin_poll();
        self.tasks.input.begin_poll();
        self.running.begin_poll();
        self.obey_shutdown(waker);
        self.handle_events(waker);
        nesting
    }

    /// Has the set poll the woken jobs of one group. Says whether there were any.
    fn poll_jobs(&mut self, waker: &Waker) -> bool {
        let mut any = false;
        while !self.tasks.is_aborted() && self.tasks.budget.may_poll_jobs() {
            let Some(polls) = self.running.poll_next(waker) else { break };
            self.tasks.budget.count_polls(polls);
            self.handle_events(waker);
            any = true;
            // In a paced batch any outcome may change who starts next, so all groups come first.
            if !P::Paced::ON {
                break;
            }
        }
        any
    }

    fn handle_events(&mut self, waker: &Waker) {
        let tasks = &mut self.tasks;
        self.running.for_each_event(waker, |slot, event| match event {
            _ if tasks.results.is_decided() => Handled::NotYet,
            Event::Finished(outcome) => {
                tasks.run(slot, outcome.take().map_or(Poll::Pending, Poll::Ready));
                // The error that ends the batch may be among the outcomes still to come.
                if !P::Output::ENDS_AT_AN_ERROR {
                    tasks.refill(slot);
                }
                Handled::Yes
            }
            Event::TimerWoke(wake) => tasks.timer_woke(slot, wake),
        });
    }

    /// Starts tasks for as long as any may start.
    fn start_tasks(&mut self, waker: &Waker) {
        let mut work = None;
        while let Some(admitted) = self.tasks.admit(&mut work, waker) {
            let tasks = &mut self.tasks;
            self.running.push(waker, |slot| {
                tasks.start(slot, admitted, &mut work);
                tasks.refill(slot);
            });
            if tasks.queue.get().is_some_and(|queue| queue.admission.is_refill_overdue()) {
                self.start_sleeps(waker);
            }
        }
        self.obey_shutdown(waker);
        self.start_sleeps(waker);
    }

    /// Admission has no timer, so its sleeps run as jobs.
    fn start_sleeps(&mut self, waker: &Waker) {
        let Tasks { queue, hooks, timer, budget, .. } = &mut self.tasks;
        let Some(Queue { admission, .. }) = queue.get() else { return };
        for (length, end) in admission.sleeps_to_start(&mut |key| hooks.forget_key(key)) {
            budget.spend();
            self.running.push(waker, |slot| {
                slot.job.sleep.start(length, timer);
                slot.wait_in(Stage::Sleep(end));
            });
        }
    }

    /// For a stream: whether the consumer is off with a result, and so polls nothing.
    pub(crate) fn set_consumer_away(&mut self) {
        self.running.set_consumer_away();
    }

    /// Whether the driver must return `Pending` before it does anything more.
    pub(crate) fn must_yield(&self) -> bool {
        self.tasks.budget.must_yield()
    }

    /// Whether an attempt is past its deadline, and the next poll is to decide its outcome.
    pub(crate) fn has_late_attempt(&self) -> bool {
        self.tasks.budget.wants_a_fresh_poll()
    }

    /// For a consumer that is about to poll a future of its own, which counts against the budget.
    pub(crate) fn decide_late_attempts(&mut self, waker: &Waker) {
        if !self.tasks.is_finished() {
            self.begin_poll(waker);
        }
        self.tasks.budget.spend();
    }

    /// To be called before returning `Pending`. If work was put off, it asks for another poll.
    pub(crate) fn suspend(&mut self, waker: &Waker) {
        if self.tasks.budget.renew() {
            waker.wake_by_ref();
        }
    }
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> Tasks<P, S> {
    /// Gives a job that has become vacant the next task. A paced batch doesn't, since an outcome that
    /// it has yet to see could change who is next.
    #[inline]
    fn refill(&mut self, slot: &mut Slot<'_, P>) {
        while !P::Paced::ON && slot.job.is_vacant() {
            let mut work = None;
            let Some(admitted) = self.admit(&mut work, slot.batch_waker) else { return };
            self.start(slot, admitted, &mut work);
        }
    }

    /// Says who starts next, if anyone may. A task that skips the queue is left in `work`.
    #[cfg_attr(not(any(debug_assertions, target_os = "none")), inline(always))]
    fn admit(&mut self, work: &mut Option<P::Task>, waker: &Waker) -> Option<Admitted<P::Permit>> {
        loop {
            self.time_out_queued(waker);
            let can_take = self.can_take();
            let free = self.settings.limit.saturating_sub(self.results.slots_held());
            if self.queue.get().is_none() && !can_take
                || !self.budget.may_start()
                || self.results.is_decided()
                || self.poll_shutdown(waker) != Shutdown::No
            {
                return None;
            }
            let Some(queue) = self.queue.get() else {
                let Some(index) = self.take(work, waker) else { continue };
                return Some(Admitted::New(index));
            };
            let ticket = match queue.admission.next(free, can_take) {
                Next::Start(ticket) => ticket,
                Next::Take => {
                    let Some(index) = self.take(work, waker) else { continue };
                    let ticket = self.enqueue_new(index, work);
                    // Under `adaptive` alone, a task is taken only when it can start.
                    if P::Paced::ON {
                        continue;
                    }
                    ticket
                }
                Next::Nobody => {
                    queue.permits.release();
                    return None;
                }
            };
            // Each poll asks anew, so the permit goes to the task that is first by then.
            return match self.queue.get()?.permits.poll_permit(&mut Context::from_waker(waker)) {
                Poll::Ready(permit) => Some(Admitted::Queued(ticket, permit)),
                Poll::Pending => None,
            };
        }
    }

    /// Puts the input's next task in `work`, and gives its index. An error of the input settles.
    fn take(&mut self, work: &mut Option<P::Task>, waker: &Waker) -> Option<usize> {
        let index = self.input.take(work, waker)?;
        let Some(error) = P::Task::take_error(work) else { return Some(index) };
        self.budget.spend();
        self.deliver(index, 0, None, P::Output::to_result(error), false);
        None
    }

    fn can_take(&self) -> bool {
        self.input.can_take() && self.results.has_room(self.input.taken)
    }

    /// Whether the last task has been taken.
    fn is_closed(&self) -> bool {
        self.input.has_ended() || self.is_shut_down()
    }

    /// Whether the running attempts are about to be dropped, and must not be polled again.
    fn is_aborted(&self) -> bool {
        self.shutdown() == Shutdown::Cancel || self.results.is_decided()
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.results.is_decided() || (self.is_closed() && self.input.unsettled == 0)
    }

    /// How many tasks are still to be taken.
    pub(crate) fn size_hint(&self) -> (usize, Option<usize>) {
        if self.is_closed() { (0, Some(0)) } else { self.input.source.size_hint() }
    }

    fn error_for(&self, why: Interrupted) -> P::Error {
        self.to_error.expect("an option that interrupts supplies the conversion")(why)
    }
}
