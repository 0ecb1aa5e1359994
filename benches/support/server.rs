//! A server that can be overloaded, on tokio's paused clock. The tests use it too.
#![allow(dead_code, reason = "each program that includes this uses a part of it")]

#[path = "gate.rs"]
mod gate;

use gate::{Gate, Schedule, value_at};
pub use gate::{Penalty, RateLimit};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::time::Duration;
use tokio::time::{Instant, sleep};

#[derive(Debug, PartialEq)]
pub struct Overloaded;

#[derive(Debug, PartialEq)]
pub struct Refusal {
    pub retry_after: Option<Duration>,
}

/// Times are in milliseconds, and drawn evenly from their ranges.
#[derive(Clone, Debug)]
pub struct Profile {
    /// How many requests it takes at once. 0 is an outage.
    pub capacity: Schedule<usize>,
    pub rate: RateLimit,
    pub penalty: Penalty,
    /// What each task takes from a bucket. The list repeats.
    pub costs: Vec<u32>,
    /// Whether a refusal for the rate says how long to wait, rounded up to whole seconds.
    pub sends_retry_after: bool,
    /// The share of requests that it refuses for no reason.
    pub noise: f64,
    pub service: RangeInclusive<u64>,
    pub refusal: RangeInclusive<u64>,
    /// The time that a request takes to arrive, in which others can overtake it.
    pub network: RangeInclusive<u64>,
}

impl Profile {
    pub fn fixed(capacity: usize) -> Self {
        Self {
            capacity: vec![(0, capacity)],
            rate: RateLimit::None,
            penalty: Penalty::None,
            costs: vec![1],
            sends_retry_after: false,
            noise: 0.0,
            service: 80..=120,
            refusal: 5..=5,
            network: 0..=0,
        }
    }

    pub fn cost_of(&self, task: usize) -> u32 {
        self.costs[task % self.costs.len()]
    }

    pub fn mean_latency(&self) -> f64 {
        let mean = |range: &RangeInclusive<u64>| (range.start() + range.end()) as f64 / 2.0;
        mean(&self.service) + mean(&self.network)
    }

    /// The time of a client that knows the limits and is never refused, not even by noise. It starts
    /// each task as soon as the server and its own `limit` allow, and each takes the mean latency.
    pub fn ideal_millis(&self, tasks: usize, limit: usize) -> f64 {
        let (mut gate, mut ends, mut now) = (Gate::new(self.rate.clone()), VecDeque::new(), 0.0);
        let mut started = 0;
        while started < tasks {
            if ends.front().is_some_and(|end| *end <= now) {
                ends.pop_front();
            } else if ends.len() >= value_at(&self.capacity, now).min(limit) {
                let change = self.capacity.iter().map(|step| step.0 as f64).find(|at| *at > now);
                now = ends.front().copied().into_iter().chain(change).reduce(f64::min).unwrap();
            } else if let Some(wait) = gate.closed_for(now, self.cost_of(started)) {
                now += wait;
            } else {
                gate.admit(now, self.cost_of(started));
                ends.push_back(now + self.mean_latency());
                started += 1;
            }
        }
        now + self.mean_latency()
    }
}

pub struct Server {
    profile: Profile,
    gate: RefCell<Gate>,
    rng: RefCell<fastrand::Rng>,
    began: Instant,
    busy: Cell<usize>,
    requests: Cell<usize>,
    last_answer: Cell<f64>,
}

#[derive(Debug)]
pub struct Score {
    pub lost: usize,
    pub requests_a_task: f64,
    /// Over [`Profile::ideal_millis`].
    pub time_over_ideal: f64,
}

impl Server {
    pub fn new(profile: Profile, seed: u64) -> Self {
        Self {
            gate: RefCell::new(Gate::new(profile.rate.clone())),
            profile,
            rng: RefCell::new(fastrand::Rng::with_seed(seed)),
            began: Instant::now(),
            busy: Cell::new(0),
            requests: Cell::new(0),
            last_answer: Cell::new(0.0),
        }
    }

    /// For a client that reads nothing from a refusal.
    pub async fn call(&self) -> Result<(), Overloaded> {
        self.request(false).await.map_err(|_| Overloaded)
    }

    pub async fn request(&self, always_refused: bool) -> Result<(), Refusal> {
        self.request_costing(1, always_refused).await
    }

    pub async fn request_costing(&self, cost: u32, always_refused: bool) -> Result<(), Refusal> {
        self.requests.set(self.requests.get() + 1);
        self.wait(&self.profile.network).await;
        if let Err(refusal) = self.admit(cost, always_refused) {
            self.wait(&self.profile.refusal).await;
            return Err(refusal);
        }
        self.busy.set(self.busy.get() + 1);
        self.wait(&self.profile.service).await;
        self.busy.set(self.busy.get() - 1);
        self.last_answer.set(self.now());
        Ok(())
    }

    fn admit(&self, cost: u32, always_refused: bool) -> Result<(), Refusal> {
        let (profile, now) = (&self.profile, self.now());
        let unlucky = profile.noise > 0.0 && self.rng.borrow_mut().f64() < profile.noise;
        if always_refused || unlucky || self.busy.get() >= value_at(&profile.capacity, now) {
            return Err(Refusal { retry_after: None });
        }
        let mut gate = self.gate.borrow_mut();
        if let Some(wait) = gate.closed_for(now, cost) {
            gate.refuse(now, profile.penalty);
            let seconds = Duration::from_secs((wait / 1000.0).ceil() as u64);
            return Err(Refusal { retry_after: profile.sends_retry_after.then_some(seconds) });
        }
        gate.admit(now, cost);
        Ok(())
    }

    async fn wait(&self, range: &RangeInclusive<u64>) {
        let millis = self.rng.borrow_mut().u64(range.clone());
        if millis > 0 {
            sleep(Duration::from_millis(millis)).await;
        }
    }

    pub fn last_answer(&self) -> f64 {
        self.last_answer.get()
    }

    pub fn now(&self) -> f64 {
        self.began.elapsed().as_millis() as f64
    }

    /// For a client whose own limit is no lower than the server's.
    pub fn score<E>(&self, results: &[Result<(), E>]) -> Score {
        self.score_at_limit(results, usize::MAX)
    }

    pub fn score_at_limit<E>(&self, results: &[Result<(), E>], limit: usize) -> Score {
        Score {
            lost: results.iter().filter(|result| result.is_err()).count(),
            requests_a_task: self.requests.get() as f64 / results.len() as f64,
            time_over_ideal: self.now() / self.profile.ideal_millis(results.len(), limit),
        }
    }
}
