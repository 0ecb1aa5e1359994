use alloc::vec::Vec;

/// The most that is reserved on the word of a `size_hint`.
const TRUSTED_BYTES: usize = 16 * 1024;

/// Takes results in any order, and gives them back in input order.
pub(super) struct Results<R>(Vec<Option<R>>);

impl<R> Results<R> {
    pub(super) fn new() -> Self {
        Self(Vec::new())
    }

    pub(super) fn reserve(&mut self, expected: usize) {
        self.0.reserve_exact(expected.min(TRUSTED_BYTES / size_of::<Option<R>>().max(1)));
    }

    #[inline]
    pub(super) fn put(&mut self, index: usize, result: R) {
        if index >= self.0.len() {
            self.extend_to(index);
        }
        self.0[index] = Some(result);
    }

    #[inline]
    fn extend_to(&mut self, index: usize) {
        self.0.resize_with(index + 1, || None);
    }

    pub(super) fn finish(&mut self) -> Vec<R> {
        let results = core::mem::take(&mut self.0).into_iter();
        results.map(|result| result.expect("every task taken has settled")).collect()
    }
}
