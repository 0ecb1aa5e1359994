//! What a job runs.

use super::claim::Claim;
use crate::lazy::Lazy;
use crate::task::Task;
use core::pin::Pin;

/// `run` returns this as an opaque type, for the reason that [`chain`](crate::chain) gives.
pub trait Work: Future {
    /// Drops the task, or its future.
    fn clear(self: Pin<&mut Self>);

    /// Lets the output take the job's slots, which are otherwise freed as the work ends.
    fn hand_over(_claim: &mut Option<Claim>, _output: &mut Self::Output) {}
}

impl<K, T: Task<K, Future = F>, F: Future> Work for Lazy<K, T, F> {
    fn clear(mut self: Pin<&mut Self>) {
        self.set(Self::Ended);
    }
}
