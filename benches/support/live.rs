//! Live traffic, on tokio's paused clock: calls that come at random times, whether or not earlier ones
//! have ended, and a server that is in trouble for a while. The tests use it too. Times are in
//! milliseconds.

use fastrand::Rng;
use futures::future::{Either, select};
use futures::stream::{FuturesUnordered, StreamExt};
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::pin::pin;
use std::time::Duration;
use tokio::time::{Instant, sleep, sleep_until};

/// An answer takes this long on average, and a fifth more or less.
pub const ANSWER_TAKES: u64 = 100;
const REFUSAL_TAKES: u64 = 5;
/// A call that takes longer than this was hurt, though it succeeded.
const SLOW: u64 = 500;

#[derive(Clone, Copy, Debug)]
pub enum Trouble {
    Down,
    /// A token bucket that holds a second's worth.
    PerSecond(u32),
    AtOnce(usize),
    /// So many requests in each period of this length.
    Quota(usize, u64),
    /// This share is refused at random.
    Noise(f64),
    /// Every request of one task in so many is refused.
    BadTasks(usize),
    /// Nothing is refused, and requests queue for so many workers.
    Workers(usize),
}

#[derive(Debug, PartialEq)]
pub struct Refused;

pub struct LiveServer {
    troubles: Vec<(Range<u64>, Trouble)>,
    began: Instant,
    rng: RefCell<Rng>,
    /// When each request came.
    requests: RefCell<Vec<u64>>,
    /// When each accepted request came.
    accepted: RefCell<Vec<u64>>,
    /// When those in progress end. The server works on, though their callers leave.
    ends: RefCell<Vec<u64>>,
    bucket_full_at: Cell<f64>,
}

impl LiveServer {
    pub fn new(troubles: impl IntoIterator<Item = (Range<u64>, Trouble)>, seed: u64) -> Self {
        Self {
            troubles: Vec::from_iter(troubles),
            began: Instant::now(),
            rng: RefCell::new(Rng::with_seed(seed)),
            requests: RefCell::default(),
            accepted: RefCell::default(),
            ends: RefCell::default(),
            bucket_full_at: Cell::new(0.0),
        }
    }

    pub fn now(&self) -> u64 {
        self.began.elapsed().as_millis() as u64
    }

    pub async fn until(&self, time: u64) {
        if time > self.now() {
            sleep_until(self.began + Duration::from_millis(time)).await;
        }
    }

    pub fn requests_in(&self, span: &Range<u64>) -> usize {
        self.requests.borrow().iter().filter(|time| span.contains(time)).count()
    }

    pub async fn request(&self, task: usize) -> Result<(), Refused> {
        self.requests.borrow_mut().push(self.now());
        let Some(end) = self.accept(task) else {
            sleep(Duration::from_millis(REFUSAL_TAKES)).await;
            return Err(Refused);
        };
        self.until(end).await;
        Ok(())
    }

    /// Gives when the answer comes.
    fn accept(&self, task: usize) -> Option<u64> {
        let (now, mut rng) = (self.now(), self.rng.borrow_mut());
        let (mut accepted, mut ends) = (self.accepted.borrow_mut(), self.ends.borrow_mut());
        ends.retain(|&end| end > now);
        let mut begins = now;
        let trouble = self.troubles.iter().find(|(span, _)| span.contains(&now));
        let is_accepted = trouble.is_none_or(|&(_, trouble)| match trouble {
            Trouble::Down => false,
            Trouble::PerSecond(n) => {
                let full_at = self.bucket_full_at.get().max(now as f64) + 1000.0 / f64::from(n);
                let fits = full_at <= now as f64 + 1000.001;
                if fits {
                    self.bucket_full_at.set(full_at);
                }
                fits
            }
            Trouble::AtOnce(n) => ends.len() < n,
            Trouble::Quota(n, period) => {
                accepted.iter().nth_back(n - 1).is_none_or(|time| time / period < now / period)
            }
            Trouble::Noise(share) => rng.f64() >= share,
            Trouble::BadTasks(n) => task % n != n / 2,
            Trouble::Workers(n) => {
                ends.sort_unstable();
                begins = ends.iter().nth_back(n - 1).copied().unwrap_or(now);
                true
            }
        });
        is_accepted.then(|| {
            let end = begins + rng.u64(ANSWER_TAKES * 4 / 5..=ANSWER_TAKES * 6 / 5);
            accepted.push(now);
            ends.push(end);
            end
        })
    }

    /// Makes a call at each of the `times`, which are in order. `call` is given the task's number,
    /// and says whether it succeeded.
    pub async fn receive(&self, times: &[u64], call: impl AsyncFn(usize) -> bool) -> Calls {
        let timed = async |task| {
            let succeeded = call(task).await;
            Call { span: times[task]..self.now(), succeeded }
        };
        let (mut running, mut ended) = (FuturesUnordered::new(), Vec::new());
        for (task, &time) in times.iter().enumerate() {
            let mut comes = pin!(self.until(time));
            while let Either::Left((Some(call), _)) = select(running.next(), &mut comes).await {
                ended.push(call);
            }
            self.until(time).await;
            running.push(timed(task));
        }
        ended.extend(running.collect::<Vec<_>>().await);
        Calls(ended)
    }
}

/// A Poisson process.
pub fn random_times(per_second: f64, span: Range<u64>, seed: u64) -> Vec<u64> {
    let (mut rng, mut time, mut times) = (Rng::with_seed(!seed), span.start as f64, Vec::new());
    loop {
        time -= (1.0 - rng.f64()).ln() * 1000.0 / per_second;
        if time >= span.end as f64 {
            return times;
        }
        times.push(time as u64);
    }
}

pub struct Call {
    pub span: Range<u64>,
    pub succeeded: bool,
}

pub struct Calls(pub Vec<Call>);

impl Calls {
    pub fn failed(&self) -> usize {
        self.0.iter().filter(|call| !call.succeeded).count()
    }

    pub fn successes_a_second(&self, span: &Range<u64>) -> f64 {
        let within = self.0.iter().filter(|call| call.succeeded && span.contains(&call.span.end));
        within.count() as f64 * 1000.0 / (span.end - span.start) as f64
    }

    /// When the last call came that failed or was slow, or 0.
    pub fn last_hurt(&self) -> u64 {
        let is_hurt = |call: &&Call| !call.succeeded || call.span.end - call.span.start > SLOW;
        self.0.iter().filter(is_hurt).map(|call| call.span.start).max().unwrap_or(0)
    }
}
