//! Asks every limit who starts next, and only then charges them.

use super::{Limits, Sleeps, Standing};
use core::mem;

pub(crate) enum Next {
    Start(usize),
    /// Nobody here can start, but the input's next task might.
    Take,
    Nobody,
}

impl Limits {
    /// The one question. Asked while a slot is free; `can_take` says that the input may be asked.
    pub(crate) fn next(&mut self, can_take: bool) -> Next {
        loop {
            match self.first_allowed(can_take) {
                Next::Nobody if !self.aside.is_empty() => self.end_standing_aside(),
                next => return next,
            }
        }
    }

    fn first_allowed(&mut self, can_take: bool) -> Next {
        if self.adaptive.as_ref().is_some_and(|adaptive| !adaptive.has_room(self.retry_is_first()))
        {
            return Next::Nobody;
        }
        self.admit_overloaded();
        let may_take_one = can_take && self.new_tasks == 0;
        // The pace chooses between a refused task and a new one, so it must know if there is one.
        if may_take_one && self.waits_out() {
            return Next::Take;
        }
        let Some(first) = self.candidates.first() else {
            let looks_past_keys = can_take
                && self.limit_per_key.is_some()
                && self.rates.iter().all(|(rate, _)| rate.allows(1));
            return if may_take_one || looks_past_keys { Next::Take } else { Next::Nobody };
        };
        let costs = &self.tasks[first.task.number].measured.costs;
        if self.rates.iter().all(|(rate, cost)| rate.allows(cost.map_or(1, |cost| costs[cost]))) {
            Next::Start(first.task.number)
        } else {
            Next::Nobody
        }
    }

    fn retry_is_first(&self) -> bool {
        self.candidates.first().is_some_and(|first| !first.is_new)
    }

    /// Puts the oldest retry that met overload in line, if it may go and no other retry is to.
    fn admit_overloaded(&mut self) {
        while let (Some(adaptive), Some(&task)) = (&self.adaptive, self.overloaded.front()) {
            if self.is_unsettled(task) {
                if self.retry_is_first() || !adaptive.admits_refused(self.tasks[task.number].serial)
                {
                    return;
                }
                self.queue_retry(task);
            }
            self.overloaded.pop_front();
        }
    }

    /// Charges every limit for the task that `next` has named.
    pub(crate) fn started(&mut self, number: usize, slot: usize, sleeps: &mut dyn Sleeps) {
        let task = &mut self.tasks[number];
        let key_number = task.measured.key;
        let key = &mut self.keys[key_number];
        let was = mem::replace(&mut task.standing, Standing::Running(slot));
        match was {
            Standing::New => {
                key.new.pop_front();
                self.new_tasks -= 1;
            }
            Standing::Retry => drop(key.retries.pop()),
            _ => {}
        }
        key.places -= usize::from(was != Standing::Retry);

        for (rate, cost) in &mut self.rates {
            rate.lend(cost.map_or(1, |cost| task.measured.costs[cost]));
        }
        key.rates.iter_mut().for_each(|rate| rate.lend(1));
        if !(self.rates.is_empty() && key.rates.is_empty()) {
            self.unbilled.push(key_number);
        }
        if let Some(adaptive) = &mut self.adaptive {
            task.serial = adaptive.started();
        }
        if let Some(busy) = &mut key.busy {
            busy.started(&mut task.record, sleeps);
        }
        self.key_changed(key_number);
        if was == Standing::New {
            self.end_standing_aside();
        }
    }
}
