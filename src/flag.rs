//! A yes or no in a chain's type.

pub trait Flag {
    const ON: bool;

    /// `A` for yes, and `B` for no.
    type Either<A, B>;
    type If<A: Flag, B: Flag>: Flag;

    fn either<T, A, B>(
        value: T,
        yes: impl FnOnce(T) -> A,
        no: impl FnOnce(T) -> B,
    ) -> Self::Either<A, B>;

    fn if_on<T>(value: &Self::Either<T, ()>) -> Option<&T>;

    fn if_on_mut<T>(value: &mut Self::Either<T, ()>) -> Option<&mut T>;
}

pub enum Yes {}
pub enum No {}

impl Flag for Yes {
    const ON: bool = true;

    type Either<A, B> = A;
    type If<A: Flag, B: Flag> = A;

    fn either<T, A, B>(value: T, yes: impl FnOnce(T) -> A, _: impl FnOnce(T) -> B) -> A {
        yes(value)
    }

    fn if_on<T>(value: &T) -> Option<&T> {
        Some(value)
    }

    fn if_on_mut<T>(value: &mut T) -> Option<&mut T> {
        Some(value)
    }
}

impl Flag for No {
    const ON: bool = false;

    type Either<A, B> = B;
    type If<A: Flag, B: Flag> = B;

    fn either<T, A, B>(value: T, _: impl FnOnce(T) -> A, no: impl FnOnce(T) -> B) -> B {
        no(value)
    }

    fn if_on<T>(_: &()) -> Option<&T> {
        None
    }

    fn if_on_mut<T>(_: &mut ()) -> Option<&mut T> {
        None
    }
}

/// A `T` if the flag is on. If it is off, `T` takes no room, links no code, and needn't be `Send`.
pub(crate) struct IfOn<F: Flag, T>(F::Either<T, ()>);

impl<F: Flag, T> IfOn<F, T> {
    pub(crate) fn new(make: impl FnOnce() -> T) -> Self {
        Self(F::either(make, |make| make(), drop))
    }

    pub(crate) fn get(&mut self) -> Option<&mut T> {
        F::if_on_mut::<T>(&mut self.0)
    }

    pub(crate) fn get_ref(&self) -> Option<&T> {
        F::if_on::<T>(&self.0)
    }
}
