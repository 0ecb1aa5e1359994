use super::prelude::*;
use crate::engine::Setup;
use crate::outputs::Fallible;
use crate::parts::launch::{IsFactory, Launch, Once};
use core::marker::PhantomData;

impl<I, L: LaunchTypes, O: Output, C: Timing, H: Policy<O::Error>> Batch<Plan<I, L, O, C, H>> {
    /// Gives each task up to `retries` more attempts. Its result is that of the last one.
    ///
    /// The tasks must be closures that can be called again. A retry starts at once unless
    /// [`backoff`](Self::backoff) or [`retry_after`](Self::retry_after) delays it.
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// let mut calls = 0;
    /// let flaky = || {
    ///     calls += 1;
    ///     std::future::ready(if calls < 3 { Err("busy") } else { Ok(calls) })
    /// };
    /// assert_eq!(smol::block_on([flaky].into_iter().settle_bounded(1).retries(2)), [Ok(3)]);
    /// ```
    pub fn retries(self, retries: u32) -> Batch<Plan<I, Repeat<L::Task, L::Attempt>, O, C, H>>
    where
        L: Repeatable,
        O: Fallible,
    {
        let Setup { input, launch: _, output, clock, policy, limit } = self.into_setup();
        let launch = Repeat { retries, types: PhantomData };
        Batch::new(Setup { input, launch, output, clock, policy, limit })
    }
}

/// Each factory `T` is called for every attempt `F`.
pub struct Repeat<T, F> {
    retries: u32,
    types: PhantomData<fn(T) -> F>,
}

impl<T, F> LaunchTypes for Repeat<T, F> {
    type Task = T;
    type Factory = T;
    type Attempt = F;
}

impl<T: FnMut() -> F, F> Launch for Repeat<T, F> {
    fn retries(&self) -> u32 {
        self.retries
    }

    #[inline]
    fn first_attempt(task: T, keep: &mut Option<T>) -> F {
        keep.insert(task)()
    }

    #[inline]
    fn next_attempt(factory: &mut T) -> F {
        factory()
    }
}

#[diagnostic::on_unimplemented(
    message = "`.retries` needs tasks that can be started again",
    label = "each task must be an `FnMut` closure that makes a future",
    note = "a future runs only once: write `.map(|item| move || work(item))` in place of `.map(|item| work(item))`",
    note = "a closure that gives its item away can't be called again: borrow the item, or clone it inside the closure"
)]
pub trait Repeatable {}

#[diagnostic::do_not_recommend]
impl<T: FnMut() -> F, F> Repeatable for Once<IsFactory, T, F> {}

#[diagnostic::do_not_recommend]
impl<T, F> Repeatable for Repeat<T, F> {}

#[diagnostic::on_unimplemented(
    message = "this is a retry option, but the batch has no retries",
    label = "put `.retries(n)` before it in the chain"
)]
pub trait HasRetries {}

#[diagnostic::do_not_recommend]
impl<T, F> HasRetries for Repeat<T, F> {}
