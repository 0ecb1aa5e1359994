//! How a task becomes an attempt, and what is kept of it.

use crate::flag::{Flag, No, Yes};
use crate::task::{HasItem, Repeatable, Task};
use core::marker::PhantomData;

/// What a batch keeps of a task once it has started. See [`chain`](crate::chain) for why the types
/// stand apart from [`Launch`].
pub trait Keeps {
    /// Whether a task outlives the start of its first attempt.
    type KeepsTask: Flag;
    /// A value and an error as the caller gets them.
    type Ok<V>;
    type Err<E>;
    /// What this becomes once the chain retries.
    type Retrying: Keeps;
}

/// How a task `T` of the kind `K` becomes an attempt `F`. Tasks go by reference, since they may be
/// large.
#[diagnostic::on_unimplemented(
    message = "retries and `wait_out` need tasks that can be started again",
    label = "each task must come from `.map_task`, or be an `FnMut` closure that makes a future",
    note = "a future runs only once: write `.map_task(|item| work(item))` or `.map(|item| move || work(item))` in place of `.map(|item| work(item))`",
    note = "for one call, write `single(|| work())` in place of `single(work())`",
    note = "a closure that gives its item away can't be called again: use `.map_task`, or write `move || work(item.clone())`"
)]
pub trait Launch<K, T, F>: Keeps {
    fn start(task: &mut Option<T>) -> F;

    /// Drops what is left of the task, or gives its item back with the result.
    fn hand_back<V, E>(
        task: Option<&mut Option<T>>,
        result: Result<V, E>,
    ) -> Result<Self::Ok<V>, Self::Err<E>>;
}

/// A task is used up by its only attempt.
pub enum Once {}

impl Keeps for Once {
    type KeepsTask = No;
    type Ok<V> = V;
    type Err<E> = E;
    type Retrying = Again;
}

#[diagnostic::do_not_recommend]
impl<K, T: Task<K, Future = F>, F> Launch<K, T, F> for Once {
    fn start(task: &mut Option<T>) -> F {
        let Some(task) = task.take() else { unreachable!("it starts only once") };
        task.start()
    }

    fn hand_back<V, E>(task: Option<&mut Option<T>>, result: Result<V, E>) -> Result<V, E> {
        // A destructor that panics after the return value is built would leak that.
        if let Some(task) = task {
            *task = None;
        }
        result
    }
}

/// A task is kept until it settles.
pub enum Again {}

impl Keeps for Again {
    type KeepsTask = Yes;
    type Ok<V> = V;
    type Err<E> = E;
    type Retrying = Self;
}

#[diagnostic::do_not_recommend]
impl<K, T: Repeatable<K, F>, F> Launch<K, T, F> for Again {
    fn start(task: &mut Option<T>) -> F {
        let Some(task) = task else { unreachable!("a task is kept until it settles") };
        task.start_again()
    }

    fn hand_back<V, E>(task: Option<&mut Option<T>>, result: Result<V, E>) -> Result<V, E> {
        <Once as Launch<K, T, F>>::hand_back(task, result)
    }
}

/// As [`Again`], and its item then goes with its result: as an `I` with a value, and as a `J` with
/// an error.
pub struct AgainWithItem<I, J>(PhantomData<fn(I, J) -> (I, J)>);

impl<I, J> Keeps for AgainWithItem<I, J> {
    type KeepsTask = Yes;
    type Ok<V> = (I, V);
    type Err<E> = (J, E);
    type Retrying = Self;
}

#[diagnostic::do_not_recommend]
impl<K, I, J, T, F> Launch<K, T, F> for AgainWithItem<I, J>
where
    T: Repeatable<K, F> + HasItem<Item = I, WithError = J>,
{
    fn start(task: &mut Option<T>) -> F {
        <Again as Launch<K, T, F>>::start(task)
    }

    fn hand_back<V, E>(
        task: Option<&mut Option<T>>,
        result: Result<V, E>,
    ) -> Result<(I, V), (J, E)> {
        let item = task.and_then(Option::take).map(T::into_item);
        match result {
            Ok(value) => Ok((item.expect("a task is kept until it settles"), value)),
            Err(error) => Err((T::with_error(item), error)),
        }
    }
}
