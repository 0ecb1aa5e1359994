//! Shared ownership that also works on chips without compare-and-swap.

#[cfg(not(feature = "portable-atomic"))]
pub(crate) use alloc::{sync::Arc, task::Wake};
#[cfg(feature = "portable-atomic")]
pub(crate) use portable_atomic_util::{Arc, task::Wake};
