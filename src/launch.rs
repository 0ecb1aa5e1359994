//! How a task becomes an attempt, and what is kept of it.

use crate::task::{HasItem, IsItem, Repeatable, Task};
use core::convert::Infallible;
use core::marker::PhantomData;

/// What a batch keeps of a task once it has started. See [`chain`](crate::chain) for why the types
/// stand apart from [`Launch`].
pub trait Keeps {
    type Kept<T>;
    /// A value or an error as the caller gets it.
    type With<X>;
    /// What this becomes once the chain retries.
    type Retrying: Keeps;
}

/// How a task `T` becomes an attempt `F`.
pub trait Launch<T, F>: Keeps {
    fn first_attempt(task: T, kept: &mut Option<Self::Kept<T>>) -> F;

    fn next_attempt(kept: &mut Self::Kept<T>) -> F;

    /// For a task that will never start.
    fn keep(task: T) -> Option<Self::Kept<T>>;

    fn hand_back<V, E>(
        kept: Option<Self::Kept<T>>,
        result: Result<V, E>,
    ) -> Result<Self::With<V>, Self::With<E>>;
}

/// A task is used up by its only attempt.
pub struct Once<K>(PhantomData<fn(K)>);

impl<K> Keeps for Once<K> {
    type Kept<T> = Infallible;
    type With<X> = X;
    type Retrying = Again<K>;
}

impl<K, T: Task<K, Future = F>, F> Launch<T, F> for Once<K> {
    #[inline]
    fn first_attempt(task: T, _: &mut Option<Infallible>) -> F {
        task.start()
    }

    fn next_attempt(kept: &mut Infallible) -> F {
        match *kept {}
    }

    fn keep(_: T) -> Option<Infallible> {
        None
    }

    #[inline]
    fn hand_back<V, E>(_: Option<Infallible>, result: Result<V, E>) -> Result<V, E> {
        result
    }
}

/// A task is kept until it settles.
pub struct Again<K>(PhantomData<fn(K)>);

impl<K> Keeps for Again<K> {
    type Kept<T> = T;
    type With<X> = X;
    type Retrying = Self;
}

impl<K, T: Repeatable<K, F>, F> Launch<T, F> for Again<K> {
    #[inline]
    fn first_attempt(task: T, kept: &mut Option<T>) -> F {
        kept.insert(task).start_again()
    }

    #[inline]
    fn next_attempt(kept: &mut T) -> F {
        kept.start_again()
    }

    fn keep(task: T) -> Option<T> {
        Some(task)
    }

    #[inline]
    fn hand_back<V, E>(kept: Option<T>, result: Result<V, E>) -> Result<V, E> {
        // A destructor that panics after the return value is built would leak that.
        drop(kept);
        result
    }
}

/// As [`Again`], and its item `I` then goes with its result.
pub struct AgainWithItem<I>(PhantomData<fn(I) -> I>);

impl<I> Keeps for AgainWithItem<I> {
    type Kept<T> = T;
    type With<X> = (I, X);
    type Retrying = Self;
}

impl<I, T: Repeatable<IsItem, F> + HasItem<Item = I>, F> Launch<T, F> for AgainWithItem<I> {
    #[inline]
    fn first_attempt(task: T, kept: &mut Option<T>) -> F {
        Again::<IsItem>::first_attempt(task, kept)
    }

    #[inline]
    fn next_attempt(kept: &mut T) -> F {
        kept.start_again()
    }

    fn keep(task: T) -> Option<T> {
        Some(task)
    }

    #[inline]
    fn hand_back<V, E>(kept: Option<T>, result: Result<V, E>) -> Result<(I, V), (I, E)> {
        let item = kept.expect("a task is kept until it settles").into_item();
        match result {
            Ok(value) => Ok((item, value)),
            Err(error) => Err((item, error)),
        }
    }
}

#[diagnostic::on_unimplemented(
    message = "retries need tasks that can be started again",
    label = "each task must come from `.map_task`, or be an `FnMut` closure that makes a future",
    note = "a future runs only once: write `.map_task(|item| work(item))` or `.map(|item| move || work(item))` in place of `.map(|item| work(item))`",
    note = "for one call, write `single(|| work())` in place of `single(work())`",
    note = "a closure that gives its item away can't be called again: use `.map_task`, or write `move || work(item.clone())`"
)]
pub trait CanRetry<T, F>: Keeps<Retrying: Launch<T, F>> {}

#[diagnostic::do_not_recommend]
impl<K, T: Repeatable<K, F>, F> CanRetry<T, F> for Once<K> {}

#[diagnostic::do_not_recommend]
impl<K, T: Repeatable<K, F>, F> CanRetry<T, F> for Again<K> {}

#[diagnostic::do_not_recommend]
impl<I, T: Repeatable<IsItem, F> + HasItem<Item = I>, F> CanRetry<T, F> for AgainWithItem<I> {}
