//! Runs a plan on the library, and checks the invariants on the way.

use crate::clock::{Clock, Kind};
use crate::plan::{Error, Fate, Outcome, Plan, Shape};
use crate::{Ending, Record};
use futures::future::{FutureExt, LocalBoxFuture};
use futures::{Stream, StreamExt, stream};
use futures_settle::{Backoff, IteratorExt, Progress, TaskStreamExt};
use std::cell::{Cell, RefCell};
use std::future::pending;
use std::panic::resume_unwind;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

struct World<'a> {
    plan: &'a Plan,
    clock: Clock,
    record: RefCell<Record>,
    taken: Cell<usize>,
    yielded: Cell<usize>,
    /// Each factory, or each attempt, holds a clone. Safe code can't drop one twice.
    factories: Rc<()>,
    attempts: Rc<()>,
}

pub fn run(plan: &Plan) -> Record {
    let world = World {
        plan,
        clock: Clock::default(),
        record: RefCell::default(),
        taken: Cell::new(0),
        yielded: Cell::new(0),
        factories: Rc::new(()),
        attempts: Rc::new(()),
    };
    let ending = world.execute(world.batch());
    assert_eq!(Rc::strong_count(&world.factories) + Rc::strong_count(&world.attempts), 2);
    assert_eq!(world.clock.next_time(), None, "a timer was not dropped");
    if let Some(ending) = &ending {
        world.check_results(ending);
    }
    Record { ending, ..world.record.into_inner() }
}

/// Adds the options that every shape has, and gives the chain to `$finish`.
macro_rules! with_options {
    ($world:ident, $start:expr, |$batch:ident| $finish:expr) => {{
        let (options, ms) = (&$world.plan.options, Duration::from_millis);
        let backoff = |(first, cap)| Backoff::exponential(ms(first)).max_delay(ms(cap));
        let (burst, quarters) = options.budget.unwrap_or((u32::MAX, 0));
        let $batch = $start
            .retries(options.retries)
            .backoff(options.backoff.map(backoff))
            .retry_if(Error::is_transient)
            .retry_after(move |error| error.retry_after().map(ms))
            .retry_budget(burst, f64::from(quarters) / 4.0)
            .attempt_timeout(options.timeout.map(ms))
            .catch_panics()
            .on_progress(|progress| $world.settled(progress))
            .cancel_on($world.signal(options.cancel_at))
            .timer(|delay| $world.clock.after(delay.as_millis() as u64, Kind::Library));
        if options.adaptive {
            let $batch = $batch.adaptive(|error| matches!(error, Error::Busy { .. }));
            $finish.boxed_local()
        } else {
            $finish.boxed_local()
        }
    }};
}

