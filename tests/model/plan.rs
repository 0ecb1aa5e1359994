//! Everything that one case decides. Times are in nanoseconds.

use futures_settle::Interrupted;
use std::time::Duration;

pub const MILLISECOND: u64 = 1_000_000;
pub const HOSTS: usize = 2;

pub type Outcome = Result<usize, Error>;

#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    Busy { task: usize, attempt: u32, retry_after: Option<u64> },
    Refused { task: usize, attempt: u32, retry_after: Option<u64> },
    Fatal { task: usize },
    Unreadable { task: usize },
    TimedOut,
    Cancelled,
    Unavailable,
    Panicked,
}

impl From<Interrupted> for Error {
    fn from(why: Interrupted) -> Self {
        match why {
            Interrupted::TimedOut => Self::TimedOut,
            Interrupted::Cancelled => Self::Cancelled,
            Interrupted::Unavailable => Self::Unavailable,
            _ => Self::Panicked,
        }
    }
}

impl Error {
    pub fn is_transient(&self) -> bool {
        !matches!(self, Self::Fatal { .. })
    }

    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Refused { .. })
    }

    pub fn retry_after(&self) -> Option<u64> {
        match self {
            Self::Busy { retry_after, .. } | Self::Refused { retry_after, .. } => *retry_after,
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Succeeds,
    Busy(Option<u64>),
    /// Like `Busy`, unless the plan has a patience.
    Refused(Option<u64>),
    Fatal,
    FactoryPanics,
    FuturePanics,
}

#[derive(Clone, Debug)]
pub struct Task {
    /// The duration and the fate of each attempt. The last stands for all later ones.
    pub attempts: Vec<(u64, Fate)>,
    /// How long after the task before it the input has this one.
    pub gap: u64,
    pub priority: u8,
    pub key: u8,
    pub cost: u32,
    /// The input has an error in its place.
    pub is_unreadable: bool,
}

/// Which calls a chain is made of. A call changes the chain's type even if it is given `None`, and
/// so the code that runs. Each type costs compile time, so there are only these.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Chain {
    Plain,
    Retries,
    Timeouts,
    Stops,
    /// Retries, timeouts, stops and a cancel.
    Control,
    /// `Control` with `adaptive`.
    Adaptive,
    /// `Control` with `try_map_task`, `with_items` and `retry_with`.
    Items,
    Rates,
    /// `with_permit`, retries and stops.
    Permit,
    /// The limits for each key with their default backlog, and retries.
    Keys,
    /// `Control` with rates and a backlog.
    Backlog,
    /// `Items` with every way to pace it.
    Everything,
    EverythingAdaptive,
    /// The type of `Everything`, with a patience.
    EverythingWaitsOut,
    /// `Control` with `wait_out`.
    WaitsOut,
    /// `through` and nothing else, so a task's panic ends the batch.
    Through,
    /// `WaitsOut` with `through`.
    ThroughWaitsOut,
    /// `Items` with `wait_out`, keys, a backlog, a permit and `through_by`.
    ThroughBy,
}

impl Chain {
    pub fn is_paced(self) -> bool {
        matches!(self, Self::Rates | Self::Permit | Self::Keys | Self::Backlog | Self::WaitsOut)
            || self.has_all()
            || self.is_throttled()
    }

    pub fn is_throttled(self) -> bool {
        matches!(self, Self::Through | Self::ThroughWaitsOut | Self::ThroughBy)
    }

    pub fn is_adaptive(self) -> bool {
        matches!(self, Self::Adaptive | Self::EverythingAdaptive)
    }

    pub fn has_all(self) -> bool {
        matches!(self, Self::Everything | Self::EverythingAdaptive | Self::EverythingWaitsOut)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Join,
    Settle,
    TryAll,
    Single,
    /// `settle_bounded` over an iterator, with `priority_by`.
    Priority,
    Stream,
    OrderedStream,
}

#[derive(Clone, Copy, Debug)]
pub struct Rate {
    pub starts: u32,
    pub spacing: u64,
    pub burst: Option<u32>,
}

impl Rate {
    pub fn period(&self) -> u64 {
        u64::from(self.starts.max(1)) * self.spacing
    }
}

impl From<Rate> for futures_settle::Rate {
    fn from(rate: Rate) -> Self {
        let even = Self::new(rate.starts, Duration::from_nanos(rate.period()));
        rate.burst.map_or(even, |burst| even.burst(burst))
    }
}

/// A semaphore that is slow to answer.
#[derive(Clone, Copy, Debug)]
pub struct Limiter {
    pub permits: usize,
    pub latency: u64,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub limit: usize,
    /// Of an ordered stream.
    pub window: usize,
    pub retries: u32,
    /// The first delay, which doubles, and the cap.
    pub backoff: Option<(u64, u64)>,
    /// The burst, and the quarters of a retry that a success adds.
    pub budget: Option<(u32, u32)>,
    pub timeout: Option<u64>,
    pub task_timeout: Option<u64>,
    pub cancel_at: Option<u64>,
    pub stop_at: Option<u64>,
    pub stop_after_failures: Option<usize>,
    pub stop_after_consecutive_failures: Option<usize>,
    /// Of `wait_out`.
    pub patience: Option<u64>,
}

impl Options {
    pub fn stops_at(&self, failures: usize, in_a_row: usize) -> bool {
        let reaches = |count, most: Option<usize>| most.is_some_and(|most| count >= most.max(1));
        reaches(failures, self.stop_after_failures)
            || reaches(in_a_row, self.stop_after_consecutive_failures)
    }

