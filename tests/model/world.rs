//! All that a batch calls: its input, its tasks, its timer, its signals and its limiters. They act
//! as the plan says, and write the trace.

use crate::clock::{Clock, Kind, Timer};
use crate::commons::Commons;
use crate::plan::{Chain, Error, Fate, MILLISECOND, Outcome, Plan, Sleeps};
use crate::trace::{Event, Permit};
use crate::wakes::Wakes;
use futures::Stream;
use futures::future::{FutureExt, LocalBoxFuture};
use futures::task::AtomicWaker;
use futures_settle::Throttle;
use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::future::{pending, poll_fn};
use std::panic::resume_unwind;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

pub struct World<'a> {
    pub plan: &'a Plan,
    pub clock: &'a Clock,
    pub consumer: Cell<Consumer>,
    /// Of any one task.
    pub most_attempts: Cell<u32>,
    commons: &'a Commons,
    caller: usize,
    /// The tasks whose throttle has been worked out.
    routed: RefCell<BTreeSet<usize>>,
    attempts: RefCell<Vec<u32>>,
    /// Of each task's latest attempt.
    wakes: RefCell<Vec<Arc<Wakes>>>,
    lateness: RefCell<fastrand::Rng>,
    /// For each limiter, the permits that are out, and who waits for one.
    limiters: [(Cell<usize>, AtomicWaker); 2],
    /// Each item holds a clone. Safe code can't drop one twice.
    items: Rc<()>,
}

#[derive(Clone, Copy)]
pub enum Consumer {
    Awaits,
    Alongside,
    Away,
}

pub struct PlannedPanic;

#[derive(Clone)]
pub struct Item {
    pub task: usize,
    _alive: Rc<()>,
}

impl<'a> World<'a> {
    pub fn new(plan: &'a Plan, caller: usize, commons: &'a Commons) -> Self {
        Self {
            plan,
            clock: &commons.clock,
            consumer: Cell::new(Consumer::Awaits),
            most_attempts: Cell::new(0),
            commons,
            caller,
            routed: RefCell::default(),
            attempts: RefCell::new(vec![0; plan.tasks.len()]),
            wakes: RefCell::new(vec![Arc::default(); plan.tasks.len()]),
            lateness: RefCell::new(fastrand::Rng::with_seed(0)),
            limiters: Default::default(),
            items: Rc::new(()),
        }
    }

    pub fn check_all_is_dropped(self) {
        assert_eq!(Rc::strong_count(&self.items), 1, "a task was not dropped");
        assert!(self.limiters.iter().all(|(out, _)| out.get() == 0), "a permit was not dropped");
    }

    pub fn log(&self, event: Event) {
        self.commons.log(self.caller, event);
    }

    pub fn catches_panics(&self) -> bool {
        self.plan.chain != Chain::Through
    }

    pub fn item(&self, task: usize) -> Item {
        Item { task, _alive: self.items.clone() }
    }

    pub fn read(&self, item: Item) -> Result<Item, Error> {
        let task = item.task;
        if self.plan.tasks[task].is_unreadable { Err(Error::Unreadable { task }) } else { Ok(item) }
    }

    pub fn throttle(&self) -> &Throttle {
        &self.commons.throttles[0]
    }

    pub fn throttle_of(&self, task: usize) -> Throttle {
        assert!(self.routed.borrow_mut().insert(task), "a throttle was worked out twice");
        let throttle = &self.commons.throttles[self.plan.server(task)];
        throttle.with_priority(self.plan.tasks[task].priority.into())
    }

