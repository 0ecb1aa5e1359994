//! What the user is told while the batch runs.

use crate::console::Console;
use crate::error::LoadError;
use crate::link::Link;
use futures_settle::{Progress, Retrying};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::time::{Duration, Instant};

/// A host at its limit refuses some requests and answers others, so not every answer ends a busy
/// spell: only one that comes this long after the last refusal.
const CALM: Duration = Duration::from_secs(5);

pub struct Watcher<'a> {
    console: Console,
    links: &'a [Link],
    waits_out: bool,
    /// The last refusal of each host that is in a busy spell.
    spells: RefCell<HashMap<&'a str, Instant>>,
    never_started: Cell<usize>,
}

impl<'a> Watcher<'a> {
    pub fn new(console: Console, links: &'a [Link], waits_out: bool) -> Self {
        let (spells, never_started) = Default::default();
        Self { console, links, waits_out, spells, never_started }
    }

    pub fn retrying(&self, &Retrying { index, attempt, error, delay, .. }: &Retrying<LoadError>) {
        let link = &self.links[index];
        match link.host() {
            Some(host) if self.waits_out && error.is_busy() => self.refused(host, error, delay),
            _ => {
                let url = &link.text;
                let line = format!("retry {url} in {delay:.0?}, after attempt {attempt}: {error}");
                self.console.note(&line);
            }
        }
    }

    fn refused(&self, host: &'a str, error: &LoadError, delay: Duration) {
        let begins_spell = self.spells.borrow_mut().insert(host, Instant::now()).is_none();
        if begins_spell {
            self.console.note(&match delay {
                Duration::ZERO => format!("waiting for {host}: {error}"),
                _ => format!("waiting for {host}, which asks for {delay:.0?}: {error}"),
            });
        }
    }

    pub fn settled(&self, Progress { index, attempts, failed, .. }: Progress) {
        if attempts == 0 {
            return self.never_started.set(self.never_started.get() + 1);
        }
        self.console.advance(failed - self.never_started.get());

        let mut spells = self.spells.borrow_mut();
        let host = self.links[index].host().unwrap_or_default();
        if spells.get(host).is_some_and(|last_refusal| last_refusal.elapsed() >= CALM) {
            spells.remove(host);
        }
    }
}
