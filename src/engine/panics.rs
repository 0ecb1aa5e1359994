//! Panics in a task's own code.

use crate::error::Interrupted;
use alloc::{boxed::Box, string::String};
use core::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

type Payload = Box<dyn Any + Send>;

/// By reference, so that the catching is compiled once and not for each closure.
pub(super) fn catch<R>(run: impl FnOnce() -> R) -> Result<R, Payload> {
    let (mut run, mut output) = (Some(run), None);
    let caught = catch_in(&mut || {
        if let Some(run) = run.take() {
            output = Some(run());
        }
    });
    match (caught, output) {
        (Err(payload), _) => Err(payload),
        (Ok(()), Some(output)) => Ok(output),
        (Ok(()), None) => unreachable!("it has run"),
    }
}

fn catch_in(run: &mut dyn FnMut()) -> Result<(), Payload> {
    catch_unwind(AssertUnwindSafe(run))
}

pub(super) fn describe(payload: Payload) -> Interrupted {
    let message = match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => {
            payload.downcast_ref::<&str>().copied().unwrap_or("the payload is not a string").into()
        }
    };
    Interrupted::Panicked { message }
}

/// Calls `drop_next` until it says that nothing is left, and then passes the first panic on. Left to
/// themselves, two destructors that panic would abort the program.
pub(super) fn drop_all(drop_next: &mut dyn FnMut() -> bool) {
    let mut first_panic = None;
    while let Err(payload) = catch_in(&mut || while drop_next() {}) {
        first_panic.get_or_insert(payload);
    }
    if let (Some(payload), false) = (first_panic, std::thread::panicking()) {
        resume_unwind(payload);
    }
}
