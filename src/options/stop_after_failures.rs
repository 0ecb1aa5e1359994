use super::prelude::*;
use crate::outputs::{Settles, Stoppable};
use crate::parts::input::InOrder;
use crate::parts::plan::WithOutput;
use crate::parts::policy::{Halt, Setting};

impl<P: Runnable> Batch<P> {
    /// Stops, as [`stop_on`](Self::stop_on) does, once `failures` tasks have settled with an error.
    /// 0 means 1.
    ///
    /// Unlike `try_all_bounded`, it lets running attempts finish, and keeps every result.
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// let tasks = ["x", "2", "y", "4"].iter().map(|text| async { text.parse::<u8>() });
    /// let partial = smol::block_on(tasks.settle_bounded(1).stop_after_failures(2));
    /// assert!(matches!(partial.results[..], [Err(_), Ok(2), Err(_)]));
    /// ```
    #[doc(alias = "fail_fast")]
    pub fn stop_after_failures(
        self,
        failures: usize,
    ) -> Batch<impl Like<With<WithOutput<P, Stoppable<P>>, FailuresLeft>>>
    where
        P::Input: InOrder,
        P::Output: Settles,
    {
        let batch = self.without(Setting::FailureLimit).with_output(|_| Stoppable::<P>::default());
        batch.with(FailuresLeft(Some(failures.max(1))))
    }
}

pub struct FailuresLeft(Option<usize>);

impl<E> Policy<E> for FailuresLeft {
    const CAN_HALT: bool = true;

    fn unset(&mut self, setting: Setting) {
        self.0.take_if(|_| setting == Setting::FailureLimit);
    }

    fn poll_halt(&mut self) -> Halt {
        if self.0 == Some(0) { Halt::Stop } else { Halt::No }
    }

    fn settled(&mut self, _: usize, _: u32, failed: bool) {
        self.0 = self.0.map(|left| left.saturating_sub(usize::from(failed)));
    }
}
