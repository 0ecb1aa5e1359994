//! Limits that the batch shares with others.

use alloc::boxed::Box;
use core::pin::Pin;
use core::task::{Context, Poll, ready};

/// Gets a `Permit`, which holds the outputs of all the chain's futures.
pub trait Permits<Permit> {
    fn poll_permit(&mut self, cx: &mut Context<'_>) -> Poll<Permit>;

    /// Drops what has been asked for or got so far.
    fn release(&mut self) {}
}

impl Permits<()> for () {
    fn poll_permit(&mut self, _: &mut Context<'_>) -> Poll<()> {
        Poll::Ready(())
    }
}

/// Awaits the future `F` that `A` makes, while it holds the `Earlier` permits of the chain.
pub struct Acquire<Earlier, A, F> {
    acquire: A,
    future: Pin<Box<Option<F>>>,
    earlier: Option<Earlier>,
}

impl<Earlier, A, F> Acquire<Earlier, A, F> {
    pub(crate) fn new(acquire: A) -> Self {
        Self { acquire, future: Box::pin(None), earlier: None }
    }
}

impl<L, Earlier, A, F> Permits<(Earlier, F::Output)> for (L, Acquire<Earlier, A, F>)
where
    L: Permits<Earlier>,
    A: FnMut() -> F,
    F: Future,
{
    fn poll_permit(&mut self, cx: &mut Context<'_>) -> Poll<(Earlier, F::Output)> {
        let (list, this) = self;
        if this.earlier.is_none() {
            this.earlier = Some(ready!(list.poll_permit(cx)));
            this.future.set(Some((this.acquire)()));
        }
        let future = this.future.as_mut().as_pin_mut().expect("it is made with `earlier`");
        let permit = ready!(future.poll(cx));
        this.future.set(None);
        Poll::Ready((this.earlier.take().expect("it was set above"), permit))
    }

    fn release(&mut self) {
        self.1.future.set(None);
        self.1.earlier = None;
        self.0.release();
    }
}
