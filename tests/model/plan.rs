//! Everything that one case decides. Times are in milliseconds, and small, so that ties are common.

use futures_settle::Interrupted;
use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;

pub const MOST_RETRIES: u32 = 3;
/// More tasks than this can use up the work of one poll, which reorders them within an instant.
const FEW_TASKS: usize = 12;

pub type Outcome = Result<usize, Error>;

#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    Busy { task: usize, attempt: u32, retry_after: Option<u64> },
    Fatal { task: usize },
    TimedOut,
    Cancelled,
    Panicked,
}

impl From<Interrupted> for Error {
    fn from(why: Interrupted) -> Self {
        match why {
            Interrupted::TimedOut => Self::TimedOut,
            Interrupted::Cancelled => Self::Cancelled,
            _ => Self::Panicked,
        }
    }
}

impl Error {
    pub fn is_transient(&self) -> bool {
        !matches!(self, Self::Fatal { .. })
    }

    pub fn retry_after(&self) -> Option<u64> {
        if let Self::Busy { retry_after, .. } = self { *retry_after } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Succeeds,
    Busy(Option<u64>),
    Fatal,
    FactoryPanics,
    FuturePanics,
}

#[derive(Clone, Debug)]
pub struct Task {
    /// The duration and the fate of each attempt.
    pub attempts: Vec<(u64, Fate)>,
    /// How long after the task before it the input has this one.
    pub gap: u64,
    pub priority: u8,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Settle,
    TryAll,
    /// `settle_bounded` over an iterator, with `priority_by`.
    Priority,
    Stream,
    OrderedStream(usize),
}

#[derive(Clone, Debug)]
pub struct Options {
    pub limit: usize,
    pub retries: u32,
    /// The first delay, which doubles, and the cap.
    pub backoff: Option<(u64, u64)>,
    /// The burst, and the quarters of a retry that a success adds.
    pub budget: Option<(u32, u32)>,
    pub timeout: Option<u64>,
    pub cancel_at: Option<u64>,
    pub stop_at: Option<u64>,
    pub stop_after_failures: Option<usize>,
    pub adaptive: bool,
}

/// How the executor treats the batch.
#[derive(Clone, Debug)]
pub struct Treatment {
    pub drop_at_poll: Option<usize>,
    /// Each bit says whether everything is woken for no reason along with one timer.
    pub spurious_wakes: u64,
    /// Whether all timers of an instant fire before the next poll, and not one by one.
    pub bursts: bool,
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub shape: Shape,
    pub options: Options,
    pub treatment: Treatment,
    pub tasks: Vec<Task>,
}

impl Plan {
    /// Whether the rules leave the batch no choice.
    pub fn has_fixed_order(&self) -> bool {
        !self.options.adaptive && !self.treatment.bursts && self.tasks.len() <= FEW_TASKS
    }

    pub fn limit(&self) -> usize {
        self.options.limit.max(1)
    }

    /// How many tasks may be taken and not yet yielded.
    pub fn window(&self) -> usize {
        match self.shape {
            Shape::Stream => self.limit(),
            Shape::OrderedStream(window) => window.max(self.limit()),
            _ => usize::MAX,
        }
    }

    pub fn arrivals(&self) -> impl Iterator<Item = u64> {
        self.tasks.iter().scan(0, |time, task| {
            *time += task.gap;
            Some(*time)
        })
    }

    /// What `attempt`, counted from 1, gives if nothing interrupts it.
    pub fn outcome(&self, task: usize, attempt: u32) -> Outcome {
        match self.tasks[task].attempts[attempt as usize - 1].1 {
            Fate::Succeeds => Ok(task),
            Fate::Busy(retry_after) => Err(Error::Busy { task, attempt, retry_after }),
            Fate::Fatal => Err(Error::Fatal { task }),
            Fate::FactoryPanics | Fate::FuturePanics => Err(Error::Panicked),
        }
    }
}

pub fn any_plan() -> impl Strategy<Value = Plan> {
    let shape = prop_oneof![
        Just(Shape::Settle),
        Just(Shape::TryAll),
        Just(Shape::Priority),
        Just(Shape::Stream),
        (0..8_usize).prop_map(Shape::OrderedStream),
    ];
    let tasks = prop_oneof![49 => vec(any_task(), 0..=FEW_TASKS), 1 => vec(any_task(), 100..400)];
    let treatment = (weighted(0.15, 0..20_usize), any::<u64>(), prop::bool::weighted(0.2))
        .prop_map(|(drop_at_poll, spurious_wakes, bursts)| Treatment {
            drop_at_poll,
            spurious_wakes,
            bursts,
        });
    (shape, any_options(), treatment, tasks).prop_map(
        |(shape, mut options, treatment, mut tasks)| {
            if matches!(shape, Shape::TryAll | Shape::Priority) {
                (options.stop_at, options.stop_after_failures) = (None, None);
            }
            // Half of the inputs have all their tasks from the start.
            if shape == Shape::Priority || tasks.len() % 2 == 0 {
                tasks.iter_mut().for_each(|task| task.gap = 0);
            }
            Plan { shape, options, treatment, tasks }
        },
    )
}

fn any_task() -> impl Strategy<Value = Task> {
    let fate = prop_oneof![
        12 => Just(Fate::Succeeds),
        7 => weighted(0.3, 0..8_u64).prop_map(Fate::Busy),
        1 => Just(Fate::Fatal),
        1 => Just(Fate::FactoryPanics),
        1 => Just(Fate::FuturePanics),
    ];
    let attempts = vec((0..7_u64, fate), MOST_RETRIES as usize + 1);
    (attempts, prop_oneof![Just(0), 0..6_u64], 0..3_u8).prop_map(|(attempts, gap, priority)| Task {
        attempts,
        gap,
        priority,
    })
}

prop_compose! {
    fn any_options()(
        limit in prop_oneof![8 => 0..6_usize, 1 => 120..140_usize, 1 => Just(usize::MAX)],
        retries in 0..=MOST_RETRIES,
        backoff in weighted(0.6, (0..4_u64, 0..10_u64)),
        budget in weighted(0.25, (0..4_u32, 0..6_u32)),
        timeout in weighted(0.3, 0..7_u64),
        cancel_at in weighted(0.25, 0..25_u64),
        stop_at in weighted(0.25, 0..25_u64),
        stop_after_failures in weighted(0.25, 0..4_usize),
        adaptive in prop::bool::weighted(0.2),
    ) -> Options {
        Options {
            limit, retries, backoff, budget, timeout, cancel_at, stop_at, stop_after_failures, adaptive,
        }
    }
}
