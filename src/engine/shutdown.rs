//! Ending early, on a stop or a cancel.

use super::job::Stage;
use super::{Driver, Tasks};
use crate::chain::{Chain, ErrOf, OkOf, Settings};
use crate::error::Interrupted::Cancelled;
use crate::hooks::{Hooks, Permits, Shutdown};
use crate::input::Input;
use crate::launch::Launch;
use crate::outputs::Store;
use alloc::vec::Vec;
use core::mem;
use core::task::{Context, Waker};

pub(super) struct ShutdownState {
    asked: Shutdown,
    /// What has been acted on.
    obeyed: Shutdown,
    /// The failures that are left before a stop, if they are limited.
    failures_left: Option<usize>,
    failures_in_a_row: usize,
    most_failures_in_a_row: Option<usize>,
}

impl ShutdownState {
    pub(super) fn new(settings: &Settings) -> Self {
        Self {
            asked: Shutdown::No,
            obeyed: Shutdown::No,
            failures_left: settings.most_failures,
            failures_in_a_row: 0,
            most_failures_in_a_row: settings.most_failures_in_a_row,
        }
    }

    /// Counts a task that has settled.
    pub(super) fn count(&mut self, failed: bool) {
        self.failures_left = self.failures_left.map(|left| left.saturating_sub(failed.into()));
        self.failures_in_a_row = if failed { self.failures_in_a_row.saturating_add(1) } else { 0 };
        if self.failures_left == Some(0)
            || self.most_failures_in_a_row == Some(self.failures_in_a_row)
        {
            self.asked = self.asked.max(Shutdown::Stop);
        }
    }
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> Driver<P, S> {
    /// Polls the signals, and settles the tasks that a new stop or cancel ends.
    pub(super) fn obey_shutdown(&mut self, waker: &Waker) {
        // Once `try_all_bounded` has its error, the other tasks are dropped and not settled.
        if self.tasks.results.is_decided() {
            return;
        }
        let asked = self.tasks.poll_shutdown(waker);
        if self.tasks.shutdown.get().is_some_and(|it| mem::replace(&mut it.obeyed, asked) != asked)
        {
            self.cut_short(asked == Shutdown::Cancel, waker);
        }
    }

    /// Tasks settle in input order, once all the attempts that are to end have been dropped.
    fn cut_short(&mut self, cancels: bool, waker: &Waker) {
        let (tasks, mut ending) = (&mut self.tasks, Vec::new());
        if let Some(queue) = tasks.queue.get() {
            queue.permits.release();
            ending.extend(queue.take_all());
        }
        if cancels {
            ending.iter_mut().for_each(|task| task.last_error = None);
            tasks.cancel_input();
        }
        self.running.for_each_job(|job| {
            match job.stage {
                Stage::Vacant | Stage::Sleep(_) => return,
                _ if cancels => {
                    job.task.last_error = job.drop_attempt().err().map(|why| tasks.error_for(why))
                }
                Stage::Attempt => return,
                _ => {}
            }
            job.vacate();
            ending.push(job.task.take());
        });
        ending.sort_by_cached_key(|task| task.index);
        for mut task in ending {
            tasks.cancel_drained(task.index, waker);
            tasks.settle_waiting(&mut task, Cancelled);
        }
        tasks.cancel_drained(usize::MAX, waker);
    }
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> Tasks<P, S> {
    /// Asked before each attempt, and before each retry is decided.
    pub(super) fn poll_shutdown(&mut self, waker: &Waker) -> Shutdown {
        let Some(state) = self.shutdown.get() else { return Shutdown::No };
        state.asked = state.asked.max(self.hooks.poll_shutdown(&mut Context::from_waker(waker)));
        state.asked
    }

    pub(super) fn shutdown(&self) -> Shutdown {
        self.shutdown.get_ref().map_or(Shutdown::No, |state| state.asked)
    }

    pub(crate) fn is_shut_down(&self) -> bool {
        self.shutdown() != Shutdown::No
    }

    fn cancel_input(&mut self) {
        if self.input.has_ended() {
            return;
        }
        let error = self.error_for(Cancelled);
        self.results.cancel(|| match P::Launch::hand_back::<P::Value, _>(None, Err(error)) {
            Err(error) => error,
            Ok(_) => unreachable!("it was given an error"),
        });
        self.input.source.unsort();
    }

    /// Cancels the tasks before `index` that the input has taken out of the caller's hands.
    fn cancel_drained(&mut self, index: usize, waker: &Waker) {
        while P::Input::DRAINS && !self.input.has_ended() && self.input.next_index() < index {
            let mut work = None;
            if let Some(index) = self.take(&mut work, waker) {
                self.deliver(index, 0, Some(&mut work), Err(self.error_for(Cancelled)), true);
            }
        }
    }
}
