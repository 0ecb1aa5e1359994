//! `--patience`: each request waits for its turn at the host that it goes to.
//!
//! The batch can't go through the throttles itself. It doesn't know where a redirect will lead, and
//! a task that held a turn while it asked for the next could deadlock.

use crate::args::Args;
use crate::console::Console;
use crate::error::LoadError;
use futures_settle::{Interrupted, IteratorExt, Throttle, single};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::iter;
use std::rc::Rc;
use std::time::{Duration, Instant};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

/// A host at its limit refuses some requests and answers others, so not every answer ends a busy
/// spell: only one that comes this long after the last refusal.
const CALM: Duration = Duration::from_secs(5);

pub struct Hosts<'a> {
    args: &'a Args,
    console: &'a Console,
    stop: &'a CancellationToken,
    /// Keeps to `--limit`. The batch's own limit is higher, as it counts the URLs that wait here.
    slots: Semaphore,
    by_name: RefCell<HashMap<String, Rc<Host>>>,
}

struct Host {
    throttle: Throttle,
    /// When and how it last refused, during a busy spell.
    refusal: RefCell<Option<(Instant, String)>>,
    is_announced: Cell<bool>,
}

impl<'a> Hosts<'a> {
    pub fn new(args: &'a Args, console: &'a Console, stop: &'a CancellationToken) -> Self {
        let slots = Semaphore::new(args.limit.get().min(Semaphore::MAX_PERMITS));
        Self { args, console, stop, slots, by_name: RefCell::default() }
    }

    /// Waits for a free slot, but leaves it: a URL takes one only once its turn has come.
    pub async fn room(&self) {
        drop(self.slots.acquire().await);
    }

    /// Makes `request` in its turn, and again for as long as the host is only busy.
    pub async fn in_turn<T>(
        &self,
        name: &str,
        request: impl AsyncFn() -> Result<T, LoadError>,
    ) -> Result<T, LoadError> {
        let host = self.host(name);
        let attempt = || async {
            let slot = self.stop.run_until_cancelled(self.slots.acquire()).await;
            let _slot = slot.ok_or(Interrupted::Cancelled)?;
            let result = single(request()).attempt_timeout(self.args.timeout).await;
            host.note(result.as_ref().err().filter(|error| error.is_busy()));
            result
        };
        // A batch of one, since `single` can be cancelled but not stopped.
        let mut settled = iter::once(attempt)
            .settle_bounded(1)
            .retries(0)
            .retry_after(LoadError::retry_after)
            .wait_out(LoadError::is_busy, self.args.patience)
            .through(&host.throttle)
            .on_retry(|retry| {
                if !host.is_announced.replace(true) {
                    self.console.note(&format!("waiting for {name}{}", describe(retry.error)));
                }
            })
            .stop_on(self.stop.cancelled())
            .await;

        match settled.results.pop().unwrap_or(Err(Interrupted::Cancelled.into())) {
            Err(LoadError::Interrupted(Interrupted::Unavailable)) => {
                let (_, refusal) = host.refusal.borrow().clone().unzip();
                Err(LoadError::GaveUp(format!("{name}{}", refusal.unwrap_or_default())))
            }
            result => result,
        }
    }

    fn host(&self, name: &str) -> Rc<Host> {
        let mut by_name = self.by_name.borrow_mut();
        let host = by_name.entry(name.to_owned()).or_insert_with(|| {
            let throttle = Throttle::new(self.args.limit_per_host());
            throttle.set_rates(self.args.rate);
            Rc::new(Host { throttle, refusal: RefCell::default(), is_announced: Cell::default() })
        });
        host.clone()
    }
}

impl Host {
    fn note(&self, refusal: Option<&LoadError>) {
        let mut last = self.refusal.borrow_mut();
        if let Some(refusal) = refusal {
            *last = Some((Instant::now(), describe(refusal)));
        } else if last.take_if(|(at, _)| at.elapsed() >= CALM).is_some() {
            self.is_announced.set(false);
        }
    }
}

/// To follow the host's name.
fn describe(refusal: &LoadError) -> String {
    match refusal.retry_after().filter(|delay| !delay.is_zero()) {
        Some(delay) => format!(", which asks for {delay:.0?}: {refusal}"),
        None => format!(": {refusal}"),
    }
}
