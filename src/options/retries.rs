use super::prelude::*;
use crate::engine::Setup;
use crate::outputs::Fallible;
use crate::parts::launch::{IsFactory, Launch, LaunchTypes, Once};
use crate::parts::plan::WithLaunch;
use crate::parts::{AttemptOf, TaskOf};
use core::marker::PhantomData;

impl<P: Runnable> Batch<P> {
    /// Gives each task up to `retries` more attempts. Its result is that of the last one.
    ///
    /// The tasks must be closures that can be called again. A retry starts at once unless
    /// [`backoff`](Self::backoff) or [`retry_after`](Self::retry_after) delays it.
    ///
    /// A future can't borrow from the closure that made it. For owned items, iterate over references
    /// to them, or have the closure clone the item, or an `Arc` of it, for each attempt.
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
    pub fn retries(
        self,
        retries: u32,
    ) -> Batch<impl Like<WithLaunch<P, Repeat<TaskOf<P>, AttemptOf<P>>>>>
    where
        P::Launch: Repeatable,
        P::Output: Fallible,
    {
        let Setup { input, launch: _, output, clock, policy, limit } = self.into_setup();
        let launch = Repeat { retries, types: PhantomData };
        Batch::<WithLaunch<P, _>>::new(Setup { input, launch, output, clock, policy, limit })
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
    note = "a closure that gives its item away can't be called again: iterate over references with `.iter()`, or write `move || work(item.clone())`"
)]
pub trait Repeatable: LaunchTypes<Task: FnMut() -> <Self as LaunchTypes>::Attempt> {}

#[diagnostic::do_not_recommend]
impl<T: FnMut() -> F, F> Repeatable for Once<IsFactory, T, F> {}

#[diagnostic::do_not_recommend]
impl<T: FnMut() -> F, F> Repeatable for Repeat<T, F> {}

#[diagnostic::on_unimplemented(
    message = "this is a retry option, but the batch has no retries",
    label = "put `.retries(n)` before it in the chain"
)]
pub trait HasRetries {}

#[diagnostic::do_not_recommend]
impl<T, F> HasRetries for Repeat<T, F> {}
