//! What the callers of a case share: the clock, the throttles and the trace.

use crate::clock::{Clock, Kind};
use crate::plan::{Case, Host};
use crate::trace::{Event, Trace};
use futures_settle::{Throttle, ThrottleStatus};
use std::cell::RefCell;
use std::time::Duration;

pub struct Commons {
    pub clock: Clock,
    pub throttles: Vec<Throttle>,
    trace: RefCell<Trace>,
}

impl Commons {
    pub fn new(case: &Case) -> Self {
        let clock = Clock::default();
        let throttles = case.hosts.iter().map(|host| throttle(host, &clock)).collect();
        Self { clock, throttles, trace: RefCell::default() }
    }

    pub fn log(&self, caller: usize, event: Event) {
        self.trace.borrow_mut().push((self.clock.now(), caller, event));
    }

    pub fn statuses(&self) -> Vec<ThrottleStatus> {
        self.throttles.iter().map(Throttle::status).collect()
    }

    /// Once every caller has been dropped.
    pub fn into_trace(self) -> Trace {
        assert_eq!(self.clock.next_time(), None, "a timer was not dropped");
        for status in self.statuses() {
            assert_eq!((status.running, status.queued), (0, 0), "a throttle has lost a place");
        }
        self.trace.into_inner()
    }
}

fn throttle(host: &Host, clock: &Clock) -> Throttle {
    let (teller, sleeper) = (clock.clone(), clock.clone());
    let now = move || Duration::from_nanos(teller.now());
    let sleep = move |span: Duration| sleeper.after(span.as_nanos() as u64, Kind::Library);
    let throttle = Throttle::with_clock(host.limit, now, sleep);
    throttle.set_rates(host.rate.map(Into::into));
    throttle
}