    /// The wait before a task's `retry`, counted from 1.
    pub fn delay(&self, retry: u32, error: &Error) -> u64 {
        let doubled = |(first, cap): (u64, u64)| first.saturating_mul(1 << (retry - 1)).min(cap);
        self.backoff.map(doubled).max(error.retry_after()).unwrap_or(0)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Pacing {
    pub rates: [Option<Rate>; 2],
    pub weighted_rate: Option<Rate>,
    pub per_key: Option<usize>,
    pub key_rate: Option<Rate>,
    pub backlog: usize,
    pub limiters: Vec<Limiter>,
}

/// How the batch's timer behaves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sleeps {
    Exact,
    /// Each by another amount, so that they may end out of order.
    Late,
    /// A sleep begins when it is first polled.
    Lazy,
}

/// How the surroundings treat the batch.
#[derive(Clone, Debug)]
pub struct Treatment {
    pub drop_at_poll: Option<usize>,
    /// Each bit says whether everything is woken for no reason along with one timer.
    pub spurious_wakes: u64,
    /// Whether all timers of an instant fire before the next poll, and not one by one.
    pub bursts: bool,
    pub sleeps: Sleeps,
    /// Whether each attempt is also woken halfway, as one that has several steps is.
    pub has_two_steps: bool,
    /// How long the consumer leaves a stream alone after each result, over and over.
    pub absences: Vec<u64>,
    /// Whether it spends those in `alongside`.
    pub stays_alongside: bool,
    /// Whether the input tells how many tasks it has.
    pub is_sized: bool,
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub chain: Chain,
    pub shape: Shape,
    pub options: Options,
    pub pacing: Pacing,
    pub treatment: Treatment,
    pub tasks: Vec<Task>,
}

/// The settings of a throttle.
#[derive(Clone, Copy, Debug)]
pub struct Host {
    pub limit: usize,
    pub rate: Option<Rate>,
}

/// The callers that run on one clock, each as a task of its own, and the throttles that they share.
#[derive(Clone, Debug)]
pub struct Case {
    pub callers: Vec<Plan>,
    pub hosts: Vec<Host>,
    /// Whether `status()` is read at each rest. That could make up for a lost wake, so not always.
    pub is_watched: bool,
}

impl Plan {
    pub fn ends_at_an_error(&self) -> bool {
        matches!(self.shape, Shape::TryAll | Shape::Single)
    }

    pub fn is_refusal(&self, error: &Error) -> bool {
        self.options.patience.is_some() && error.is_refusal()
    }

    /// The server that the task calls, which is a host if the chain has a throttle.
    pub fn server(&self, task: usize) -> usize {
        let key = usize::from(self.tasks[task].key);
        match (self.chain, self.pacing.per_key) {
            (Chain::ThroughBy, _) => key % HOSTS,
            (_, Some(_)) => key,
            (_, None) => 0,
        }
    }

    pub fn limit(&self) -> usize {
        self.options.limit.max(1)
    }

    pub fn most_unsettled(&self) -> usize {
        self.limit().saturating_add(self.pacing.backlog)
    }

    /// How many tasks may be taken and not yet yielded.
    pub fn window(&self) -> usize {
        match self.shape {
            Shape::Stream => self.most_unsettled(),
            Shape::OrderedStream => self.options.window.max(self.limit()),
            _ => usize::MAX,
        }
    }

    pub fn is_stream(&self) -> bool {
        matches!(self.shape, Shape::Stream | Shape::OrderedStream)
    }

    pub fn arrivals(&self) -> impl Iterator<Item = u64> {
        self.tasks.iter().scan(0, |time, task| {
            *time += task.gap;
            Some(*time)
        })
    }

    /// The duration and the fate of `attempt`, counted from 1.
    pub fn attempt(&self, task: usize, attempt: u32) -> (u64, Fate) {
        let attempts = &self.tasks[task].attempts;
        attempts[attempts.len().min(attempt as usize) - 1]
    }

    /// What `attempt` gives if nothing interrupts it.
    pub fn outcome(&self, task: usize, attempt: u32) -> Outcome {
        match self.attempt(task, attempt).1 {
            Fate::Succeeds => Ok(task),
            Fate::Busy(retry_after) => Err(Error::Busy { task, attempt, retry_after }),
            Fate::Refused(retry_after) => Err(Error::Refused { task, attempt, retry_after }),
            Fate::Fatal => Err(Error::Fatal { task }),
            Fate::FactoryPanics | Fate::FuturePanics => Err(Error::Panicked),
        }
    }
}
