//! Seeded schedules of live traffic. Handlers with deadlines, priorities and costs share a throttle
//! with a patient import, while the server has troubles and an operator changes the settings.
//!
//! `SCHEDULES=0..5000 cargo test --release --test throttle schedules` runs other seeds.

use crate::lab::{Runs, ms, seeded_throttle};
use crate::support::live::*;
use fastrand::Rng;
use futures::future::join_all;
use futures_settle::{Rate, Throttle};
use std::cell::{Cell, RefCell};
use std::ops::Range;
use tokio::join;
use tokio::time::{sleep, timeout};

const LAST_LIMIT: usize = 16;
const MOST_COST: u32 = 8;
const IMPORT_PATIENCE: u64 = 600_000;
/// The time from the end of all troubles and calls until an idle throttle holds nothing back. It is
/// long because the pace rises slowly after a call as patient as the import.
const IDLE_RECOVERY: u64 = 660_000;
/// The time from the end of all troubles until no handler fails or is slow.
const LIVE_RECOVERY: u64 = 180_000;

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("SCHEDULES") else { return 0..16 };
    let (start, end) = range.split_once("..").expect("a range, such as 0..100");
    start.parse().unwrap()..end.parse().unwrap()
}

#[derive(Debug)]
struct Schedule {
    seed: u64,
    troubles: Vec<(Range<u64>, Trouble)>,
    end: u64,
    handlers_a_second: f64,
    /// The share of handlers whose every request is refused.
    bad_share: f64,
    /// The server's delay, which comes with every refusal.
    delay: Option<u64>,
    import_width: usize,
}

impl Schedule {
    fn draw(seed: u64, only_limits: bool) -> Self {
        let (mut rng, mut end) = (Rng::with_seed(seed), 0);
        let draw_trouble = |_| {
            let start = end + rng.u64(..10_000);
            end = start + rng.u64(1000..60_000);
            let trouble = match rng.u8(..if only_limits { 3 } else { 6 }) {
                0 => Trouble::PerSecond(rng.u32(1..30)),
                1 => Trouble::AtOnce(rng.usize(1..6)),
                2 => Trouble::Quota(rng.usize(10..200), rng.u64(2000..20_000)),
                3 => Trouble::Down,
                4 => Trouble::Noise(rng.f64()),
                _ => Trouble::Workers(rng.usize(1..6)),
            };
            (start..end, trouble)
        };
        Self {
            seed,
            troubles: (0..1 + seed % 3).map(draw_trouble).collect(),
            end,
            handlers_a_second: rng.choice([0.2, 2.0, 10.0, 30.0]).unwrap(),
            bad_share: rng.choice([0.0, 0.0, 0.01, 0.1]).unwrap(),
            delay: rng.choice([None, None, None, Some(1000)]).unwrap(),
            import_width: rng.choice([1, 2, 8, 32]).unwrap(),
        }
    }
}

/// A rate that the operator has set, and what was spent under it.
#[derive(Default)]
struct Ceiling {
    per_second: Option<u32>,
    spent: Vec<(u64, u32)>,
}

impl Ceiling {
    fn set(&mut self, per_second: Option<u32>, burst: u32) -> Option<Rate> {
        *self = Self { per_second, spent: Vec::new() };
        per_second.map(|n| Rate::per_second(n).burst(burst))
    }

    fn allows(&mut self, now: u64, cost: u32) -> bool {
        self.spent.retain(|(time, _)| now - time < 1000);
        self.spent.push((now, cost));
        self.per_second.is_none_or(|n| self.spent.iter().map(|(_, cost)| cost).sum::<u32>() <= n)
    }
}

struct World {
    schedule: Schedule,
    server: LiveServer,
    api: Throttle,
    rng: RefCell<Rng>,
    limit: Cell<usize>,
    running: Cell<usize>,
    held_until: Cell<u64>,
    rate: RefCell<Ceiling>,
    cost_rate: RefCell<Ceiling>,
}

impl World {
    fn new(schedule: Schedule) -> Self {
        Self {
            server: LiveServer::new(schedule.troubles.clone(), schedule.seed),
            api: seeded_throttle(LAST_LIMIT, schedule.seed),
            rng: RefCell::new(Rng::with_seed(schedule.seed).fork()),
            limit: Cell::new(LAST_LIMIT),
            running: Cell::new(0),
            held_until: Cell::new(0),
            rate: RefCell::default(),
            cost_rate: RefCell::default(),
            schedule,
        }
    }

    fn draw<T>(&self, draw: impl FnOnce(&mut Rng) -> T) -> T {
        draw(&mut self.rng.borrow_mut())
    }

    /// Checks every limit as it starts.
    async fn attempt(&self, cost: u32, is_bad: bool) -> bool {
        let (now, schedule) = (self.server.now(), &self.schedule);
        self.running.set(self.running.get() + 1);
        let _runs = Runs(&self.running);
        assert!(self.running.get() <= self.limit.get(), "over the limit: {schedule:?}");
        assert!(now >= self.held_until.get(), "during a hold: {schedule:?}");
        assert!(self.rate.borrow_mut().allows(now, 1), "over the rate: {schedule:?}");
        assert!(self.cost_rate.borrow_mut().allows(now, cost), "over the cost: {schedule:?}");
        if is_bad {
            sleep(ms(5)).await;
            return false;
        }
        self.server.request(0).await.is_ok()
    }

    async fn call(&self, handle: &Throttle, patience: u64, is_bad: bool) -> bool {
        let cost = self.draw(|rng| rng.u32(..=MOST_COST));
        let mut next = handle.with_cost(cost).acquire(ms(patience)).await;
        while let Ok(mut permit) = next {
            if self.attempt(cost, is_bad).await {
                permit.answered();
                return true;
            }
            next = permit.refused(self.schedule.delay.map(ms)).await;
        }
        false
    }

