use crate::engine::{Engine, Setup, drop_on_panic};
use crate::parts::clock::{Clock, HasTimer, Used};
use crate::parts::output::{Gather, Output};
use crate::parts::plan::{Timed, With, WithOutput};
use crate::parts::policy::{Halt, Policy, Setting};
use crate::parts::{Parts, Runnable};
use core::fmt;
use core::pin::Pin;
use core::task::{Context, Poll};
use futures::future::FusedFuture;
use pin_project_lite::pin_project;

pin_project! {
    /// Tasks that run under one limit. Set options on it, then await it or make it a stream.
    ///
    /// The methods of [`IteratorExt`](crate::IteratorExt) and
    /// [`TaskStreamExt`](crate::TaskStreamExt) make one. `P` stands for the chain of calls, and
    /// can't be named: to return a batch from a function, write `impl Future<Output = …>`.
    ///
    /// ```
    /// use futures_settle::IteratorExt;
    ///
    /// let tasks = ["1", "x", "3"].iter().map(|text| || async { text.parse::<u8>() });
    /// let batch = tasks.settle_bounded(2).retries(1).on_progress(|p| println!("{} done", p.done));
    /// let results = smol::block_on(batch);
    ///
    /// assert!(matches!(results[..], [Ok(1), Err(_), Ok(3)]));
    /// ```
    ///
    /// # Options
    ///
    /// | To | Call |
    /// | --- | --- |
    /// | retry | [`retries`](Self::retries), [`backoff`](Self::backoff), [`retry_if`](Self::retry_if), [`on_retry`](Self::on_retry) |
    /// | spare a server | [`retry_after`](Self::retry_after), [`retry_budget`](Self::retry_budget), [`adaptive`](Self::adaptive) |
    /// | bound an attempt | [`attempt_timeout`](Self::attempt_timeout), `catch_panics` |
    /// | end early | [`cancel_on`](Self::cancel_on), [`stop_on`](Self::stop_on), [`stop_after_failures`](Self::stop_after_failures) |
    /// | watch or reorder | [`on_progress`](Self::on_progress), [`priority_by`](Self::priority_by) |
    /// | use another clock | [`timer`](Self::timer) |
    ///
    /// In their signatures, read `Batch<impl Like<…>>` as this batch with that option, and
    /// `<… as Output>::Error` as your tasks' error type.
    ///
    /// Retry options come after [`retries`](Self::retries), and a conversion to a stream comes
    /// last. Otherwise order doesn't matter. Given twice, a value replaces the earlier one, while
    /// all callbacks and signals act.
    ///
    /// # Cancelling
    ///
    /// Dropping a batch drops its tasks and the results so far. To keep those, use
    /// [`cancel_on`](Self::cancel_on).
    ///
    /// # Panics
    ///
    /// A panic in a task or a callback drops the other tasks, and propagates. Polling the batch
    /// after that, or after it has completed, panics.
    #[must_use = "a batch does nothing until it is awaited"]
    // Options move the batch, so this keeps them from one that has been polled.
    #[project(!Unpin)]
    pub struct Batch<P: Parts> {
        // `None` once it has completed or panicked.
        engine: Option<Engine<P>>,
    }
}

impl<P: Runnable<Output: Gather, Clock: HasTimer>> Future for Batch<P> {
    type Output = <P::Output as Gather>::Gathered;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let engine = self.project().engine;
        let polled = drop_on_panic(engine, |engine| {
            engine.advance(cx);
            if engine.ledger.is_finished() {
                let stopped = engine.ledger.halt() != Halt::No;
                return Poll::Ready(engine.ledger.setup.output.finish(stopped));
            }
            engine.suspend(cx);
            Poll::Pending
        });
        let polled = polled.expect("`Batch` polled after it completed or panicked");
        if polled.is_ready() {
            *engine = None;
        }
        polled
    }
}

impl<P: Runnable<Output: Gather, Clock: HasTimer>> FusedFuture for Batch<P> {
    fn is_terminated(&self) -> bool {
        self.engine.is_none()
    }
}

impl<P: Parts> fmt::Debug for Batch<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Batch").field(&self.engine).finish()
    }
}

impl<P: Parts> Batch<P> {
    pub(crate) fn new(setup: Setup<P>) -> Self {
        Self { engine: Some(Engine::new(setup)) }
    }

    pub(crate) fn into_setup(self) -> Setup<P> {
        self.engine.expect("only a batch that was never pinned can be moved").ledger.setup
    }
}

/// How options plug in.
impl<P: Runnable> Batch<P> {
    pub(crate) fn with<X>(self, piece: X) -> Batch<With<P, X>> {
        let Setup { input, launch, output, clock, policy, limit } = self.into_setup();
        Batch::new(Setup { input, launch, output, clock, policy: (policy, piece), limit })
    }

    pub(crate) fn without(self, setting: Setting) -> Self {
        let mut setup = self.into_setup();
        setup.policy.unset(setting);
        Batch::new(setup)
    }

    pub(crate) fn with_output<X: Output>(
        self,
        make: impl FnOnce(usize) -> X,
    ) -> Batch<WithOutput<P, X>> {
        let Setup { input, launch, output: _, clock, policy, limit } = self.into_setup();
        Batch::new(Setup { input, launch, output: make(limit), clock, policy, limit })
    }

    pub(crate) fn using_timer(self) -> Batch<Timed<P>> {
        let Setup { input, launch, output, clock, policy, limit } = self.into_setup();
        let clock = Used(clock.into_timer());
        Batch::new(Setup { input, launch, output, clock, policy, limit })
    }
}
