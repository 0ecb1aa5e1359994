//! Holds all starts while the server refuses everything, and sends probes to see when it is back.

use super::{GRAIN, History, Outage, duration, in_grains};
use core::time::Duration;

/// A probe waits this share of the hold so far. Less costs requests, and more notices late that the
/// server is back.
const PROBE_GROWTH: f64 = 0.5;
/// The longest waits are cut by up to this share at random. Less lets clients keep in step, and more
/// leaves few silences of full length.
const JITTER: f64 = 0.25;
/// A refusal is forgotten after so many of the longest waits. Sooner, a quota would be learnt anew
/// each time. Later, outages that are far apart would be taken for one.
const WAITS_REMEMBERED: u32 = 24;
/// A lull lasts at most so many of them. Less loses costly tasks, and more uses up patience.
const WAITS_IN_A_LULL: u32 = 6;

#[derive(Default)]
pub(super) struct Breaker {
    pub(super) longest_wait: Duration,
    pub(super) outage: Option<Outage>,
    pub(super) delay_ends: Duration,
    hold: Option<Hold>,
    /// Refusals in a row, and the serial and the count of answers at the latest.
    streak: usize,
    last_refused: (u64, u64),
    /// When a refusal last came, or a hold ended.
    last_trouble: Duration,
}

struct Hold {
    /// The attempts after this serial are probes.
    after: u64,
    /// The serial of the probe that is running.
    probe: Option<u64>,
    /// The time set aside for waits so far, and when the latest ends.
    waited: Duration,
    wait_ends: Duration,
    blames_pace: bool,
}

impl Breaker {
    pub(super) fn new(longest_wait: Duration) -> Self {
        Self { longest_wait, ..Self::default() }
    }

    pub(super) fn is_holding(&self) -> bool {
        self.hold.is_some()
    }

    pub(super) fn is_probing(&self, hung_through: u64) -> bool {
        self.hold.as_ref().and_then(|hold| hold.probe).is_some_and(|probe| probe > hung_through)
    }

    pub(super) fn memory(&self) -> Duration {
        self.longest_wait.saturating_mul(WAITS_REMEMBERED)
    }

    pub(super) fn longest_lull(&self) -> Duration {
        self.longest_wait.saturating_mul(WAITS_IN_A_LULL)
    }

    /// How long there has been neither a refusal nor a hold.
    pub(super) fn calm_for(&self, now: Duration) -> Duration {
        if self.is_holding() { Duration::ZERO } else { now.saturating_sub(self.last_trouble) }
    }

    /// Gives whether the attempt is a probe.
    pub(super) fn started(&mut self, serial: u64) -> bool {
        self.hold.as_mut().map(|hold| hold.probe = Some(serial)).is_some()
    }

    pub(super) fn attempt_ended(&mut self, serial: u64) {
        if let Some(hold) = &mut self.hold {
            hold.probe.take_if(|probe| *probe == serial);
        }
    }

    /// If that ends a hold, gives how much of it the pace may be to blame for.
    pub(super) fn answered(&mut self, now: Duration, serial: u64) -> Option<Duration> {
        self.attempt_ended(serial);
        self.outage = None;
        let hold = self.hold.take_if(|hold| serial > hold.after && now >= self.delay_ends)?;
        self.last_trouble = now;
        Some(if hold.blames_pace { hold.waited } else { Duration::ZERO })
    }

    /// Gives the refusals in a row that count against the pace.
    pub(super) fn refused(&mut self, now: Duration, task: &History, blames_pace: bool) -> usize {
        self.attempt_ended(task.serial);
        self.last_trouble = now;
        let outage = self.outage.get_or_insert(Outage { since: now, last_tried: task.began });
        outage.last_tried = outage.last_tried.max(task.began);
        let last = core::mem::replace(&mut self.last_refused, (task.serial, task.answers));
        // Quick refusals arrive among earlier attempts' answers, and slow ones in any order.
        let in_a_row = task.serial == last.0 + 1 || task.answers == last.1;
        self.streak = if in_a_row { self.streak } else { 0 }.saturating_add(blames_pace.into());
        self.streak
    }

    pub(super) fn trip(&mut self, after: u64, blames_pace: bool) {
        let (waited, wait_ends) = Default::default();
        self.hold.get_or_insert(Hold { after, probe: None, waited, wait_ends, blames_pace });
    }

    pub(super) fn hurry(&mut self, starts: u64) {
        self.trip(starts, false);
        self.delay_ends = Duration::ZERO;
        if let Some(hold) = &mut self.hold {
            hold.wait_ends = Duration::ZERO;
        }
    }

    /// How long nothing may start after this refusal.
    pub(super) fn wait_to_probe(
        &mut self,
        now: Duration,
        serial: u64,
        gap: f64,
        delay: Duration,
    ) -> Duration {
        let Some(hold) = &mut self.hold else { return Duration::ZERO };
        let mut wait = delay;
        if !delay.is_zero() {
            self.delay_ends = self.delay_ends.max(now.saturating_add(delay));
        }
        // The attempts that were running when the hold began share one wait.
        if serial > hold.after || hold.waited.is_zero() {
            let jitter = JITTER * fastrand::Rng::with_seed(serial).f64();
            let longest = self.longest_wait.as_secs_f64() * (1.0 - jitter);
            let seconds = gap.max(PROBE_GROWTH * hold.waited.as_secs_f64()).min(longest);
            wait = wait.max(in_grains(duration(seconds))).max(GRAIN);
        }
        let (from, ends) = (hold.wait_ends.max(now), now.saturating_add(wait));
        hold.waited = hold.waited.saturating_add(ends.saturating_sub(from));
        hold.wait_ends = from.max(ends);
        wait
    }
}
