//! A job with no task, whose slots go to the caller.

use super::claim::Claim;
use super::work::Work;
use core::fmt;
use core::pin::Pin;
use core::task::{Context, Poll};

/// The slots of a job made by [`acquire`](super::Scheduler::acquire), which runs until this is
/// dropped. That frees them on any thread, and also in a panic.
///
/// ```
/// # use futures_settle::{Permit, Scheduler};
/// let scheduler = Scheduler::new(1);
/// let permit: Permit = smol::block_on(scheduler.acquire());
/// std::thread::spawn(move || drop(permit)).join().unwrap();
/// assert_eq!(scheduler.running(), 0);
/// ```
#[must_use = "a permit frees its slots as soon as it is dropped"]
pub struct Permit {
    /// Filled in by `hand_over`, before the caller gets the permit.
    claim: Option<Claim>,
}

impl fmt::Debug for Permit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut permit = f.debug_struct("Permit");
        if let Some(claim) = &self.claim {
            permit.field("weight", &claim.weight);
        }
        permit.finish_non_exhaustive()
    }
}

pub(super) struct Acquire;

impl Future for Acquire {
    type Output = Permit;

    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Permit> {
        Poll::Ready(Permit { claim: None })
    }
}

impl Work for Acquire {
    fn clear(self: Pin<&mut Self>) {}

    fn hand_over(claim: &mut Option<Claim>, permit: &mut Permit) {
        permit.claim = claim.take();
    }
}
