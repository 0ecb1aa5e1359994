use alloc::vec::Vec;

/// The most that is reserved on the word of a `size_hint`.
const TRUSTED_BYTES: usize = 16 * 1024;

/// Takes results in any order, and gives them back in input order.
pub(super) struct Results<R> {
    in_order: Vec<R>,
    /// A place for each of those that follow. They move up only when one falls beyond the last
    /// place, since checking after each would cost more than its task.
    later: Vec<Option<R>>,
}

impl<R> Results<R> {
    pub(super) fn new() -> Self {
        Self { in_order: Vec::new(), later: Vec::new() }
    }

    pub(super) fn reserve(&mut self, expected: usize) {
        self.in_order.reserve_exact(expected.min(TRUSTED_BYTES / size_of::<R>().max(1)));
    }

    #[inline]
    pub(super) fn put(&mut self, index: usize, result: R) {
        if index - self.in_order.len() >= self.later.len().max(1) {
            self.make_room(index);
        }
        match self.later.get_mut(index - self.in_order.len()) {
            Some(place) => *place = Some(result),
            None => self.in_order.push(result),
        }
    }

    #[inline(never)]
    fn make_room(&mut self, index: usize) {
        self.move_up();
        while self.later.len() < 2 * (index - self.in_order.len()) {
            self.later.push(None);
        }
    }

    fn move_up(&mut self) {
        let mut moved = 0;
        while let Some(result) = self.later.get_mut(moved).and_then(Option::take) {
            self.in_order.push(result);
            moved += 1;
        }
        self.later.drain(..moved);
    }

    pub(super) fn finish(mut self) -> Vec<R> {
        self.move_up();
        self.in_order
    }
}
