//! A server that can be overloaded, on tokio's paused clock. The tests use it too.

use std::cell::{Cell, RefCell};
use std::ops::RangeInclusive;
use std::time::Duration;
use tokio::time::{Instant, sleep};

#[derive(Debug, PartialEq)]
pub struct Overloaded;

/// Times are in milliseconds, and drawn evenly from their ranges.
#[derive(Clone)]
pub struct Profile {
    /// From which time on it takes how many requests at once.
    pub capacity: Vec<(u64, usize)>,
    pub service: RangeInclusive<u64>,
    pub refusal: RangeInclusive<u64>,
    /// The time that a request takes to arrive, in which others can overtake it.
    pub network: RangeInclusive<u64>,
}

impl Profile {
    pub fn fixed(capacity: usize) -> Self {
        Self { capacity: vec![(0, capacity)], service: 80..=120, refusal: 5..=5, network: 0..=0 }
    }

    fn capacity_at(&self, millis: u64) -> usize {
        self.capacity.iter().rfind(|(from, _)| *from <= millis).unwrap().1
    }
}

pub struct Server {
    profile: Profile,
    rng: RefCell<fastrand::Rng>,
    began: Instant,
    busy: Cell<usize>,
    requests: Cell<usize>,
}

#[derive(Debug)]
pub struct Score {
    pub lost: usize,
    pub requests_a_task: f64,
    /// Against a client that keeps the server exactly full, and is never refused.
    pub time_over_ideal: f64,
}

impl Server {
    pub fn new(profile: Profile, seed: u64) -> Self {
        let rng = RefCell::new(fastrand::Rng::with_seed(seed));
        Self { profile, rng, began: Instant::now(), busy: Cell::new(0), requests: Cell::new(0) }
    }

    pub async fn call(&self) -> Result<(), Overloaded> {
        self.requests.set(self.requests.get() + 1);
        self.wait(&self.profile.network).await;
        if self.busy.get() >= self.profile.capacity_at(self.now()) {
            self.wait(&self.profile.refusal).await;
            return Err(Overloaded);
        }
        self.busy.set(self.busy.get() + 1);
        self.wait(&self.profile.service).await;
        self.busy.set(self.busy.get() - 1);
        Ok(())
    }

    async fn wait(&self, range: &RangeInclusive<u64>) {
        let millis = self.rng.borrow_mut().u64(range.clone());
        if millis > 0 {
            sleep(Duration::from_millis(millis)).await;
        }
    }

    fn now(&self) -> u64 {
        self.began.elapsed().as_millis() as u64
    }

    pub fn score(&self, results: &[Result<(), Overloaded>]) -> Score {
        let mean = |range: &RangeInclusive<u64>| (range.start() + range.end()) as f64 / 2.0;
        let work =
            results.len() as f64 * (mean(&self.profile.service) + mean(&self.profile.network));
        let (mut ideal, mut served) = (0, 0);
        while (served as f64) < work {
            served += self.profile.capacity_at(ideal);
            ideal += 1;
        }
        Score {
            lost: results.iter().filter(|result| result.is_err()).count(),
            requests_a_task: self.requests.get() as f64 / results.len() as f64,
            time_over_ideal: self.now() as f64 / ideal as f64,
        }
    }
}
