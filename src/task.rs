//! What a task is.

use crate::lazy::Lazy;
use core::marker::PhantomData;

/// A future, a closure that makes one, or an item from `map_task`. `Kind` keeps the impls apart,
/// and is inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a task",
    label = "a task is a future, or a closure without arguments that returns one",
    note = "map each item to a task first: `.map_task(|item| work(item))`"
)]
pub trait Task<Kind>: Sized {
    type Future: Future<Output = Self::Output>;
    type Output;

    /// Takes out an error of the input that stands in its place, as the output that the task settles with.
    fn take_error(_task: &mut Option<Self>) -> Option<<Self::Future as Future>::Output> {
        None
    }

    fn start(self) -> Self::Future;

    /// A future that starts the task at its first poll.
    fn lazy(self) -> Lazy<Kind, Self, Self::Future> {
        Lazy::Unstarted { factory: Some(self), kind: PhantomData }
    }
}

/// A task that can be started more than once.
pub trait Repeatable<Kind, F>: Task<Kind, Future = F> {
    fn start_again(&mut self) -> F;
}

pub enum IsFuture {}
pub enum IsFactory {}
pub enum IsItem {}
pub enum IsItemOrError {}

impl<F: Future> Task<IsFuture> for F {
    type Future = F;
    type Output = F::Output;

    fn start(self) -> F {
        self
    }

    fn lazy(self) -> Lazy<IsFuture, F, F> {
        Lazy::Started { future: self }
    }
}

impl<T: FnOnce() -> F, F: Future> Task<IsFactory> for T {
    type Future = F;
    type Output = F::Output;

    fn start(self) -> F {
        self()
    }
}

impl<T: FnMut() -> F, F: Future> Repeatable<IsFactory, F> for T {
    fn start_again(&mut self) -> F {
        self()
    }
}

/// An item, and the function `W` that makes a future `F` of it.
pub struct ItemTask<I, W, F> {
    pub(crate) item: I,
    work: W,
    future: PhantomData<fn() -> F>,
}

impl<I, W, F> ItemTask<I, W, F> {
    pub(crate) fn new(item: I, work: W) -> Self {
        Self { item, work, future: PhantomData }
    }
}

impl<I, W: FnOnce(I) -> F, F: Future> Task<IsItem> for ItemTask<I, W, F> {
    type Future = F;
    type Output = F::Output;

    fn start(self) -> F {
        (self.work)(self.item)
    }
}

impl<I: Clone, W: FnOnce(I) -> F + Clone, F: Future> Repeatable<IsItem, F> for ItemTask<I, W, F> {
    fn start_again(&mut self) -> F {
        self.work.clone()(self.item.clone())
    }
}

/// A task that has an item.
#[diagnostic::on_unimplemented(
    message = "this option needs each task's item",
    label = "make the tasks with `.map_task(|item| work(item))` in place of `.map`"
)]
pub trait HasItem {
    type Item;
    /// The item as it goes with an error.
    type WithError;

    fn item(&self) -> &Self::Item;

    fn into_item(self) -> Self::Item;

    /// `item` is `None` for an error of the input.
    fn with_error(item: Option<Self::Item>) -> Self::WithError;
}

#[diagnostic::do_not_recommend]
impl<I, W, F> HasItem for ItemTask<I, W, F> {
    type Item = I;
    type WithError = I;

    fn item(&self) -> &I {
        &self.item
    }

    fn into_item(self) -> I {
        drop(self.work);
        self.item
    }

    fn with_error(item: Option<I>) -> I {
        item.expect("this input has no errors")
    }
}

/// A task from `try_map_task`, or the input's error in its place. Only the first kind ever starts.
pub struct ItemOrError<I, W, F, E>(Result<ItemTask<I, W, F>, E>);

impl<I, W: Clone, F, E> ItemOrError<I, W, F, E> {
    pub(crate) fn new(item: Result<I, impl Into<E>>, work: &W) -> Self {
        Self(item.map(|item| ItemTask::new(item, work.clone())).map_err(Into::into))
    }
}

const SETTLED: &str = "an error settles as it is taken";

impl<I, W: FnOnce(I) -> F, F, V, E> Task<IsItemOrError> for ItemOrError<I, W, F, E>
where
    F: Future<Output = Result<V, E>>,
{
    type Future = F;
    type Output = Result<V, E>;

    fn take_error(task: &mut Option<Self>) -> Option<Result<V, E>> {
        task.take_if(|task| task.0.is_err())?.0.err().map(Err)
    }

    fn start(self) -> F {
        self.0.ok().expect(SETTLED).start()
    }
}

impl<I: Clone, W: FnOnce(I) -> F + Clone, F, V, E> Repeatable<IsItemOrError, F>
    for ItemOrError<I, W, F, E>
where
    F: Future<Output = Result<V, E>>,
{
    fn start_again(&mut self) -> F {
        self.0.as_mut().ok().expect(SETTLED).start_again()
    }
}

#[diagnostic::do_not_recommend]
impl<I, W, F, E> HasItem for ItemOrError<I, W, F, E> {
    type Item = I;
    type WithError = Option<I>;

    fn item(&self) -> &I {
        self.0.as_ref().ok().expect(SETTLED).item()
    }

    fn into_item(self) -> I {
        self.0.ok().expect(SETTLED).into_item()
    }

    fn with_error(item: Option<I>) -> Option<I> {
        item
    }
}
