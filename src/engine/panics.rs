//! Panics in a task's own code. Without `std` none can be caught.

use crate::error::Interrupted;
#[cfg(feature = "std")]
use {
    alloc::{boxed::Box, string::String},
    core::any::Any,
    std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
};

#[cfg(feature = "std")]
pub(super) fn catch<R>(run: impl FnOnce() -> R) -> Result<R, Interrupted> {
    let (mut run, mut output) = (Some(run), None);
    catch_dyn(&mut || output = run.take().map(|run| run())).map_err(describe)?;
    Ok(output.expect("it has run"))
}

/// By reference, so that the catching is compiled once and not for each closure.
#[cfg(feature = "std")]
fn catch_dyn(run: &mut dyn FnMut()) -> Result<(), Box<dyn Any + Send>> {
    catch_unwind(AssertUnwindSafe(run))
}

#[cfg(feature = "std")]
fn describe(payload: Box<dyn Any + Send>) -> Interrupted {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or(payload.downcast_ref::<&str>().copied());
    Interrupted::Panicked { message: text.unwrap_or("the payload is not a string").into() }
}

/// Calls `clear` until it gets through, and then passes the first panic on, unless another is
/// unwinding already. Left to themselves, two destructors that panic would abort the program.
#[cfg(feature = "std")]
pub(super) fn drop_all(clear: &mut dyn FnMut()) {
    let mut first_panic = None;
    while let Err(payload) = catch_dyn(clear) {
        first_panic.get_or_insert(payload);
    }
    if let (Some(payload), false) = (first_panic, std::thread::panicking()) {
        resume_unwind(payload);
    }
}

#[cfg(not(feature = "std"))]
pub(super) fn catch<R>(run: impl FnOnce() -> R) -> Result<R, Interrupted> {
    Ok(run())
}

#[cfg(not(feature = "std"))]
pub(super) fn drop_all(_: &mut impl FnMut()) {}
