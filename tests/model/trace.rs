//! What can be seen of a batch from outside.

use crate::plan::{Error, Outcome};
use futures_settle::ThrottleStatus;

/// Each event with its time and its caller.
pub type Trace = Vec<(u64, usize, Event)>;

#[derive(Debug)]
pub enum Event {
    Taken(usize),
    InputEnded,
    Started(usize),
    /// The attempt is polled after a wake.
    Polled(usize),
    /// The attempt gave its result, or panicked.
    Ended(usize),
    /// The attempt was dropped before that.
    Interrupted(usize),
    Retrying {
        task: usize,
        attempt: u32,
        delay: u64,
        refused: bool,
    },
    Settled {
        task: usize,
        attempts: u32,
    },
    StopSeen,
    CancelSeen,
    /// Something happened at the first or the second limiter.
    Permit(usize, Permit),
    /// The batch is awaited, if only by `alongside`, and nothing more will happen at this time.
    Rest {
        wants_result: bool,
    },
    /// Follows the callers' rests, with the status of each throttle if they are watched.
    AllRest(Option<Vec<ThrottleStatus>>),
    Given(Given),
    /// The consumer has left the stream alone until now. These attempts have a wake and no poll.
    ConsumerIsBack {
        left_at: u64,
        woken: Vec<usize>,
    },
    /// `try_all_bounded` or `single` gave this error.
    Failed(Error),
    Finished {
        stopped: bool,
    },
    /// The batch is about to be dropped before its end, or to panic.
    Abandoned,
    /// Nothing is left that could wake the batch.
    Hung,
}

#[derive(Clone, Copy, Debug)]
pub enum Permit {
    Asked,
    Withdrawn,
    Granted,
    Released,
}

/// A result that reached the user. What a chain doesn't tell is `None`.
#[derive(Debug)]
pub struct Given {
    pub task: usize,
    pub result: Outcome,
    pub item: Option<usize>,
    pub attempts: Option<u32>,
    pub cut_short: Option<bool>,
}
