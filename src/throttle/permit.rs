//! Permits for code that sends its own requests.

use super::{Caller, Origin, Throttle};
use crate::error::Interrupted;
use crate::limiter::Verdict;
use core::fmt;
use core::future::poll_fn;
use core::time::Duration;

impl Throttle {
    /// Waits for a permit, for code that sends its own request. The rules are those of
    /// [`wait_out`](crate::Batch::wait_out) with this `patience`, and giving up is
    /// [`Interrupted::Unavailable`].
    ///
    /// The future doesn't borrow the throttle. Dropping it leaves the queue.
    ///
    /// ```
    /// # use futures_settle::Throttle;
    /// # use std::time::Duration;
    /// # async fn send() -> u16 { 200 }
    /// # smol::block_on(async {
    /// let api = Throttle::new(64);
    /// let mut permit = api.acquire(Duration::from_secs(60)).await?;
    /// while send().await == 429 {
    ///     permit = permit.refused(None).await?;
    /// }
    /// permit.answered();
    /// # assert_eq!(api.status().running, 1);
    /// # anyhow::Ok(()) }).unwrap();
    /// ```
    pub fn acquire(
        &self,
        patience: Duration,
    ) -> impl Future<Output = Result<ThrottlePermit, Interrupted>> + Send + Sync + use<> {
        next_permit(Some(Caller::new(self.clone(), Some(patience))))
    }
}

/// The right to make one attempt, from [`Throttle::acquire`].
///
/// It counts against the throttle's limit until it is dropped, on any thread, so it can travel
/// with a body that is still being read. Report the outcome with [`answered`](Self::answered) or
/// [`refused`](Self::refused). Without either, the attempt counts as one that timed out.
#[must_use = "dropping a permit frees it at once"]
pub struct ThrottlePermit(Caller);

impl ThrottlePermit {
    /// Reports that the server answered, with anything but a refusal. Only the first call counts.
    pub fn answered(&mut self) {
        self.0.answered();
    }

    /// Reports a refusal and frees the permit, at once. `delay` is the wait that the server asked for.
    ///
    /// The future waits for this task's next permit, or gives up as [`Interrupted::Unavailable`].
    /// Drop it if the request can't be sent again.
    pub fn refused(
        mut self,
        delay: Option<Duration>,
    ) -> impl Future<Output = Result<Self, Interrupted>> + Send + Sync + use<> {
        let verdict = self.0.refused(delay.unwrap_or_default(), true, Origin::Anywhere);
        next_permit(matches!(verdict, Verdict::Retry(_)).then_some(self.0))
    }
}

/// There is no `caller` for a task that has given up.
async fn next_permit(caller: Option<Caller>) -> Result<ThrottlePermit, Interrupted> {
    let mut caller = caller.ok_or(Interrupted::Unavailable)?;
    poll_fn(|cx| caller.poll_permit(cx)).await.map_err(|_| Interrupted::Unavailable)?;
    Ok(ThrottlePermit(caller))
}

impl fmt::Debug for ThrottlePermit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ThrottlePermit").finish_non_exhaustive()
    }
}
