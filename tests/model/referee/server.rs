//! What a server has said, and what follows from that whatever the pace. A batch has one for each
//! key, and all callers of a throttle share one.

use super::{Meter, Verdict, require};
use crate::plan::Host;
use std::cell::{RefCell, RefMut};
use std::collections::BTreeMap;

pub struct Servers(RefCell<BTreeMap<usize, Server>>);

impl Servers {
    pub fn new(hosts: &[Host]) -> Self {
        let server = |host: &Host| Server {
            limit: Some(host.limit.max(1)),
            meter: host.rate.map(Meter::of_starts),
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
    /// Of its throttle, as is the meter.
    limit: Option<usize>,
    meter: Option<Meter>,
    pub running: usize,
    first_refusal: Option<u64>,
    last_answer: u64,
    /// The first refusal since the last answer.
    pub down_since: Option<u64>,
    /// When each of its delays ends, and from when a batch's last attempt may ignore it.
    delays: Vec<(u64, u64)>,
}

impl Server {
    pub fn start(&mut self, now: u64) -> Verdict {
        require!(self.has_place(), "the throttle's limit was passed");
        let binds = |&(end, last_attempt): &(u64, u64)| {
            now < end && (self.limit.is_some() || now < last_attempt)
        };
        require!(!self.delays.iter().any(binds), "an attempt started within the server's delay");
        if let Some(meter) = &mut self.meter {
            require!(meter.may_allow(now, 1), "the throttle's rate was passed");
            meter.charge(now, 1);
        }
        self.running += 1;
        Ok(())
    }

    pub fn answered(&mut self, now: u64) {
        (self.last_answer, self.down_since) = (now, None);
    }

    pub fn refused(&mut self, now: u64, delay: u64, patience: u64) {
        self.first_refusal.get_or_insert(now);
        self.down_since.get_or_insert(now);
        self.delays.retain(|&(end, _)| now < end);
        self.delays.extend(self.silent_since().map(|since| (now + delay, since + patience)));
    }

    /// Whether a batch may give up on it.
    pub fn was_silent_for(&self, patience: u64, now: u64) -> bool {
        self.down_since.and(self.silent_since()).is_some_and(|since| since + patience <= now)
    }

    /// Whether a caller of its throttle may give up.
    pub fn outlasts(&self, patience: u64, now: u64) -> bool {
        let runs_out = self.down_since.unwrap_or(now) + patience;
        self.down_since.is_some() && runs_out <= now
            || self.delays.iter().any(|&(end, _)| end > runs_out.max(now))
    }

    /// Whether its throttle has no reason to keep a caller waiting.
    pub fn is_open(&self, now: u64) -> bool {
        let rate_allows = self.meter.as_ref().is_none_or(|meter| meter.must_allow(now, 1));
        self.first_refusal.is_none() && self.has_place() && rate_allows
    }

    fn has_place(&self) -> bool {
        self.limit.is_none_or(|limit| self.running < limit)
    }

    /// An answer to an older attempt doesn't end a batch's hold, and its patience begins anew.
    fn silent_since(&self) -> Option<u64> {
        Some(self.first_refusal?.max(self.last_answer))
    }
}
