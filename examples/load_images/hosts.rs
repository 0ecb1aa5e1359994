//! `--patience`: each request waits for its turn at the host that it goes to.
//!
//! The batch can't go through the throttles itself. It doesn't know where a redirect will lead, and
//! a task that held a turn while it asked for the next could deadlock.

use crate::args::Args;
use crate::console::Console;
use crate::error::LoadError;
use crate::link::Link;
use futures_settle::{Interrupted, IteratorExt, Throttle, single};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::iter;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};
use tokio_util::sync::CancellationToken;

/// A host at its limit refuses some requests and answers others, so not every answer ends a busy
/// spell: only one that comes this long after the last refusal.
const CALM: Duration = Duration::from_secs(5);

pub struct Hosts<'a> {
    args: &'a Args,
    console: &'a Console,
    stop: &'a CancellationToken,
    /// Keeps to `--limit`.
    slots: Semaphore,
    by_name: RefCell<HashMap<String, Rc<Host>>>,
    /// By the index of the link that holds it.
    taken_places: RefCell<HashMap<usize, OwnedSemaphorePermit>>,
}

struct Host {
    throttle: Throttle,
    /// A URL keeps one between its retries, so that a failing host isn't asked faster. It leaves it
    /// when refused, or a few URLs that are always refused would pass for an outage.
    places: Arc<Semaphore>,
    /// Binds the requests that have had their turn, and then had to wait for a slot.
    not_before: Cell<Instant>,
    /// When and how it last refused, during a busy spell.
    refusal: RefCell<Option<(Instant, String)>>,
    is_announced: Cell<bool>,
}

impl<'a> Hosts<'a> {
    pub fn new(args: &'a Args, console: &'a Console, stop: &'a CancellationToken) -> Self {
        let slots = Semaphore::new(args.limit.get().min(Semaphore::MAX_PERMITS));
        Self {
            args,
            console,
            stop,
            slots,
            by_name: RefCell::default(),
            taken_places: RefCell::default(),
        }
    }

    /// Waits for a free slot, but leaves it: a URL takes one only once its turn has come.
    pub async fn room(&self) {
        drop(self.slots.acquire().await);
    }

    /// Takes a place at the link's host, unless it has one.
    pub async fn enter(&self, link: &Link) {
        let has_place = self.taken_places.borrow().contains_key(&link.index);
        let Some(name) = link.host().filter(|_| !has_place) else { return };
        let place = self.host(name).places.clone().acquire_owned();
        if let Some(Ok(place)) = self.stop.run_until_cancelled(place).await {
            self.taken_places.borrow_mut().insert(link.index, place);
        }
    }

    pub fn leave(&self, link: &Link) {
        self.taken_places.borrow_mut().remove(&link.index);
    }

    /// Makes `request` in its turn, and again for as long as the host is only busy.
    pub async fn in_turn<T>(
        &self,
        link: &Link,
        name: &str,
        request: impl AsyncFn() -> Result<T, LoadError>,
    ) -> Result<T, LoadError> {
        let host = self.host(name);
        let attempt = || async {
            let slot = self.stop.run_until_cancelled(self.slot(&host)).await;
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
                self.leave(link);
                host.delay(retry.error.retry_after().min(self.args.patience));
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

    async fn slot(&self, host: &Host) -> SemaphorePermit<'_> {
        loop {
            let slot = self.slots.acquire().await.expect("the semaphore is never closed");
            if Instant::now() >= host.not_before.get() {
                host.delay(self.args.rate.map(|rate| Duration::from_secs_f64(1.0 / rate)));
                return slot;
            }
            drop(slot);
            smol::Timer::at(host.not_before.get()).await;
        }
    }

    fn host(&self, name: &str) -> Rc<Host> {
        let mut by_name = self.by_name.borrow_mut();
        by_name.entry(name.to_owned()).or_insert_with(|| Rc::new(Host::new(self.args))).clone()
    }
}

impl Host {
    fn new(args: &Args) -> Self {
        let throttle = Throttle::new(args.limit_per_host());
        throttle.set_rates(args.rate_per_host());
        Self {
            throttle,
            places: Arc::new(Semaphore::new(args.limit_per_host().min(Semaphore::MAX_PERMITS))),
            not_before: Cell::new(Instant::now()),
            refusal: RefCell::default(),
            is_announced: Cell::default(),
        }
    }

    fn delay(&self, delay: Option<Duration>) {
        self.not_before.set(self.not_before.get().max(Instant::now() + delay.unwrap_or_default()));
    }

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
