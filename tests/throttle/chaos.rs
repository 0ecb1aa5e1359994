//! Random callers that leave, stall and panic, while the settings change. No rule may break, and no
//! caller that is still polled may be left waiting.

use crate::lab::*;
use fastrand::Rng;
use futures::FutureExt;
use futures::stream::{FuturesUnordered, StreamExt};
use futures_settle::{Rate, single};
use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, resume_unwind};
use tokio::join;
use tokio::time::{sleep, timeout};

const CALLERS: usize = 40;
const STALLERS: usize = 3;
const LEAST_LIMIT: usize = STALLERS + 1;

struct World {
    lab: Lab,
    rng: RefCell<Rng>,
    limit: Cell<usize>,
    held_until: Cell<u64>,
    running: Cell<usize>,
}

impl World {
    fn below(&self, end: u64) -> u64 {
        self.rng.borrow_mut().u64(..end)
    }

    async fn attempt(&self, task: usize) -> Outcome {
        self.running.set(self.running.get() + 1);
        let _runs = Runs(&self.running);
        assert!(self.running.get() <= self.limit.get() && self.lab.now() >= self.held_until.get());
        self.lab.attempt(task, self.below(100), Ok(())).await?;
        match self.below(12) {
            0 => resume_unwind(Box::new(())),
            1 => Err(Error::NotFound),
            2 => Err(Error::Busy(Some(self.below(500)))),
            3..6 => Err(Error::Busy(None)),
            _ => Ok(()),
        }
    }

    async fn call(&self, task: usize) {
        let handle = self.lab.api.with_priority(self.below(3) as i32);
        let call = single(|| self.attempt(task)).retries(1).retry_after(Error::delay).timer(sleep);
        let call = async {
            match self.below(3) {
                0 => call.through(&handle).await,
                _ => call.wait_out(Error::is_busy, ms(self.below(2000))).through(&handle).await,
            }
        };
        if let Err(panic) = AssertUnwindSafe(call).catch_unwind().await {
            assert!(panic.is::<()>(), "a rule was broken");
        }
    }

    async fn operate(&self) {
        for _ in 0..6 {
            sleep(ms(self.below(1000))).await;
            let length = self.below(300);
            self.lab.api.hold_for(ms(length));
            self.held_until.set(self.held_until.get().max(self.lab.now() + length));
            self.limit.set(LEAST_LIMIT + self.below(6) as usize);
            self.lab.api.set_limit(self.limit.get());
        }
    }
}

#[tokio::test(start_paused = true)]
async fn no_wake_and_no_place_is_lost() {
    for seed in 0..300 {
        let world = &World {
            lab: Lab::new(LEAST_LIMIT),
            rng: RefCell::new(Rng::with_seed(seed)),
            limit: Cell::new(LEAST_LIMIT),
            held_until: Cell::new(0),
            running: Cell::new(0),
        };
        let (lab, per_second) = (&world.lab, world.below(3) as u32 * 10);
        lab.api.set_rates((per_second > 0).then(|| Rate::per_second(per_second).burst(3)));
        let caller = async |task| {
            sleep(ms(world.below(3000))).await;
            let mut call = Box::pin(world.call(task));
            let stalls = task < STALLERS;
            let stays = if stalls || task % 3 == 0 { world.below(400) } else { u32::MAX.into() };
            let is_done = timeout(ms(stays), call.as_mut()).await.is_ok();
            assert!(is_done || stays < 400, "seed {seed}: {task} was left waiting");
            stalls.then_some(call)
        };
        let callers: FuturesUnordered<_> = (0..CALLERS).map(caller).collect();
        drop(join!(callers.collect::<Vec<_>>(), world.operate()));

        assert_eq!(lab.running_and_queued(), (0, 0), "seed {seed}");
        let starts = Vec::from_iter(lab.start_times().into_iter().map(|time| (time, 1)));
        assert!(per_second == 0 || busiest(&starts, 1000) <= per_second, "seed {seed}");
    }
}
