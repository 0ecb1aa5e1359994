//! The sleeps that the limits ask for, and what happens when they end.

use super::Limits;
use super::busy::Wait;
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
                self.key_changed(key);
            }
            Due::Pace { key, wait } => {
                if let Some(busy) = &mut self.keys[key].busy {
                    busy.sleep_ended(wait, sleeps);
                }
                self.key_changed(key);
            }
            Due::AttemptTimeout | Due::TaskTimeout => {}
        }
    }
}