impl World<'_> {
    /// Gives the results, and whether the batch says that it was stopped.
    fn batch(&self) -> LocalBoxFuture<'_, (Vec<Outcome>, bool)> {
        let (plan, limit) = (self.plan, self.plan.options.limit);
        let stoppable = || {
            let batch =
                self.input().settle_bounded(limit).stop_on(self.signal(plan.options.stop_at));
            batch.stop_after_failures(plan.options.stop_after_failures.unwrap_or(usize::MAX))
        };
        match plan.shape {
            Shape::Settle => with_options!(self, stoppable(), |batch| {
                batch.map(|partial| (partial.results, partial.stopped))
            }),
            Shape::TryAll => with_options!(self, self.input().try_all_bounded(limit), |batch| {
                batch.map(|all| match all {
                    Ok(values) => (values.into_iter().map(Ok).collect(), false),
                    Err(error) => (vec![Err(error)], false),
                })
            }),
            Shape::Priority => {
                let tasks = (0..plan.tasks.len()).map(|task| self.factory(task));
                let batch =
                    tasks.settle_bounded(limit).priority_by(|task| plan.tasks[task].priority);
                with_options!(self, batch, |batch| {
                    batch.map(|partial| (partial.results, partial.stopped))
                })
            }
            Shape::Stream | Shape::OrderedStream(_) => with_options!(self, stoppable(), |batch| {
                let mut stream = match plan.shape {
                    Shape::OrderedStream(window) => batch.into_ordered_stream(window),
                    _ => batch.into_stream(),
                };
                async move {
                    let mut results = Vec::new();
                    while let Some(settled) = stream.next().await {
                        results.push(settled.result);
                        self.yielded.set(results.len());
                    }
                    (results, stream.stopped())
                }
            }),
        }
    }

    fn signal(&self, time: Option<u64>) -> impl Future<Output = ()> {
        let timer = time.map(|time| self.clock.after(time, Kind::Signal));
        timer.map_or_else(|| pending().left_future(), FutureExt::right_future)
    }

    fn input<'a>(&'a self) -> impl Stream<Item = impl FnMut() -> LocalBoxFuture<'a, Outcome>> {
        let arrivals = self.plan.arrivals().map(|time| self.clock.after(time, Kind::Arrival));
        let arrivals = stream::iter(arrivals.collect::<Vec<_>>()).then(|arrival| arrival);
        arrivals.enumerate().map(|(task, ())| self.factory(task))
    }

    fn factory<'a>(&'a self, task: usize) -> impl FnMut() -> LocalBoxFuture<'a, Outcome> {
        self.taken.set(self.taken.get() + 1);
        let (tracked, mut attempt) = (self.factories.clone(), 0);
        move || {
            let _owned = &tracked;
            attempt += 1;
            self.record.borrow_mut().starts.push((self.clock.now(), task));
            let (duration, fate) = self.plan.tasks[task].attempts[attempt as usize - 1];
            // Unlike `panic!`, this prints nothing.
            let panic_if = move |doomed| (fate == doomed).then(|| resume_unwind(Box::new(())));
            panic_if(Fate::FactoryPanics);
            let (tracked, timer) =
                (self.attempts.clone(), self.clock.after(duration, Kind::Attempt));
            async move {
                timer.await;
                panic_if(Fate::FuturePanics);
                drop(tracked);
                self.plan.outcome(task, attempt)
            }
            .boxed_local()
        }
    }

    /// It sees every task that was unsettled a moment ago, and its panics aren't caught.
    fn settled(&self, progress: Progress) {
        self.check_bounds();
        let mut record = self.record.borrow_mut();
        let starts = record.starts.iter().filter(|start| start.1 == progress.index).count();
        assert_eq!(progress.attempts as usize, starts);
        assert!(progress.attempts <= 1 + self.plan.options.retries);
        assert!(record.settled.iter().all(|settled| settled.1 != progress.index));
        record.settled.push((self.clock.now(), progress.index, progress.attempts));
        assert_eq!(progress.done, record.settled.len());
    }

    fn unsettled(&self) -> usize {
        self.taken.get() - self.record.borrow().settled.len()
    }

    fn check_bounds(&self) {
        assert!(Rc::strong_count(&self.attempts) - 1 <= self.plan.limit());
        assert!(self.unsettled() <= self.plan.limit() || self.plan.shape == Shape::Priority);
        assert!(self.taken.get() - self.yielded.get() <= self.plan.window());
    }

    fn check_no_slot_is_idle(&self) {
        let (plan, taken) = (self.plan, self.taken.get());
        let options = &plan.options;
        let may_stop = options.stop_at.is_some() || options.stop_after_failures.is_some();
        let has_arrived = plan.arrivals().nth(taken).is_some_and(|time| time < self.clock.now());
        let has_room = taken - self.yielded.get() < plan.window();
        if has_arrived && has_room && !may_stop && !options.adaptive {
            assert_eq!(self.unsettled(), plan.limit());
        }
    }

    fn check_results(&self, ending: &Ending) {
        if self.plan.shape == Shape::TryAll && matches!(ending.results[..], [Err(_)]) {
            return;
        }
        let mut settled = self.record.borrow().settled.clone();
        assert_eq!((settled.len(), ending.results.len()), (self.taken.get(), self.taken.get()));
        assert!(ending.stopped || self.taken.get() == self.plan.tasks.len());
        if self.plan.shape != Shape::Stream {
            settled.sort_by_key(|&(_, task, _)| task);
        }
        for (&(_, task, attempts), result) in settled.iter().zip(&ending.results) {
            match result {
                Err(Error::Cancelled) => assert!(self.plan.options.cancel_at.is_some()),
                Err(Error::TimedOut) => assert!(self.plan.options.timeout.is_some()),
                _ => assert_eq!(*result, self.plan.outcome(task, attempts)),
            }
        }
    }

    /// Polls `batch` only when it is woken, and with a new waker each time.
    fn execute(&self, mut batch: LocalBoxFuture<'_, (Vec<Outcome>, bool)>) -> Option<Ending> {
        let treatment = &self.plan.treatment;
        let mut spurious_wakes =
            (0..64).cycle().map(|bit| treatment.spurious_wakes >> bit & 1 == 1);
        for _ in 0..treatment.drop_at_poll.unwrap_or(100_000) {
            let woken = Arc::new(Woken::default());
            let waker = Waker::from(woken.clone());
            let polled = batch.poll_unpin(&mut Context::from_waker(&waker));
            if let Poll::Ready((results, stopped)) = polled {
                return Some(Ending { time: self.clock.now(), results, stopped });
            }
            self.check_bounds();
            while !woken.0.load(SeqCst) {
                self.check_no_slot_is_idle();
                if spurious_wakes.next() == Some(true) {
                    self.clock.wake_all();
                    waker.wake_by_ref();
                }
                self.clock.fire_next();
                while treatment.bursts && self.clock.next_time() == Some(self.clock.now()) {
                    self.clock.fire_next();
                }
            }
        }
        assert!(treatment.drop_at_poll.is_some(), "the batch spins");
        None
    }
}

#[derive(Default)]
struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}
