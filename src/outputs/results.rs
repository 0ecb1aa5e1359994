use alloc::collections::VecDeque;
use alloc::vec::Vec;

/// The most that is reserved on the word of a `size_hint`.
const TRUSTED_BYTES: usize = 16 * 1024;

/// Takes results in any order, and gives them back in input order.
pub(super) struct Results<R> {
    in_order: Vec<R>,
    /// Those that came early, after a `None` for each that is missing.
    early: VecDeque<Option<R>>,
}

impl<R> Results<R> {
    pub(super) fn new() -> Self {
        Self { in_order: Vec::new(), early: VecDeque::new() }
    }

    pub(super) fn reserve(&mut self, expected: usize) {
        self.in_order.reserve_exact(expected.min(TRUSTED_BYTES / size_of::<R>().max(1)));
    }

    #[inline]
    pub(super) fn put(&mut self, index: usize, result: R) {
        if index == self.in_order.len() && self.early.is_empty() {
            self.in_order.push(result);
        } else {
            self.reorder(index, result);
        }
    }

    #[inline(never)]
    fn reorder(&mut self, index: usize, result: R) {
        place(&mut self.early, index - self.in_order.len(), result);
        while let Some(next) = pop_filled(&mut self.early) {
            self.in_order.push(next);
        }
    }

    pub(super) fn finish(&mut self) -> Vec<R> {
        core::mem::take(&mut self.in_order)
    }
}

/// Puts `result` at `position`, with a gap for each one missing before it.
#[inline]
pub(super) fn place<R>(queue: &mut VecDeque<Option<R>>, position: usize, result: R) {
    if position == queue.len() {
        return queue.push_back(Some(result));
    }
    queue.resize_with(queue.len().max(position + 1), || None);
    queue[position] = Some(result);
}

/// Takes the first result, unless a gap comes first.
#[inline]
fn pop_filled<R>(queue: &mut VecDeque<Option<R>>) -> Option<R> {
    queue.front()?.as_ref()?;
    queue.pop_front()?
}
