//! The sleeps that the limits ask for, and what happens when they end.

use super::Limits;
use super::pace::Wait;
use super::rate::Loan;
use core::time::Duration;

/// Starts share a sleep. The next group waits for that, so it doesn't wait for too many first polls.
const STARTS_A_BILL: usize = 32;

/// Names one sleep. A later one compares greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SleepId {
    pub(crate) serial: u64,
    pub(crate) slot: usize,
}

/// What the end of a sleep means.
#[derive(Clone, Copy)]
pub(crate) enum Due {
    AttemptTimeout,
    TaskTimeout,
    /// The backoff of the task with this number is over.
    Retry(usize),
    /// To a rate of that key, or of the whole batch.
    Repay {
        key: Option<usize>,
        rate: usize,
        loan: Loan,
    },
    Pace {
        key: usize,
        wait: Wait,
    },
}

/// The batch's timer, without its type.
pub(crate) trait Sleeps {
    /// `duration` is never zero.
    fn begin(&mut self, duration: Duration, due: Due) -> SleepId;

    /// Does nothing if the sleep has ended.
    fn cancel(&mut self, sleep: SleepId);
}

impl Limits {
    pub(crate) fn bill_if_many(&mut self, sleeps: &mut dyn Sleeps) {
        if self.unbilled.len() >= STARTS_A_BILL {
            self.bill(sleeps);
        }
    }

    /// Begins the sleeps that pay back the latest starts. Those must have had their first polls, or
    /// the next ones could follow too closely.
    pub(crate) fn bill(&mut self, sleeps: &mut dyn Sleeps) {
        let mut sleep = |key, rate, duration, loan| {
            sleeps.begin(duration, Due::Repay { key, rate, loan });
        };
        for (rate, (lender, _)) in self.rates.iter_mut().enumerate() {
            lender.bill(|duration, loan| sleep(None, rate, duration, loan));
        }
        for number in self.unbilled.drain(..) {
            for (rate, lender) in self.keys[number].rates.iter_mut().enumerate() {
                lender.bill(|duration, loan| sleep(Some(number), rate, duration, loan));
            }
        }
    }

    pub(crate) fn sleep_ended(&mut self, due: Due, sleeps: &mut dyn Sleeps) {
        match due {
            Due::Retry(task) => self.delay_ended(task),
            Due::Repay { key: None, rate, loan } => self.rates[rate].0.repay(loan),
            Due::Repay { key: Some(key), rate, loan } => {
                self.keys[key].rates[rate].repay(loan);
                self.unbilled.push(key);
                self.key_changed(key, sleeps);
            }
            Due::Pace { key, wait } => {
                if let Some(paced) = &mut self.keys[key].pace {
                    paced.pace.wait_ended(wait);
                }
                self.key_changed(key, sleeps);
            }
            Due::AttemptTimeout | Due::TaskTimeout => {}
        }
    }

    /// Does what a key's pace has asked for since it was last told something.
    pub(super) fn follow_pace(&mut self, key: usize, sleeps: &mut dyn Sleeps) {
        let Some(paced) = &mut self.keys[key].pace else { return };
        while let Some(task) = paced.pace.pop_given_up() {
            self.given_up.push_back(task);
        }
        while let Some((wait, duration)) = paced.pace.pop_sleep() {
            let sleep = &mut paced.sleeps[wait as usize];
            if let Some(replaced) = sleep.take() {
                sleeps.cancel(replaced);
            }
            *sleep = duration.map(|duration| sleeps.begin(duration, Due::Pace { key, wait }));
        }
        #[cfg(feature = "tracing")]
        if paced.reported != paced.pace.state() {
            paced.reported = paced.pace.state();
            let (gap, at_once, held) = paced.reported;
            tracing::debug!(target: "futures_settle", ?gap, at_once, held, "pace changed");
        }
    }
}
