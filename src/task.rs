//! What a task is.

use core::marker::PhantomData;

/// A future, a closure that makes one, or an item from `map_task`. `Kind` keeps the impls apart,
/// and is inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a task",
    label = "a task is a future, or a closure without arguments that returns one",
    note = "map each item to a task first: `.map_task(|item| work(item))`"
)]
pub trait Task<Kind> {
    type Future: Future<Output = Self::Output>;
    type Output;

    fn start(self) -> Self::Future;
}

/// A task that can be started more than once.
pub trait Repeatable<Kind, F> {
    fn start_again(&mut self) -> F;
}

pub enum IsFuture {}
pub enum IsFactory {}
pub enum IsItem {}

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

impl<T: FnMut() -> F, F> Repeatable<IsFactory, F> for T {
    #[inline]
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
    #[inline]
    pub(crate) fn new(item: I, work: W) -> Self {
        Self { item, work, future: PhantomData }
    }
}

impl<I, W: FnOnce(I) -> F, F: Future> Task<IsItem> for ItemTask<I, W, F> {
    type Future = F;
    type Output = F::Output;

    #[inline]
    fn start(self) -> F {
        (self.work)(self.item)
    }
}

impl<I: Clone, W: FnOnce(I) -> F + Clone, F> Repeatable<IsItem, F> for ItemTask<I, W, F> {
    #[inline]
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

    fn item(&self) -> &Self::Item;

    fn into_item(self) -> Self::Item;
}

#[diagnostic::do_not_recommend]
impl<I, W, F> HasItem for ItemTask<I, W, F> {
    type Item = I;

    fn item(&self) -> &I {
        &self.item
    }

    fn into_item(self) -> I {
        drop(self.work);
        self.item
    }
}
