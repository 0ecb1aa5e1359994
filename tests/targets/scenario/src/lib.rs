//! What every target runs. Each `run` takes the target's own `sleep`, and names the first mismatch.
//!
//! Nothing is formatted, which would count towards the library's code size.

#![no_std]

pub mod basic;
pub mod crowded;
mod device;
pub mod paced;

fn ensure(holds: bool, mismatch: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(mismatch) }
}
