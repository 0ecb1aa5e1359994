//! Ending early: on a stop, on a cancel, and when the batch is dropped.

use super::records::{Started, Waiting};
use super::tasks::{Supply, Tasks};
use super::{State, trace};
use crate::chain::{Chain, ErrOf, KeptOf, OkOf, Parts};
use crate::error::Interrupted::Cancelled;
use crate::flag::Flag;
use crate::hooks::permits::Permits;
use crate::hooks::signals::Halt;
use crate::input::Input;
use crate::launch::Launch;
use crate::outputs::Store;
use alloc::vec::Vec;
use core::mem;

/// Tasks that are cut short, each with its error.
struct Ended<P: Parts> {
    tasks: Vec<Option<(Started<KeptOf<P>>, P::Error)>>,
    /// Each one's index and position. Sorting these needn't be compiled for each chain.
    order: Vec<(usize, usize)>,
}

impl<P: Parts> Ended<P> {
    fn push(&mut self, task: Started<KeptOf<P>>, error: P::Error) {
        self.order.push((task.index, self.tasks.len()));
        self.tasks.push(Some((task, error)));
    }
}

#[cfg(feature = "std")]
impl<P: Parts> Drop for Ended<P> {
    fn drop(&mut self) {
        super::panics::drop_all(&mut || self.tasks.pop().is_some());
    }
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> State<P, S> {
    /// Polls the signals, and settles the tasks that a new stop or cancel ends.
    #[inline]
    pub(super) fn obey_halt(&mut self) {
        // Once `try_all_bounded` has its error, the other tasks are dropped and not settled.
        if self.tasks.results.is_decided() {
            return;
        }
        let halt = self.tasks.poll_halt();
        if halt != mem::replace(&mut self.obeyed, halt) {
            self.cut_short(halt);
        }
    }

    fn cut_short(&mut self, halt: Halt) {
        let mut ended = Ended { tasks: Vec::new(), order: Vec::new() };
        if halt == Halt::Cancel {
            self.end_running(&mut ended);
            self.tasks.end_input(&mut ended);
        }
        self.tasks.permits.give_up();
        self.tasks.end_waiting(halt, &mut ended);

        ended.order.sort_unstable();
        for &(_, position) in &ended.order {
            if let Some((mut task, error)) = ended.tasks[position].take() {
                self.tasks.settle(&mut task, Err(error), true);
            }
        }
    }

    fn end_running(&mut self, ended: &mut Ended<P>) {
        let mut from = 0;
        while let Some(number) = self.slots.next_occupied(from) {
            let mut slot = self.slots.get(number).expect("it is occupied");
            let panicked = self.tasks.drop_attempt(number, slot.as_mut()).err();
            let running = slot.project().tag;
            running.span = trace::Span::none();
            let error = panicked.unwrap_or_else(|| self.tasks.error_for(Cancelled));
            ended.push(mem::take(&mut running.task), error);
            self.slots.vacate(number);
            from = number + 1;
        }
    }
}

impl<P: Chain, S: Store<OkOf<P>, ErrOf<P>>> Tasks<P, S> {
    fn end_input(&mut self, ended: &mut Ended<P>) {
        if self.supply == Supply::Ended {
            return;
        }
        let error = self.error_for(Cancelled);
        self.results.cancel(|| match P::Launch::hand_back::<P::Value, _>(None, Err(error)) {
            Err(error) => error,
            Ok(_) => unreachable!("it was given an error"),
        });
        if !P::Input::DRAINS {
            return;
        }
        while self.supply != Supply::Ended {
            let index = self.input.next_index(self.taken);
            if let Some(task) = self.take() {
                self.never_started(index, None, task, ended);
            }
        }
    }

    fn end_waiting(&mut self, halt: Halt, ended: &mut Ended<P>) {
        let mut from = 0;
        while let Some(number) = self.waiting.next_number(from) {
            match self.waiting.remove(number) {
                Some(Waiting::New { index, task, .. }) => {
                    if let Some(task) = P::Paced::into_yes::<_, ()>(task) {
                        self.never_started(index, Some(number), task, ended);
                    }
                }
                Some(Waiting::Retry { task, last_error: Some(error) }) if halt == Halt::Stop => {
                    ended.push(task, error);
                }
                Some(Waiting::Retry { task, .. }) => ended.push(task, self.error_for(Cancelled)),
                None => {}
            }
            from = number + 1;
        }
    }

    fn never_started(
        &self,
        index: usize,
        number: Option<usize>,
        task: P::Task,
        ended: &mut Ended<P>,
    ) {
        let kept = P::Launch::keep(task);
        let task = Started { index, order: 0, attempts: 0, retries: 0, number, kept };
        ended.push(task, self.error_for(Cancelled));
    }
}

#[cfg(feature = "std")]
impl<P: Parts, S> Drop for State<P, S> {
    fn drop(&mut self) {
        if self.tasks.unsettled == 0 {
            return;
        }
        let (mut slots_from, mut waiting_from) = (0, 0);
        // Each step is one that can be taken again if it panics.
        super::panics::drop_all(&mut || {
            if let Some(number) = self.slots.next_occupied(slots_from) {
                let mut slot = self.slots.get(number).expect("it is occupied").project();
                slot.future.set(None);
                slot.tag.permit = None;
                slot.tag.task.kept = None;
                slots_from = number + 1;
            } else if let Some(number) = self.tasks.waiting.next_number(waiting_from) {
                *self.tasks.waiting.place(number) = None;
                waiting_from = number + 1;
            } else {
                return false;
            }
            true
        });
    }
}