    pub fn iterator(&'a self) -> Items<'a> {
        Items { world: self, next: 0 }
    }

    pub fn stream(&'a self) -> Arrivals<'a> {
        let timers = self.plan.arrivals().map(|time| self.clock.after(time, Kind::Arrival));
        Arrivals { items: self.iterator(), timers: timers.collect() }
    }

    pub fn attempt(&'a self, item: Item) -> LocalBoxFuture<'a, Outcome> {
        let task = item.task;
        self.attempts.borrow_mut()[task] += 1;
        let attempt = self.attempts.borrow()[task];
        self.most_attempts.set(self.most_attempts.get().max(attempt));
        let (duration, fate) = self.plan.attempt(task, attempt);
        self.log(Event::Started(task));
        let unfinished = Farewell { world: self, event: Some(Event::Interrupted(task)) };
        let panic = || -> ! {
            if !self.catches_panics() {
                self.log(Event::Abandoned);
            }
            // Unlike `panic!`, this prints nothing.
            resume_unwind(Box::new(PlannedPanic))
        };
        if fate == Fate::FactoryPanics {
            unfinished.replace_with(Event::Ended(task));
            panic()
        }
        let timer = self.clock.after(duration, Kind::Attempt);
        let first_step = if self.plan.treatment.has_two_steps { duration / 2 } else { 0 };
        let first_step = self.clock.after(first_step, Kind::Attempt);
        let attempt = Box::pin(async move {
            let _owned = item;
            first_step.await;
            timer.await;
            unfinished.replace_with(Event::Ended(task));
            if fate == Fate::FuturePanics {
                panic()
            }
            // That chain has no callback to say so.
            if self.plan.chain == Chain::Plain {
                self.log(Event::Settled { task, attempts: attempt });
            }
            self.plan.outcome(task, attempt)
        });
        self.note_wakes(task, attempt)
    }

    fn note_wakes(
        &'a self,
        task: usize,
        mut attempt: LocalBoxFuture<'a, Outcome>,
    ) -> LocalBoxFuture<'a, Outcome> {
        let wakes = Arc::<Wakes>::default();
        self.wakes.borrow_mut()[task] = wakes.clone();
        Box::pin(poll_fn(move |cx| {
            if wakes.is_woken() {
                self.log(Event::Polled(task));
            }
            attempt.poll_unpin(&mut Context::from_waker(&wakes.begin_poll(cx.waker())))
        }))
    }

    /// The tasks whose latest attempt was woken after its last poll.
    pub fn woken(&self) -> Vec<usize> {
        let wakes = self.wakes.borrow();
        (0..wakes.len()).filter(|&task| wakes[task].is_woken()).collect()
    }

    pub fn sleep(&'a self, duration: Duration) -> LocalBoxFuture<'a, ()> {
        assert!(!duration.is_zero(), "the timer was called with zero");
        let after = move |late| self.clock.after(duration.as_nanos() as u64 + late, Kind::Library);
        match self.plan.treatment.sleeps {
            Sleeps::Exact => after(0).boxed_local(),
            Sleeps::Late => {
                after(self.lateness.borrow_mut().u64(..8) * 5 * MILLISECOND).boxed_local()
            }
            Sleeps::Lazy => async move { after(0).await }.boxed_local(),
        }
    }

    pub fn signal(&'a self, time: Option<u64>, seen: Event) -> LocalBoxFuture<'a, ()> {
        let Some(time) = time else { return pending().boxed_local() };
        self.clock.after(time, Kind::Signal).map(|()| self.log(seen)).boxed_local()
    }

    pub fn permit(&'a self, index: usize) -> LocalBoxFuture<'a, HeldPermit<'a>> {
        let (limiter, (out, waiter)) = (self.plan.pacing.limiters[index], &self.limiters[index]);
        self.log(Event::Permit(index, Permit::Asked));
        let asking = Farewell { world: self, event: Some(Event::Permit(index, Permit::Withdrawn)) };
        let latency = self.clock.after(limiter.latency, Kind::Arrival);
        Box::pin(async move {
            latency.await;
            poll_fn(|cx| {
                if out.get() < limiter.permits {
                    return Poll::Ready(());
                }
                waiter.register(cx.waker());
                Poll::Pending
            })
            .await;
            out.set(out.get() + 1);
            asking.replace_with(Event::Permit(index, Permit::Granted));
            HeldPermit { world: self, index }
        })
    }
}

/// Logs an event when it is dropped.
struct Farewell<'a> {
    world: &'a World<'a>,
    event: Option<Event>,
}

impl Farewell<'_> {
    fn replace_with(mut self, event: Event) {
        self.event = Some(event);
    }
}

impl Drop for Farewell<'_> {
    fn drop(&mut self) {
        self.world.log(self.event.take().unwrap());
    }
}

pub struct HeldPermit<'a> {
    world: &'a World<'a>,
    index: usize,
}

impl Drop for HeldPermit<'_> {
    fn drop(&mut self) {
        let (out, waiter) = &self.world.limiters[self.index];
        out.set(out.get() - 1);
        self.world.log(Event::Permit(self.index, Permit::Released));
        waiter.wake();
    }
}

pub struct Items<'a> {
    world: &'a World<'a>,
    next: usize,
}

impl Iterator for Items<'_> {
    type Item = Item;

    fn next(&mut self) -> Option<Item> {
        let (world, task) = (self.world, self.next);
        if task == world.plan.tasks.len() {
            world.log(Event::InputEnded);
            return None;
        }
        self.next += 1;
        world.log(Event::Taken(task));
        Some(world.item(task))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.world.plan.tasks.len() - self.next;
        if self.world.plan.treatment.is_sized { (left, Some(left)) } else { (0, None) }
    }
}

pub struct Arrivals<'a> {
    items: Items<'a>,
    timers: Vec<Timer>,
}

impl Stream for Arrivals<'_> {
    type Item = Item;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Item>> {
        let next = self.items.next;
        if let Some(timer) = self.timers.get_mut(next) {
            ready!(timer.poll_unpin(cx));
        }
        Poll::Ready(self.items.next())
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.items.size_hint()
    }
}
