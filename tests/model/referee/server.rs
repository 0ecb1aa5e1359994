//! What a server has said, and what follows from that whatever the pace. A batch has one for each
//! key, and all callers of a throttle share one.

use super::{Meter, Verdict, require};
use crate::plan::{Host, MILLISECOND};
use std::cell::{RefCell, RefMut};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

/// Refusals of so many different tasks make an outage.
const TASKS_IN_AN_OUTAGE: usize = 4;

/// Refusals may be forgotten when none has followed for this long.
const FORGETS_AFTER: u64 = 10_000 * MILLISECOND;

pub struct Servers(RefCell<BTreeMap<usize, Server>>);

impl Servers {
    pub fn new(hosts: &[Host]) -> Self {
        let server = |host: &Host| Server {
            limit: Some(host.limit.max(1)),
            meter: host.rate.map(Meter::of_starts),
            permits: host.rate.map(Meter::of_starts),
            ..Server::default()
        };
        Self(RefCell::new(hosts.iter().map(server).enumerate().collect()))
    }

    pub fn get(&self, number: usize) -> RefMut<'_, Server> {
        RefMut::map(self.0.borrow_mut(), |servers| servers.entry(number).or_default())
    }
}

#[derive(Default)]
pub struct Server {
    /// Of its throttle, as are the meters.
    limit: Option<usize>,
    meter: Option<Meter>,
    /// Like `meter`, with the permits that may have been granted and not used.
    permits: Option<Meter>,
    pub running: usize,
    pub refusals: u64,
    pub answers: u64,
    pub reported_answers: u64,
    /// The first refusal since the last answer, of those that surely count against it.
    refusing_since: Option<u64>,
    /// The latest of those.
    last_refusal: u64,
    outage: Option<Outage>,
    delays: Vec<Delay>,
    tie: Option<u64>,
}

/// The longest that an outage may have lasted, since the trace doesn't show when the circuit opens.
struct Outage {
    since: u64,
    /// Who was refused.
    tasks: BTreeSet<TaskId>,
    has_delay: bool,
}

/// A caller, and one of its tasks.
pub type TaskId = (usize, usize);

struct Delay {
    begins: u64,
    end: u64,
    /// From when a batch's last probe may ignore it.
    last_probe: u64,
    /// Otherwise it may bind only the task that got it.
    binds_all: bool,
}

impl Server {
    pub fn start(&mut self, now: u64) -> Verdict {
        require!(self.has_place(), "the throttle's limit was passed");
        let binds = |delay: &Delay| {
            delay.binds_all
                && (delay.begins..delay.end).contains(&now)
                && (self.limit.is_some() || now < delay.last_probe)
        };
        require!(!self.delays.iter().any(binds), "an attempt started within the server's delay");
        if let Some(meter) = &mut self.meter {
            require!(meter.may_allow(now, 1), "the throttle's rate was passed");
            meter.charge(now, 1);
        }
        self.may_have_granted(now);
        self.running += 1;
        Ok(())
    }

    pub fn may_have_granted(&mut self, now: u64) {
        self.permits.iter_mut().for_each(|meter| meter.charge(now, 1));
    }

    pub fn answered(&mut self) {
        (self.answers, self.refusing_since) = (self.answers + 1, None);
    }

    /// Only the answer to a probe ends an outage, and an attempt that is older than a refusal may be
    /// none. It started after `refusals_before` of them.
    pub fn answer_is_reported(&mut self, refusals_before: u64) {
        self.reported_answers += 1;
        self.outage.take_if(|_| refusals_before == self.refusals);
    }

    pub fn refused(
        &mut self,
        now: u64,
        task: TaskId,
        delay: u64,
        patience: u64,
        is_evidence: bool,
    ) {
        self.refusals += 1;
        if is_evidence {
            self.refusing_since = self.surely_refusing_since(now).or(Some(now));
            self.last_refusal = now;
        }
        let new = Outage { since: now, tasks: BTreeSet::new(), has_delay: false };
        let outage = self.outage.get_or_insert(new);
        outage.tasks.insert(task);
        outage.has_delay |= delay > 0;
        let last_probe = outage.since + patience;
        self.delays.retain(|delay| now < delay.end);
        self.delays.push(Delay {
            begins: now,
            end: now + delay,
            last_probe,
            binds_all: is_evidence,
        });
    }

    /// An attempt that starts now may have had its permit before the latest refusal.
    pub fn allow_a_tie(&mut self, now: u64) {
        self.delays.last_mut().unwrap().begins += 1;
        self.tie = Some(now);
    }

    /// How many refusals an attempt that starts now surely follows.
    pub fn refusals_before(&self, now: u64) -> u64 {
        self.refusals - u64::from(self.tie == Some(now))
    }

    /// Whether an outage may have lasted so long.
    pub fn was_down_for(&self, patience: u64, now: u64) -> bool {
        self.outage.as_ref().is_some_and(|outage| {
            (outage.has_delay || outage.tasks.len() >= TASKS_IN_AN_OUTAGE)
                && outage.since + patience <= now
        })
    }

    /// Whether a caller of its throttle may give up.
    pub fn outlasts(&self, patience: u64, now: u64) -> bool {
        let runs_out = self.outage.as_ref().map_or(now, |outage| outage.since) + patience;
        self.was_down_for(patience, now)
            || self.delays.iter().any(|delay| delay.end > runs_out.max(now))
    }

    /// What its throttle's status may say.
    pub fn refused_for(&self, now: u64) -> RangeInclusive<Option<u64>> {
        let longest = self.outage.as_ref().map(|outage| now - outage.since);
        self.surely_refusing_since(now).map(|since| now - since)..=longest
    }

    fn surely_refusing_since(&self, now: u64) -> Option<u64> {
        self.refusing_since.filter(|_| now < self.last_refusal + FORGETS_AFTER)
    }

    /// Whether its throttle has no reason to keep a caller waiting.
    pub fn is_open(&self, now: u64) -> bool {
        let rate_allows = self.permits.as_ref().is_none_or(|meter| meter.must_allow(now, 1));
        self.refusals == 0 && self.has_place() && rate_allows
    }

    fn has_place(&self) -> bool {
        self.limit.is_none_or(|limit| self.running < limit)
    }
}
