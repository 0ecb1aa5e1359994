//! A yes or no in a chain's type.

use core::pin::Pin;

pub trait Flag {
    const ON: bool;

    /// `A` for yes, and `B` for no.
    type Either<A, B>;

    fn either<T, A, B>(
        value: T,
        yes: impl FnOnce(T) -> A,
        no: impl FnOnce(T) -> B,
    ) -> Self::Either<A, B>;

    fn into_yes<A, B>(either: Self::Either<A, B>) -> Option<A>;

    fn if_yes<A, B>(either: Pin<&mut Self::Either<A, B>>) -> Option<Pin<&mut A>>;
}

pub enum Yes {}
pub enum No {}

impl Flag for Yes {
    const ON: bool = true;

    type Either<A, B> = A;

    fn either<T, A, B>(value: T, yes: impl FnOnce(T) -> A, _: impl FnOnce(T) -> B) -> A {
        yes(value)
    }

    fn into_yes<A, B>(either: A) -> Option<A> {
        Some(either)
    }

    fn if_yes<A, B>(either: Pin<&mut A>) -> Option<Pin<&mut A>> {
        Some(either)
    }
}

impl Flag for No {
    const ON: bool = false;

    type Either<A, B> = B;

    fn either<T, A, B>(value: T, _: impl FnOnce(T) -> A, no: impl FnOnce(T) -> B) -> B {
        no(value)
    }

    fn into_yes<A, B>(_: B) -> Option<A> {
        None
    }

    fn if_yes<A, B>(_: Pin<&mut B>) -> Option<Pin<&mut A>> {
        None
    }
}
