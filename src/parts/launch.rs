//! How a task becomes an attempt.

use core::convert::Infallible;
use core::marker::PhantomData;

/// A future, or a closure that makes one. `Kind` keeps the two impls apart, and is inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a task",
    label = "a task is a future, or a closure without arguments that returns one",
    note = "map each item to a task first: `.map(|item| work(item))`, or `.map(|item| move || work(item))` to allow retries"
)]
pub trait Task<Kind> {
    type Future: Future<Output = Self::Output>;
    type Output;

    fn start(self) -> Self::Future;
}

pub enum IsFuture {}
pub enum IsFactory {}

impl<F: Future> Task<IsFuture> for F {
    type Future = F;
    type Output = F::Output;

    #[inline]
    fn start(self) -> F {
        self
    }
}

impl<T: FnOnce() -> F, F: Future> Task<IsFactory> for T {
    type Future = F;
    type Output = F::Output;

    #[inline]
    fn start(self) -> F {
        self()
    }
}

pub trait LaunchTypes {
    type Task;
    /// What a lane keeps of a task, to start it again.
    type Factory;
    type Attempt;
}

pub trait Launch: LaunchTypes {
    fn retries(&self) -> u32;

    fn first_attempt(task: Self::Task, keep: &mut Option<Self::Factory>) -> Self::Attempt;

    fn next_attempt(factory: &mut Self::Factory) -> Self::Attempt;
}

/// Each task `T` is used up by its only attempt `F`.
pub struct Once<K, T, F>(pub(crate) PhantomData<fn(K, T) -> F>);

impl<K, T, F> LaunchTypes for Once<K, T, F> {
    type Task = T;
    type Factory = Infallible;
    type Attempt = F;
}

impl<K, T: Task<K, Future = F>, F> Launch for Once<K, T, F> {
    fn retries(&self) -> u32 {
        0
    }

    #[inline]
    fn first_attempt(task: T, _: &mut Option<Infallible>) -> F {
        task.start()
    }

    fn next_attempt(factory: &mut Infallible) -> F {
        match *factory {}
    }
}
