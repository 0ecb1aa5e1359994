use super::{Output, Settled, Store};
use crate::flag::Flag;

/// The output of `single`.
pub enum Single {}

impl Output for Single {
    type Raw<V, E> = Result<V, E>;
    type Store<V, E> = Option<Result<V, E>>;
    type Whole<V, E, Ends: Flag> = Result<V, E>;

    fn to_result<V, E>(result: Result<V, E>) -> Result<V, E> {
        result
    }

    fn finish<V, E, Ends: Flag>(store: Option<Result<V, E>>, _: bool) -> Result<V, E> {
        store.expect("the task has settled or been cancelled")
    }
}

impl<V, E> Store<V, E> for Option<Result<V, E>> {
    fn put(&mut self, settled: Settled<V, E>) {
        *self = Some(settled.result);
    }

    fn cancel(&mut self, error: impl FnOnce() -> E) {
        if self.is_none() {
            *self = Some(Err(error()));
        }
    }

    fn is_decided(&self) -> bool {
        self.is_some()
    }
}
