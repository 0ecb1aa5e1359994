//! Each part, through a whole pace on a clock that the test moves.

mod breaker;
mod controller;
mod pacer;
mod strikes;
mod traffic;

use super::*;
use alloc::collections::VecDeque;
use alloc::vec::Vec;

const LONGEST_WAIT: Duration = ms(30_000);
const LATENCY: Duration = ms(10);
const NO_DELAY: Duration = Duration::ZERO;

const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

struct Owner {
    pace: Pace,
    now: Duration,
}

impl Owner {
    fn new(pace: fn(Duration) -> Pace) -> Self {
        Self { pace: pace(LONGEST_WAIT), now: ms(1000) }
    }

    /// Its first attempts have all been refused.
    fn on_hold() -> Self {
        let mut owner = Self::new(Pace::cautious);
        for mut task in owner.start_all() {
            owner.refuse(&mut task, NO_DELAY);
        }
        owner
    }

    fn wait_for(&self, task: &History) -> Duration {
        self.pace.next_start(task).saturating_sub(self.now)
    }

    /// Starts the task as soon as it may.
    fn start(&mut self, mut task: History) -> History {
        self.now += self.wait_for(&task);
        self.pace.started(self.now, &mut task);
        task
    }

    fn start_new(&mut self) -> History {
        self.start(History::default())
    }

    /// Starts the new tasks that may start now, up to 1,000.
    fn start_all(&mut self) -> Vec<History> {
        let next = || self.wait_for(&History::default()).is_zero().then(|| self.start_new());
        core::iter::from_fn(next).take(1000).collect()
    }

    fn answer(&mut self, mut task: History) {
        self.pace.answered(self.now, &mut task);
    }

    fn refuse(&mut self, task: &mut History, delay: Duration) -> bool {
        self.pace.refused(self.now, task, delay)
    }

    /// One attempt that is answered.
    fn succeed(&mut self) {
        let task = self.start_new();
        self.now += LATENCY;
        self.answer(task);
    }

    /// Makes attempts one at a time, from a line of eight tasks. `is_refused` is given the task, the
    /// count of attempts and the time. Gives the tasks that settled with a refusal.
    fn run(
        &mut self,
        attempts: usize,
        mut is_refused: impl FnMut(usize, usize, Duration) -> bool,
    ) -> Vec<usize> {
        let mut tasks = (0..).map(|number| (number, History::default()));
        let (mut line, mut lost) = (VecDeque::new(), Vec::new());
        for attempt in 0..attempts {
            line.extend(tasks.by_ref().take(8 - line.len()));
            let (number, task) = line.pop_front().unwrap();
            let mut task = self.start(task);
            let refused = is_refused(number, attempt, self.now);
            self.now += LATENCY;
            if !refused {
                self.answer(task);
            } else if self.refuse(&mut task, NO_DELAY) {
                line.insert(2 + usize::from(task.strikes() % 3), (number, task));
            } else {
                lost.push(number);
            }
        }
        lost
    }

    fn gap(&self) -> Duration {
        self.pace.state().0
    }
}
