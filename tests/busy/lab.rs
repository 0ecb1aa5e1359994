//! A server that follows a script, and the record of its attempts. Times are in milliseconds.

pub use futures::{FutureExt, StreamExt, stream};
pub use futures_settle::{Backoff, Interrupted, IteratorExt, Rate, TaskStreamExt};
pub use std::cell::{Cell, RefCell};
pub use std::time::Duration;
pub use tokio::time::sleep;

use tokio::time::Instant;

pub const PATIENCE: Duration = ms(60_000);
pub const YEAR: u64 = 365 * 24 * 3_600_000;
/// How long a reply takes, unless the script says otherwise.
pub const LATENCY: u64 = 10;
/// When patience runs out, if the first attempts are refused.
pub const RUNS_OUT: u64 = LATENCY + PATIENCE.as_millis() as u64;

const SEED: u64 = 1;

pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    Busy(Option<Duration>),
    Broken,
    Interrupted(Interrupted),
}

pub type Outcome = Result<usize, Error>;

pub const REFUSED: Outcome = Err(Error::Busy(None));
pub const CANCELLED: Outcome = Err(Error::Interrupted(Interrupted::Cancelled));
pub const TIMED_OUT: Outcome = Err(Error::Interrupted(Interrupted::TimedOut));

impl Error {
    pub fn is_busy(&self) -> bool {
        matches!(self, Self::Busy(_))
    }

    pub fn delay(&self) -> Option<Duration> {
        if let Self::Busy(delay) = self { *delay } else { None }
    }
}

impl From<Interrupted> for Error {
    fn from(interrupted: Interrupted) -> Self {
        Self::Interrupted(interrupted)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    pub takes: u64,
    pub error: Option<Error>,
}

pub const OK: Reply = Reply { takes: LATENCY, error: None };
pub const BUSY: Reply = Reply { takes: LATENCY, error: Some(Error::Busy(None)) };
pub const BROKEN: Reply = Reply { takes: LATENCY, error: Some(Error::Broken) };

pub fn busy_for(delay: u64) -> Reply {
    Reply { takes: LATENCY, error: Some(Error::Busy(Some(ms(delay)))) }
}

pub fn busy_if(condition: bool) -> Reply {
    if condition { BUSY } else { OK }
}

impl Reply {
    pub fn after(self, takes: u64) -> Self {
        Self { takes, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Attempt {
    pub task: usize,
    /// Which of its task's attempts it is, from 1.
    pub number: u32,
    pub at: u64,
    /// How many attempts were running already.
    pub beside: usize,
}

pub struct Lab<'a> {
    script: Box<dyn Fn(Attempt) -> Reply + 'a>,
    began: Instant,
    attempts: RefCell<Vec<Attempt>>,
    counts: RefCell<std::collections::BTreeMap<usize, u32>>,
    running: Cell<usize>,
}

impl<'a> Lab<'a> {
    pub fn new(script: impl Fn(Attempt) -> Reply + 'a) -> Self {
        // A limiter draws its jitter from this, and every run must repeat.
        fastrand::seed(SEED);
        Self {
            script: Box::new(script),
            began: Instant::now(),
            attempts: RefCell::default(),
            counts: RefCell::default(),
            running: Cell::new(0),
        }
    }

    /// Takes so many attempts at once. Its refusals take no time, so they take no place either.
    pub fn with_capacity(capacity: usize) -> Self {
        Self::new(move |attempt| if attempt.beside < capacity { OK } else { BUSY.after(0) })
    }

    pub async fn call(&self, task: usize) -> Outcome {
        let number = *self.counts.borrow_mut().entry(task).and_modify(|n| *n += 1).or_insert(1);
        let attempt = Attempt { task, number, at: self.now(), beside: self.running.get() };
        self.attempts.borrow_mut().push(attempt);
        assert!(self.attempts.borrow().len() < 50_000, "the batch never ends");

        let Reply { takes, error } = (self.script)(attempt);
        self.running.set(attempt.beside + 1);
        let _running = Running(&self.running);
        if takes > 0 {
            sleep(ms(takes)).await;
        }
        error.map_or(Ok(task), Err)
    }

    pub fn now(&self) -> u64 {
        self.began.elapsed().as_millis() as u64
    }

    pub fn attempts(&self) -> Vec<Attempt> {
        self.attempts.borrow().clone()
    }

    pub fn attempts_in(&self, span: impl std::ops::RangeBounds<u64>) -> Vec<Attempt> {
        self.attempts().into_iter().filter(|attempt| span.contains(&attempt.at)).collect()
    }

    /// When each of the task's attempts started.
    pub fn starts_of(&self, task: usize) -> Vec<u64> {
        self.attempts.borrow().iter().filter(|a| a.task == task).map(|a| a.at).collect()
    }
}

struct Running<'a>(&'a Cell<usize>);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.set(self.0.get() - 1);
    }
}

/// The usual chain, to which a test adds its own options.
macro_rules! batch {
    ($lab:ident, $tasks:expr, $limit:expr) => {
        batch!($lab, $tasks, $limit, PATIENCE)
    };
    ($lab:ident, $tasks:expr, $limit:expr, $patience:expr) => {
        batch!($lab, from 0..$tasks, $limit, $patience)
    };
    ($lab:ident, from $input:expr, $limit:expr, $patience:expr) => {
        ($input)
            .map_task(|task| $lab.call(task))
            .settle_bounded($limit)
            .retries(0)
            .retry_after(Error::delay)
            .wait_out(Error::is_busy, $patience)
            .timer(sleep)
    };
}
pub(crate) use batch;

/// Turns a hang into a failure.
pub async fn run<F: IntoFuture>(batch: F) -> F::Output {
    tokio::time::timeout(ms(7 * 24 * 3_600_000), batch).await.expect("the batch hangs")
}

/// Gives task numbers from 0, each at its time.
pub fn arriving(times: impl IntoIterator<Item = u64>) -> impl futures::Stream<Item = usize> {
    let began = Instant::now();
    let arrive = move |(task, at)| tokio::time::sleep_until(began + ms(at)).map(move |()| task);
    stream::iter(times.into_iter().enumerate()).then(arrive)
}

pub fn all_ok(tasks: usize) -> Vec<Outcome> {
    (0..tasks).map(Ok).collect()
}

pub fn most_at_once(attempts: &[Attempt]) -> usize {
    attempts.iter().map(|attempt| attempt.beside + 1).max().unwrap()
}

pub fn gaps(attempts: &[Attempt]) -> Vec<u64> {
    attempts.windows(2).map(|pair| pair[1].at - pair[0].at).collect()
}
