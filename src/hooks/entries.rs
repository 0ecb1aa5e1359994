//! What each option adds to a chain's hooks.

use super::{Hooks, Progress, Retrying, Shutdown};
#[cfg(feature = "std")]
use crate::Throttle;
use crate::admission::{Admission, Needs, Slab};
use crate::task::HasItem;
use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use core::pin::Pin;
use core::task::Context;
use core::time::Duration;

pub struct IsBusy<F>(pub(crate) F);

impl<T, E, F: FnMut(&E) -> bool> Hooks<T, E> for IsBusy<F> {
    fn is_busy(&mut self, error: &E) -> bool {
        self.0(error)
    }
}

pub struct IsOverload<F>(pub(crate) F);

impl<T, E, F: FnMut(&E) -> bool> Hooks<T, E> for IsOverload<F> {
    const ADAPTS: bool = true;

    fn is_overload(&mut self, error: &E) -> bool {
        self.0(error)
    }
}

pub struct AllowsRetry<F>(pub(crate) F);

impl<T, E, F: FnMut(&E) -> bool> Hooks<T, E> for AllowsRetry<F> {
    fn allows_retry(&mut self, error: &E) -> bool {
        self.0(error)
    }
}

pub struct Delay<F>(pub(crate) F);

impl<T, E, F: FnMut(&E) -> Option<Duration>> Hooks<T, E> for Delay<F> {
    fn delay(&mut self, error: &E) -> Duration {
        self.0(error).unwrap_or_default()
    }
}

pub struct OfRetries<F>(pub(crate) F);

impl<T, E, F: FnMut(&Retrying<'_, E>)> Hooks<T, E> for OfRetries<F> {
    fn retrying(&mut self, retry: &Retrying<'_, E>) {
        self.0(retry);
    }
}

pub struct OfProgress<F>(pub(crate) F);

impl<T, E, F: FnMut(Progress)> Hooks<T, E> for OfProgress<F> {
    fn settled(&mut self, progress: Progress) {
        self.0(progress);
    }
}

pub struct Signal<F> {
    /// `None` once it has fired.
    future: Option<Pin<Box<F>>>,
    shutdown: Shutdown,
}

impl<F> Signal<F> {
    pub(crate) fn new(future: F, shutdown: Shutdown) -> Self {
        Self { future: Some(Box::pin(future)), shutdown }
    }
}

impl<T, E, F: Future> Hooks<T, E> for Signal<F> {
    fn poll_shutdown(&mut self, cx: &mut Context<'_>) -> Shutdown {
        self.future.take_if(|future| future.as_mut().poll(cx).is_ready());
        if self.future.is_none() { self.shutdown } else { Shutdown::No }
    }
}

pub struct Cost<F>(pub(crate) F);

impl<T: HasItem, E, F: FnMut(&T::Item) -> u32> Hooks<T, E> for Cost<F> {
    fn measure(&mut self, task: &T, needs: &mut Needs, _: &mut Admission) {
        needs.costs.push(self.0(task.item()));
    }
}

/// Turns the caller's keys into numbers.
pub struct Keys<F, K> {
    key_of: F,
    numbers: BTreeMap<K, usize>,
    keys: Slab<K>,
}

impl<F, K> Keys<F, K> {
    pub(crate) fn new(key_of: F) -> Self {
        Self { key_of, numbers: BTreeMap::new(), keys: Slab::default() }
    }
}

impl<T: HasItem, E, F: FnMut(&T::Item) -> K, K: Ord + Clone> Hooks<T, E> for Keys<F, K> {
    fn measure(&mut self, task: &T, needs: &mut Needs, admission: &mut Admission) {
        needs.key = *self.numbers.entry((self.key_of)(task.item())).or_insert_with_key(|key| {
            let number = admission.add_key();
            self.keys.put(number, Box::new(key.clone()));
            number
        });
    }

    fn forget_key(&mut self, number: usize) {
        self.numbers.remove(&*self.keys.remove(number));
    }
}

#[cfg(feature = "std")]
pub struct PanicsAreErrors;

#[cfg(feature = "std")]
impl<T, E> Hooks<T, E> for PanicsAreErrors {
    const CATCHES_PANICS: bool = true;
}

#[cfg(feature = "std")]
impl<T, E> Hooks<T, E> for Throttle {
    fn throttle(&mut self, _: &T) -> Option<Throttle> {
        Some(self.clone())
    }
}

#[cfg(feature = "std")]
pub struct ThrottleOf<F>(pub(crate) F);

#[cfg(feature = "std")]
impl<T: HasItem, E, F: FnMut(&T::Item) -> Throttle> Hooks<T, E> for ThrottleOf<F> {
    fn throttle(&mut self, task: &T) -> Option<Throttle> {
        Some(self.0(task.item()))
    }
}
