//! Tells the limits how an attempt ended, and puts a task that goes on back in line.

use super::{Due, InLine, Limits, Sleeps, Standing};
use core::cmp::Reverse;
use core::time::Duration;

impl Limits {
    /// The task's attempt has ended with anything but a refusal.
    pub(crate) fn answered(&mut self, number: usize, overload: bool, sleeps: &mut dyn Sleeps) {
        let task = &mut self.tasks[number];
        if let Some(adaptive) = &mut self.adaptive {
            #[cfg(feature = "tracing")]
            let before = adaptive.window();
            task.met_overload = overload;
            if overload {
                task.serial = adaptive.refused(task.serial);
            } else {
                adaptive.answered(task.serial);
            }
            #[cfg(feature = "tracing")]
            if adaptive.window() != before {
                tracing::debug!(target: "futures_settle", at_once = adaptive.window(), "pace changed");
            }
        }
        let key = task.measured.key;
        if let Some(busy) = &mut self.keys[key].busy {
            busy.answered(&mut task.record, sleeps);
            self.key_changed(key);
        }
    }

    /// The task's attempt was refused. Says whether it now waits for another.
    pub(crate) fn refused(
        &mut self,
        number: usize,
        delay: Duration,
        sleeps: &mut dyn Sleeps,
    ) -> bool {
        let task = &mut self.tasks[number];
        let key_number = task.measured.key;
        let key = &mut self.keys[key_number];
        let Some(busy) = &mut key.busy else { return false };
        let waits = busy.refused(number, &mut task.record, delay, sleeps);
        if waits {
            task.standing = Standing::Refused;
            key.places += 1;
        }
        self.given_up.extend(core::iter::from_fn(|| busy.pop_given_up()));
        self.key_changed(key_number);
        waits
    }

    /// The task is to be retried after `delay`, and keeps its place under its key meanwhile.
    pub(crate) fn retry(&mut self, number: usize, delay: Duration, sleeps: &mut dyn Sleeps) {
        if delay.is_zero() {
            self.delay_ended(number);
        } else {
            self.tasks[number].standing =
                Standing::Backoff(sleeps.begin(delay, Due::Retry(number)));
        }
    }

    /// The task is to be retried after one new task, or once nobody else can start.
    pub(crate) fn stand_aside(&mut self, number: usize) {
        self.tasks[number].standing = Standing::Retry;
        self.aside.push(self.in_line(number));
    }

    pub(super) fn end_standing_aside(&mut self) {
        while let Some(task) = self.aside.pop() {
            if self.is_unsettled(task) {
                self.delay_ended(task.number);
            }
        }
    }

    pub(super) fn delay_ended(&mut self, number: usize) {
        self.tasks[number].standing = Standing::Retry;
        if self.tasks[number].met_overload {
            self.overloaded.push_back(self.in_line(number));
        } else {
            self.queue_retry(self.in_line(number));
        }
    }

    pub(super) fn queue_retry(&mut self, task: InLine) {
        let key = self.tasks[task.number].measured.key;
        self.keys[key].retries.push(Reverse(task));
        self.offer_first(key);
    }
}
