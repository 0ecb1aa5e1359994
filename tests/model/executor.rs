//! Runs a plan on the library, and moves the clock whenever the batch rests.

use crate::chains;
use crate::plan::Plan;
use crate::trace::{Event, Trace};
use crate::world::World;
use futures::FutureExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Wake, Waker};

pub fn run(plan: &Plan) -> Trace {
    let world = World::new(plan);
    execute(&world);
    world.into_trace()
}

/// Polls the batch only when it is woken, and with a new waker each time.
fn execute(world: &World<'_>) {
    let (treatment, clock) = (&world.plan.treatment, &world.clock);
    let mut spurious_wakes = (0..64).cycle().map(|bit| treatment.spurious_wakes >> bit & 1 == 1);
    let mut batch = chains::build(world);
    for _ in 0..treatment.drop_at_poll.unwrap_or(200_000) {
        let woken = Arc::new(Woken::default());
        let waker = Waker::from(woken.clone());
        if batch.poll_unpin(&mut Context::from_waker(&waker)).is_ready() {
            return;
        }
        while !woken.0.load(SeqCst) {
            if clock.next_time() != Some(clock.now()) && !world.consumer_is_away.get() {
                world.log(Event::Rest);
            }
            // It hangs. The referee can tell what it should have done.
            if clock.next_time().is_none() {
                world.log(Event::Hung);
                return;
            }
            if spurious_wakes.next() == Some(true) {
                clock.wake_all();
                waker.wake_by_ref();
            }
            clock.fire_next();
            while treatment.bursts && clock.next_time() == Some(clock.now()) {
                clock.fire_next();
            }
        }
    }
    assert!(treatment.drop_at_poll.is_some(), "the batch spins");
    world.log(Event::Abandoned);
}

#[derive(Default)]
struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}
