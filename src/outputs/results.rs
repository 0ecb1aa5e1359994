use super::places::Places;
use alloc::vec::Vec;

/// The most that is reserved on the word of a `size_hint`.
const TRUSTED_BYTES: usize = 16 * 1024;

/// Takes results in any order, and gives them back in input order.
pub(super) struct Results<R> {
    in_order: Vec<R>,
    /// Those that came before their turn.
    early: Places<R>,
}

impl<R> Results<R> {
    pub(super) fn new() -> Self {
        Self { in_order: Vec::new(), early: Places::new() }
    }

    pub(super) fn reserve(&mut self, expected: usize) {
        self.in_order.reserve_exact(expected.min(TRUSTED_BYTES / size_of::<R>().max(1)));
    }

    #[inline]
    pub(super) fn put(&mut self, index: usize, result: R) {
        if index == self.in_order.len() && self.early.len() == 0 {
            self.in_order.push(result);
        } else {
            self.reorder(index, result);
        }
    }

    #[inline(never)]
    fn reorder(&mut self, index: usize, result: R) {
        self.early.put(index - self.in_order.len(), result);
        while self.early.has_next() {
            self.in_order.extend(self.early.pop());
        }
    }

    pub(super) fn trim(&mut self) {
        self.early.trim();
    }

    pub(super) fn finish(self) -> Vec<R> {
        self.in_order
    }
}
