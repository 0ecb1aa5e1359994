//! Runs a case on the library, and moves the clock whenever all its callers rest.

use crate::chains;
use crate::commons::Commons;
use crate::plan::Case;
use crate::trace::{Event, Trace};
use crate::world::{Consumer, PlannedPanic, World};
use futures::future::{FutureExt, LocalBoxFuture};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Wake, Waker};

const MOST_POLLS: usize = 200_000;
const MOST_ATTEMPTS: u32 = 1000;

pub fn run(case: &Case) -> Trace {
    // A limiter draws its jitter from this, and a case must repeat if it is to be shrunk.
    fastrand::seed(case.callers[0].treatment.spurious_wakes);
    let commons = Commons::new(case);
    let world = |(caller, plan)| World::new(plan, caller, &commons);
    let worlds: Vec<_> = case.callers.iter().enumerate().map(world).collect();
    execute(case, &commons, worlds.iter().map(Caller::new).collect());
    worlds.into_iter().for_each(World::check_all_is_dropped);
    commons.into_trace()
}

fn execute(case: &Case, commons: &Commons, mut callers: Vec<Caller<'_>>) {
    let (treatment, clock) = (&case.callers[0].treatment, &commons.clock);
    let mut spurious_wakes = (0..64).cycle().map(|bit| treatment.spurious_wakes >> bit & 1 == 1);
    loop {
        callers.retain_mut(|caller| !caller.is_woken() || caller.poll());
        if callers.is_empty() {
            return;
        }
        if !callers.iter().any(Caller::is_woken) && clock.next_time() != Some(clock.now()) {
            callers.iter().for_each(Caller::log_rest);
            if !case.hosts.is_empty() {
                commons.log(0, Event::AllRest(case.is_watched.then(|| commons.statuses())));
            }
        }
        if callers.iter().any(Caller::is_woken) {
            continue;
        }
        // It hangs. The referee can tell what it should have done.
        if clock.next_time().is_none() {
            return callers[0].world.log(Event::Hung);
        }
        if spurious_wakes.next() == Some(true) {
            clock.wake_all();
            callers[0].woken.wake_by_ref();
        }
        clock.fire_next();
        // Or one caller's signal could start a task of another, whose own is about to fire.
        while callers.len() > 1 && clock.has_a_signal_due() {
            clock.fire_next();
        }
        while treatment.bursts && clock.next_time() == Some(clock.now()) {
            clock.fire_next();
        }
    }
}

/// A batch and its user. It is polled only when it is woken, and with a new waker each time.
struct Caller<'a> {
    world: &'a World<'a>,
    batch: LocalBoxFuture<'a, ()>,
    woken: Arc<Woken>,
    polls: usize,
}

impl<'a> Caller<'a> {
    fn new(world: &'a World<'a>) -> Self {
        Self { world, batch: chains::build(world), woken: Arc::new(Woken(true.into())), polls: 0 }
    }

    fn is_woken(&self) -> bool {
        self.woken.0.load(SeqCst)
    }

    /// Gives whether it goes on.
    fn poll(&mut self) -> bool {
        if self.world.plan.treatment.drop_at_poll == Some(self.polls) {
            self.world.log(Event::Abandoned);
            return false;
        }
        self.polls += 1;
        assert!(self.polls <= MOST_POLLS, "the batch spins");
        assert!(self.world.most_attempts.get() <= MOST_ATTEMPTS, "a task is resent without end");
        self.woken = Arc::default();
        let waker = Waker::from(self.woken.clone());
        let poll = || self.batch.poll_unpin(&mut Context::from_waker(&waker));
        match catch_unwind(AssertUnwindSafe(poll)) {
            Ok(polled) => polled.is_pending(),
            Err(panic) if panic.is::<PlannedPanic>() && !self.world.catches_panics() => false,
            Err(panic) => resume_unwind(panic),
        }
    }

    fn log_rest(&self) {
        match self.world.consumer.get() {
            Consumer::Awaits => self.world.log(Event::Rest { wants_result: true }),
            Consumer::Alongside => self.world.log(Event::Rest { wants_result: false }),
            Consumer::Away => {}
        }
    }
}

#[derive(Default)]
struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}
