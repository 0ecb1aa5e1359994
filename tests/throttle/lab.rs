//! A throttle, and a record of the attempts that go through it.

use futures::FutureExt;
use futures_settle::{Interrupted, Throttle, single};
use std::cell::{Cell, RefCell};
use std::pin::Pin;
use std::time::Duration;
use tokio::time::{Instant, sleep, sleep_until};

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub const HOUR: u64 = 3_600_000;

/// Its jitter is the same in every run.
pub fn seeded_throttle(limit: usize, seed: u64) -> Throttle {
    fastrand::seed(seed);
    Throttle::with_clock(limit, Instant::now, sleep)
}

#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    /// With the server's delay.
    Busy(Option<u64>),
    NotFound,
    Interrupted(Interrupted),
}

pub type Outcome = Result<(), Error>;

pub const BUSY: Outcome = Err(Error::Busy(None));
pub const UNAVAILABLE: Outcome = Err(Error::Interrupted(Interrupted::Unavailable));

impl Error {
    pub fn is_busy(&self) -> bool {
        matches!(self, Self::Busy(_))
    }

    pub fn delay(&self) -> Option<Duration> {
        if let Self::Busy(delay) = self { delay.map(ms) } else { None }
    }
}

impl From<Interrupted> for Error {
    fn from(why: Interrupted) -> Self {
        Self::Interrupted(why)
    }
}

pub struct Lab {
    pub api: Throttle,
    began: Instant,
    starts: RefCell<Vec<(usize, u64)>>,
}

impl Lab {
    pub fn new(limit: usize) -> Self {
        Self::on(seeded_throttle(limit, 0))
    }

    pub fn on(api: Throttle) -> Self {
        Self { api, began: Instant::now(), starts: RefCell::default() }
    }

    pub fn now(&self) -> u64 {
        self.began.elapsed().as_millis() as u64
    }

    pub async fn at<F: Future>(&self, time: u64, then: F) -> F::Output {
        if time > self.now() {
            sleep_until(self.began + ms(time)).await;
        }
        then.await
    }

    /// The task and the time of each attempt.
    pub fn starts(&self) -> Vec<(usize, u64)> {
        self.starts.borrow().clone()
    }

    pub fn start_times(&self) -> Vec<u64> {
        self.starts().into_iter().map(|(_, time)| time).collect()
    }

    pub fn running_and_queued(&self) -> (usize, usize) {
        (self.api.status().running, self.api.status().queued)
    }

    pub async fn attempt(&self, task: usize, takes: u64, outcome: Outcome) -> Outcome {
        self.starts.borrow_mut().push((task, self.now()));
        if takes > 0 {
            sleep(ms(takes)).await;
        }
        outcome
    }

    /// A caller without `wait_out`, which succeeds.
    pub async fn work(&self, handle: &Throttle, task: usize, takes: u64) {
        let call = single(|| self.attempt(task, takes, Ok(())));
        call.through(handle).timer(sleep).await.unwrap();
    }

    /// A caller with `wait_out`. The server decides by the time, and replies in 10 ms.
    pub async fn call(
        &self,
        handle: &Throttle,
        task: usize,
        patience: u64,
        server: impl Fn(u64) -> Outcome,
    ) -> Outcome {
        let call = single(|| self.attempt(task, 10, server(self.now()))).retries(0);
        let call = call.retry_after(Error::delay).wait_out(Error::is_busy, ms(patience));
        call.through(handle).timer(sleep).await
    }
}

/// Four different tasks are refused now, and leave. That begins an outage.
pub fn begin_outage(api: &Throttle) {
    let permits = [(); 4].map(|()| api.acquire(ms(HOUR)).now_or_never().unwrap().unwrap());
    permits.into_iter().for_each(|permit| drop(permit.refused(None)));
}

pub fn down_until(end: u64) -> impl Fn(u64) -> Outcome + Copy {
    move |now| if now < end { BUSY } else { Ok(()) }
}

/// Polls it once, and keeps it.
pub fn polled_once<F: Future>(future: F) -> Pin<Box<F>> {
    let mut future = Box::pin(future);
    assert!(future.as_mut().now_or_never().is_none());
    future
}

/// The most that starts in any span shorter than this, given times in order and costs.
pub fn busiest(starts: &[(u64, u32)], span: u64) -> u32 {
    let from = |first: usize| {
        let within = starts[first..].iter().take_while(|(time, _)| *time < starts[first].0 + span);
        within.map(|(_, cost)| cost).sum()
    };
    (0..starts.len()).map(from).max().unwrap_or(0)
}

/// Takes an attempt out of a count, however it ends.
pub struct Runs<'a>(pub &'a Cell<usize>);

impl Drop for Runs<'_> {
    fn drop(&mut self) {
        self.0.set(self.0.get() - 1);
    }
}