    async fn handler(&self) -> bool {
        let mut handle = self.api.with_priority(self.draw(|rng| rng.i32(-1..=2)));
        if self.draw(|rng| rng.u8(..4)) == 0 {
            handle = handle.with_max_wait(ms(self.draw(|rng| rng.u64(..1000))));
        }
        let (patience, deadline) = self.draw(|rng| (rng.u64(500..3000), rng.u64(1000..4000)));
        let is_bad = self.draw(Rng::f64) < self.schedule.bad_share;
        timeout(ms(deadline), self.call(&handle, patience, is_bad)).await == Ok(true)
    }

    /// Gives how many of its tasks were lost.
    async fn import(&self) -> usize {
        let worker = async |_| {
            let mut lost = 0;
            while self.server.now() < self.schedule.end {
                lost += usize::from(!self.call(&self.api, IMPORT_PATIENCE, false).await);
                sleep(ms(self.draw(|rng| rng.u64(..1000)))).await;
            }
            lost
        };
        join_all((0..self.schedule.import_width).map(worker)).await.into_iter().sum()
    }

    fn set_limit(&self, limit: usize) {
        self.limit.set(limit);
        self.api.set_limit(limit);
    }

    fn set_rates(&self, rate: Option<u32>, cost_rate: Option<u32>) {
        let burst = self.draw(|rng| rng.u32(..20));
        if rate != self.rate.borrow().per_second {
            self.api.set_rates(self.rate.borrow_mut().set(rate, burst));
        }
        self.api.set_cost_rates(self.cost_rate.borrow_mut().set(cost_rate, burst * MOST_COST));
    }

    async fn operate(&self) {
        let (api, mut rng) = (&self.api, self.draw(Rng::fork));
        for time in random_times(0.1, 0..self.schedule.end, rng.u64(..)) {
            self.server.until(time).await;
            match rng.u8(..6) {
                0 => self.set_limit(rng.usize(1..64)),
                1 => {
                    let rate = rng.bool().then(|| rng.u32(2..100));
                    self.set_rates(rate, rng.bool().then(|| rng.u32(MOST_COST..400)));
                }
                2 => {
                    let length = rng.u64(..5000);
                    api.hold_for(ms(length));
                    self.held_until.set(self.held_until.get().max(time + length));
                }
                3 => {
                    self.held_until.set(0);
                    api.resume();
                }
                4 => api.set_target_latency(rng.bool().then(|| ms(rng.u64(50..500)))),
                _ => api.charge(rng.u32(..50)),
            }
        }
        self.server.until(self.schedule.end).await;
        self.set_limit(LAST_LIMIT);
        self.set_rates(None, None);
        api.set_target_latency(None);
    }

    /// Gives how many of the import's tasks were lost.
    async fn run(&self) -> usize {
        let Schedule { seed, end, handlers_a_second, .. } = self.schedule;
        let times = random_times(handlers_a_second, 0..end, seed);
        let handlers = self.server.receive(&times, async |_| self.handler().await);
        let all = async { join!(self.import(), handlers, self.operate()).0 };
        let lost = timeout(ms(end + 2 * IMPORT_PATIENCE), all).await;
        lost.unwrap_or_else(|_| panic!("a caller hangs: {:?}", self.schedule))
    }

    /// The time that ten rounds at the limit take, over the time that the server needs for them.
    async fn slowdown(&self) -> f64 {
        let (began, status) = (self.server.now(), self.api.status());
        assert_eq!((status.running, status.queued), (0, 0), "{:?}", self.schedule);
        let calls = join_all((0..10 * LAST_LIMIT).map(|_| self.call(&self.api, 60_000, false)));
        assert!(calls.await.into_iter().all(|succeeded| succeeded), "{:?}", self.schedule);
        (self.server.now() - began) as f64 / (10 * ANSWER_TAKES) as f64
    }
}

#[tokio::test(start_paused = true)]
async fn no_patient_task_is_lost_to_a_server_that_only_limits() {
    let mut losses = Vec::new();
    for seed in seeds() {
        let world = World::new(Schedule::draw(seed, true));
        let lost = world.run().await;
        losses.extend((lost > 0).then(|| format!("{lost} lost: {:?}", world.schedule)));
    }
    assert!(losses.is_empty(), "{}", losses.join("\n"));
}

#[tokio::test(start_paused = true)]
async fn an_idle_throttle_is_back_at_capacity_in_time_whatever_came_before() {
    let mut slow = Vec::new();
    for seed in seeds() {
        let world = World::new(Schedule::draw(seed, false));
        world.run().await;
        sleep(ms(IDLE_RECOVERY)).await;
        let slowdown = world.slowdown().await;
        slow.extend((slowdown > 1.2).then(|| format!("{slowdown}x: {:?}", world.schedule)));
    }
    assert!(slow.is_empty(), "{}", slow.join("\n"));
}

#[tokio::test(start_paused = true)]
async fn handlers_are_well_again_in_time_whatever_came_before() {
    let mut slow = Vec::new();
    for seed in seeds() {
        let world = World::new(Schedule::draw(seed, false));
        let (end, api) = (world.schedule.end, &world.api);
        let times = random_times(10.0, end..end + LIVE_RECOVERY + 30_000, seed);
        let call = async |_| timeout(ms(3000), world.call(api, 2000, false)).await == Ok(true);
        let calls = join!(world.run(), world.server.receive(&times, call)).1;
        let took = calls.last_hurt().saturating_sub(end);
        slow.extend((took > LIVE_RECOVERY).then(|| format!("{took} ms: {:?}", world.schedule)));
    }
    assert!(slow.is_empty(), "{}", slow.join("\n"));
}
