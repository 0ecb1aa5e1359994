use super::prelude::*;
use crate::input::ByPriority;
use crate::outputs::Order;
use crate::stream::BatchStream;
use crate::task::{HasItem, Repeatable};

/// # Order, watch and take the results
impl<P: Chain> Batch<P> {
    /// Gives each item back with its result: a value becomes `(item, T)` and an error `(item, E)`,
    /// however the task ended. For `settle_bounded`, after
    /// [`map_task`](crate::IteratorExt::map_task).
    ///
    /// After [`try_map_task`](crate::IteratorExt::try_map_task) an error is `(Option<item>, E)`,
    /// with `None` for an error of the input. The other options still see a plain `E`.
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// let tasks = ["1", "x"].into_iter().map_task(|text| async { text.parse::<u8>() });
    /// let results = smol::block_on(tasks.settle_bounded(2).with_items());
    /// assert!(matches!(results[..], [Ok(("1", 1)), Err(("x", _))]));
    /// ```
    pub fn with_items<I>(
        self,
    ) -> Batch<impl Like<with::WithItems<P, I, <P::Task as HasItem>::WithError>>>
    where
        P::Task: HasItem<Item = I> + Repeatable<P::Kind, P::Attempt>,
        P::Output: Settles,
    {
        Batch::<with::WithItems<P, I, _>>::new(self.into_setup())
    }

    /// Calls `callback` once for each task as it settles, cancelled ones too.
    ///
    /// The tasks that `try_all_bounded` drops after an error don't settle, and are not reported.
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// let mut seen = Vec::new();
    /// let tasks = (0..2).map(|n| async move { n });
    /// smol::block_on(tasks.join_bounded(2).on_progress(|p| seen.push((p.done, p.total))));
    /// assert_eq!(seen, [(1, Some(2)), (2, Some(2))]);
    /// ```
    pub fn on_progress<F>(self, callback: F) -> Batch<impl Like<with::OnProgress<P, F>>>
    where
        F: FnMut(Progress),
    {
        Batch::<with::OnProgress<P, F>>::new(self.into_setup().with_hook(OfProgress(callback)))
    }

    /// Starts the tasks with higher keys first, and those with equal keys in input order.
    ///
    /// `key` gets each task's index, once. Results stay in input order. The first poll takes and
    /// sorts the whole iterator, which must be finite, so after a cancel the unstarted tasks are
    /// `Cancelled` too. It can't be combined with a stop option or a stream.
    ///
    /// ```
    /// # use futures_settle::IteratorExt;
    /// let sizes = [10, 300, 20];
    /// let mut order = Vec::new();
    /// let tasks = sizes.iter().map(|size| async move { size * 2 });
    /// let largest_first = tasks.join_bounded(1).priority_by(|index| sizes[index]);
    ///
    /// assert_eq!(smol::block_on(largest_first.on_progress(|p| order.push(p.index))), [20, 600, 40]);
    /// assert_eq!(order, [1, 2, 0]);
    /// ```
    pub fn priority_by<F, K>(self, key: F) -> Batch<impl Like<with::PriorityBy<P, F>>>
    where
        F: FnMut(usize) -> K,
        K: Ord,
        P::Input: Sortable<Iter: Iterator<Item = P::Task>>,
        P::Stops: NeverStops,
    {
        let setup = self.into_setup().map_input(|input| ByPriority::new(input.into_iter(), key));
        Batch::<with::PriorityBy<P, F>>::new(setup)
    }

    /// Yields each task as it settles. For `settle_bounded`, after all other options.
    ///
    /// At most `limit` tasks are running or have a result that is not yet yielded, so endless input
    /// runs in flat memory.
    ///
    /// ```
    /// # use futures::StreamExt;
    /// # use futures_settle::IteratorExt;
    /// # smol::block_on(async {
    /// let endless = (0..).map(|n| async move { u8::try_from(n) });
    /// let mut results = endless.settle_bounded(8).into_stream();
    ///
    /// while let Some(settled) = results.next().await {
    ///     if settled.result.is_err() {
    ///         assert_eq!(settled.index, 256);
    ///         break;
    ///     }
    /// }
    /// # });
    /// ```
    pub fn into_stream(self) -> BatchStream<P>
    where
        P::Input: InOrder,
        P::Output: Settles,
        P::Timed: HasTimer<P::Timer>,
    {
        let setup = self.into_setup();
        let window = setup.settings.limit_with_backlog();
        BatchStream::new(setup, Order::AsSettled, window)
    }

    /// Yields the tasks in input order. For `settle_bounded`, after all other options.
    ///
    /// At most `window` tasks are taken and not yet yielded; a window below `limit` means `limit`.
    /// A larger one lets the batch run on past a slow task, and never runs more than `limit` at
    /// once. To idle no slot, allow `limit` times the ratio of the slowest task to the usual one.
    ///
    /// ```
    /// # use futures::StreamExt;
    /// # use futures_settle::IteratorExt;
    /// let endless = (0..).map(|n| async move { u8::try_from(n) });
    /// let results = endless.settle_bounded(8).into_ordered_stream(64).map(|settled| settled.result);
    /// assert_eq!(smol::block_on(results.take(3).collect::<Vec<_>>()), [Ok(0), Ok(1), Ok(2)]);
    /// ```
    pub fn into_ordered_stream(self, window: usize) -> BatchStream<P>
    where
        P::Input: InOrder,
        P::Output: Settles,
        P::Timed: HasTimer<P::Timer>,
    {
        let setup = self.into_setup();
        let window = window.max(setup.settings.limit);
        BatchStream::new(setup, Order::AsTaken, window)
    }
}
