use alloc::collections::VecDeque;

/// A queue that is filled in any order. `None` keeps the place of a result that is still to come.
pub(super) struct Places<R>(VecDeque<Option<R>>);

impl<R> Places<R> {
    pub(super) fn new() -> Self {
        Self(VecDeque::new())
    }

    /// Counts the gaps too.
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// Puts `result` at `position`, with a gap for each one missing before it.
    #[inline]
    pub(super) fn put(&mut self, position: usize, result: R) {
        if position == self.len() {
            return self.0.push_back(Some(result));
        }
        self.0.resize_with(self.len().max(position + 1), || None);
        self.0[position] = Some(result);
    }

    #[inline]
    pub(super) fn has_next(&self) -> bool {
        self.0.front().is_some_and(Option::is_some)
    }

    /// Only after `has_next`.
    #[inline]
    pub(super) fn pop(&mut self) -> Option<R> {
        self.0.pop_front().flatten()
    }
}
