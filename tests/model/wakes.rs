//! Notes the wakes of one task's attempt, since they decide whether it gets its timeout afresh.

use futures::task::AtomicWaker;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Wake, Waker};

#[derive(Default)]
pub struct Wakes {
    is_woken: AtomicBool,
    batch: AtomicWaker,
}

impl Wakes {
    pub fn is_woken(&self) -> bool {
        self.is_woken.load(SeqCst)
    }

    /// Gives the waker for this poll, which passes each wake on to `batch`.
    pub fn begin_poll(self: &Arc<Self>, batch: &Waker) -> Waker {
        self.is_woken.store(false, SeqCst);
        self.batch.register(batch);
        self.clone().into()
    }
}

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.is_woken.store(true, SeqCst);
        self.batch.wake();
    }
}
