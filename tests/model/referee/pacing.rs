//! Who may be taken, who may start, and who must.
//!
//! A timer may be late, and one that is due now may not have fired. So most questions come in two
//! forms: whether the batch *may* let a task start, and whether it *must*.

use super::{JOBS_IN_A_GROUP, Meter, Phase, Referee, Sight, Timeout, Verdict, require};
use crate::plan::Shape;
use crate::trace::Permit;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Duty {
    May,
    /// Judged by the timers that were due before now.
    Must,
    /// Judged at rest, when the timers that are due now have fired too.
    MustAtRest,
}

impl Referee<'_> {
    pub(super) fn check_take(&self) -> Verdict {
        require!(!self.must_halt(), "a task was taken after a stop");
        require!(self.has_room(), "a task was taken beyond the limit, the backlog or the window");
        for task in self.waiting().filter(|&task| self.is_new(task)) {
            require!(!self.is_ready(task, Duty::Must), "a task was taken past the ready {task}");
            require!(self.has_slot(), "a task was taken past {task} though none could start");
        }
        Ok(())
    }

    pub(super) fn start(&mut self, task: usize) -> Verdict {
        self.check_limits(task)?;
        self.check_order(task)?;
        self.check_own_delay(task)?;
        self.server(task).start(self.now)?;
        self.note_who_is_passed(task);
        let (now, planned) = (self.now, &self.plan.tasks[task]);
        self.rates.iter_mut().for_each(|meter| meter.charge(now, planned.cost));
        if let Some(rate) = self.plan.pacing.key_rate {
            self.key_rates.entry(planned.key).or_insert(Meter::of_starts(rate)).charge(now, 1);
        }
        self.running += 1;
        self.note_the_load();
        self.set_place_under_key(task, true);
        let refusals_before = self.server(task).refusals_before(now);
        let task = &mut self.tasks[task];
        (task.timeout, task.refusals_before) = (Timeout::counting_from(now), refusals_before);
        (task.phase, task.gives_way) = (Phase::Running { since: now }, false);
        task.attempts += 1;
        task.first_ask.get_or_insert(now);
        Ok(())
    }

    fn note_the_load(&mut self) {
        if self.running > JOBS_IN_A_GROUP {
            self.sights.insert(Sight::SeveralGroups);
        } else if self.plan.limit() == 1 && self.settled > 0 {
            self.sights.insert(Sight::LimitOfOne);
        }
    }

    pub(super) fn set_place_under_key(&mut self, task: usize, has_place: bool) {
        let had_place = std::mem::replace(&mut self.tasks[task].has_place_under_key, has_place);
        let begun = &mut self.begun_by_key[usize::from(self.plan.tasks[task].key)];
        *begun = *begun + usize::from(has_place) - usize::from(had_place);
    }

    fn note_who_is_passed(&mut self, task: usize) {
        if self.plan.options.patience.is_none() || !self.is_new(task) {
            return;
        }
        let key = self.plan.tasks[task].key;
        let has_left =
            |&other: &usize| !self.is_new(other) && !self.tasks[other].has_place_under_key;
        let of_key = |&other: &usize| self.plan.tasks[other].key == key;
        let refused = self.waiting().filter(has_left).filter(of_key).count();
        let begun = self.begun_by_key[usize::from(key)];
        if refused > 0 {
            self.sights.insert(match self.plan.pacing.per_key {
                Some(most) if begun + refused >= most => Sight::RefusedTaskFreesItsPlace,
                _ => Sight::NewTaskPassesRefusedOne,
            });
        }
    }

    fn check_limits(&self, task: usize) -> Verdict {
        require!(!self.must_halt(), "an attempt started after a stop");
        require!(self.is_waiting(task), "started from {:?}", self.tasks[task].phase);
        require!(self.has_slot(), "the limit was passed");
        require!(self.backoff_allows(task, Duty::May), "a retry came early");
        require!(self.key_allows(task, Duty::May), "the limit or the rate of a key was passed");
        require!(self.rates_allow(task, Duty::May), "a rate was passed");
        let has_permits = self.limiters.iter().all(|limiter| limiter.held > self.running);
        require!(has_permits, "an attempt started without a permit");
        let is_late = self.deadline(task).is_some_and(|deadline| deadline < self.now);
        require!(!(is_late && self.is_exact()), "an attempt started after the task's timeout");
        Ok(())
    }

    fn check_order(&mut self, task: usize) -> Verdict {
        // Unpaced retries keep their slots and race for nothing, and `adaptive` holds some back.
        let retries_queue = self.plan.chain.is_paced() && !self.plan.chain.is_adaptive();
        let ahead: Vec<_> = self.waiting().take_while(|&other| other != task).collect();
        for other in ahead {
            if !self.is_ready(other, Duty::Must) || !(self.is_new(other) || retries_queue) {
                continue;
            }
            require!(self.tasks[other].gives_way, "task {other} was overtaken");
            self.tasks[other].gives_way = !self.is_new(task);
        }
        Ok(())
    }

    pub(super) fn check_nothing_could_start(&self) -> Verdict {
        let has_waiting = self.waiting().next().is_some();
        for limiter in &self.limiters {
            let spare = limiter.held - self.running + usize::from(limiter.is_asked);
            require!(spare <= usize::from(has_waiting), "a permit is held or awaited for nobody");
        }
        if self.plan.shape != Shape::Priority && !self.plan.chain.is_paced() {
            let early = self.waiting().find(|&task| self.is_new(task));
            require!(early.is_none(), "task {early:?} was taken before it could start");
        }
        // With keys, a refusal holds back only the tasks of its key.
        let all_may_be_held =
            self.plan.pacing.per_key.is_none() && self.servers.get(0).refusals > 0;
        if self.must_halt() || !self.has_slot() || self.plan.chain.is_adaptive() || all_may_be_held
        {
            return Ok(());
        }
        let mut one_gives_way = false;
        for task in self.waiting().filter(|&task| self.is_ready(task, Duty::May)) {
            // The trace can't show whether a task was really taken from a sorted input.
            let may_be_untaken = self.plan.shape == Shape::Priority && self.is_new(task);
            let rates_allow = match may_be_untaken {
                true => self.rates_allow_taking(task),
                false => self.rates_allow(task, Duty::MustAtRest),
            };
            // If it is first, nobody may overtake it.
            if self.awaits_permit() || !rates_allow {
                return Ok(());
            }
            let (is_ready, gives_way) =
                (self.is_ready(task, Duty::MustAtRest), self.tasks[task].gives_way);
            one_gives_way |= is_ready && gives_way;
            let must_start = is_ready && !gives_way;
            require!(!must_start, "task {task} waits though all limits would let it start");
        }
        if let Some(&(next, arrival)) = self.queue.get(self.taken) {
            let must_take = arrival <= self.now && self.has_room() && self.rates_allow_taking(next);
            require!(!must_take, "task {next} is left in the input though there is room");
        }
        require!(!one_gives_way, "a retry gives way to nobody");
        Ok(())
    }

    pub(super) fn follow_permit(&mut self, index: usize, step: Permit) -> Verdict {
        match step {
            Permit::Asked => {
                self.check_ask(index)?;
                self.limiters[index].is_asked = true;
            }
            Permit::Withdrawn => self.limiters[index].is_asked = false,
            Permit::Granted => {
                self.limiters[index].is_asked = false;
                self.limiters[index].held += 1;
            }
            Permit::Released => {
                self.limiters[index].held -= 1;
                let held = self.limiters[index].held;
                require!(held >= self.running, "a permit was dropped before its attempt");
            }
        }
        Ok(())
    }

    fn check_ask(&self, index: usize) -> Verdict {
        require!(self.limiters.iter().all(|limiter| !limiter.is_asked), "two permits are awaited");
        let has_earlier = self.limiters[..index].iter().all(|limiter| limiter.held > self.running);
        require!(has_earlier, "permits are taken out of order");
        // A later permit follows the first, whatever has become of the task meanwhile.
        let is_ready = |task| self.is_ready(task, Duty::May) && self.rates_allow(task, Duty::May);
        let is_needed = !self.must_halt() && self.has_slot() && self.waiting().any(is_ready);
        require!(index > 0 || is_needed, "a permit is awaited though no attempt is ready");
        Ok(())
    }

    pub(super) fn awaits_permit(&self) -> bool {
        self.limiters.iter().any(|limiter| limiter.is_asked)
    }

    /// Whether a throttle or `wait_out` could be why the task doesn't start. The latter holds nothing
    /// back until the first refusal.
    fn may_be_held(&self, task: usize) -> bool {
        self.plan.chain.is_throttled() || self.server(task).refusals > 0
    }

    /// In the order in which they are to start.
    pub(super) fn waiting(&self) -> impl Iterator<Item = usize> {
        let waiting = || self.unsettled.values().copied().filter(|&task| self.is_waiting(task));
        let retries = waiting().filter(|&task| !self.is_new(task));
        retries.chain(waiting().filter(|&task| self.is_new(task)))
    }

    pub(super) fn is_waiting(&self, task: usize) -> bool {
        matches!(self.tasks[task].phase, Phase::New | Phase::AwaitsRetry { .. })
    }

    fn is_new(&self, task: usize) -> bool {
        self.tasks[task].attempts == 0
    }

    fn has_slot(&self) -> bool {
        self.free_slots(Duty::May) > 0
    }

    pub(super) fn free_slots(&self, duty: Duty) -> usize {
        let without_a_slot = if duty == Duty::May { self.results_without_a_slot.len() } else { 0 };
        let not_yielded = match self.plan.shape {
            Shape::Stream => self.settled - self.given - without_a_slot,
            _ => 0,
        };
        self.plan.limit().saturating_sub(self.running + not_yielded)
    }

    /// Whether it lacks nothing of its own, and so at most what the whole batch shares.
    fn is_ready(&self, task: usize, duty: Duty) -> bool {
        (duty == Duty::May || !self.may_be_held(task))
            && self.backoff_allows(task, duty)
            && self.key_allows(task, duty)
    }

    /// The time up to which the batch may, or must, have seen its sleeps end.
    fn known_time(&self, duty: Duty) -> u64 {
        match duty {
            Duty::May => self.now,
            _ if !self.is_exact() => 0,
            Duty::Must => self.now.saturating_sub(1),
            Duty::MustAtRest => self.now,
        }
    }

    pub(super) fn backoff_allows(&self, task: usize, duty: Duty) -> bool {
        match self.tasks[task].phase {
            Phase::AwaitsRetry { delay, due, .. } => delay == 0 || due <= self.known_time(duty),
            _ => true,
        }
    }

    fn key_allows(&self, task: usize, duty: Duty) -> bool {
        let Some(most) = self.plan.pacing.per_key else { return true };
        if self.plan.chain.is_throttled() {
            return self.is_among_first_of_key(task);
        }
        let key = self.plan.tasks[task].key;
        let has_place = self.tasks[task].has_place_under_key
            || self.begun_by_key[usize::from(key)] < most.max(1);
        has_place && self.key_rates.get(&key).is_none_or(|meter| self.meter_allows(meter, 1, duty))
    }

    fn rates_allow(&self, task: usize, duty: Duty) -> bool {
        self.rates_allow_cost(self.plan.tasks[task].cost, duty)
    }

    /// Until it has taken a task, the batch can't know that it costs nothing.
    fn rates_allow_taking(&self, task: usize) -> bool {
        self.rates_allow_cost(self.plan.tasks[task].cost.max(1), Duty::MustAtRest)
    }

    fn rates_allow_cost(&self, cost: u32, duty: Duty) -> bool {
        self.rates.iter().all(|meter| self.meter_allows(meter, cost, duty))
    }

    fn meter_allows(&self, meter: &Meter, cost: u32, duty: Duty) -> bool {
        match duty {
            Duty::May => meter.may_allow(self.now, cost),
            _ => meter.must_allow(self.known_time(duty), cost),
        }
    }
}
