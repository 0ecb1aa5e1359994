//! Output on a thread of its own. A write to a full pipe blocks, which on the batch's thread would
//! stall the tasks, and the signals that end them.

use futures::channel::oneshot;
use smol::channel::{Sender, unbounded};
use std::thread;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// How long a reader may take nothing, once the run is cancelled.
pub const MAX_STALL: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Spool {
    writes: Sender<Box<dyn FnOnce() + Send>>,
}

impl Spool {
    pub fn start() -> Self {
        let (writes, queue) = unbounded::<Box<dyn FnOnce() + Send>>();
        thread::spawn(move || {
            while let Ok(write) = queue.recv_blocking() {
                write();
            }
        });
        Self { writes }
    }

    pub fn push(&self, write: impl FnOnce() + Send + 'static) {
        self.writes.try_send(Box::new(write)).ok();
    }

    /// Waits for all that was pushed. Gives `false` if it left a stalled reader after `cancel`.
    pub async fn drain(&self, cancel: &CancellationToken) -> bool {
        let (last, drained) = oneshot::channel();
        self.push(move || _ = last.send(()));
        let stalled = async {
            cancel.cancelled().await;
            let mut waiting = usize::MAX;
            while self.writes.len() < waiting {
                waiting = self.writes.len();
                smol::Timer::after(MAX_STALL).await;
            }
            false
        };
        smol::future::or(async { drained.await.is_ok() }, stalled).await
    }
}
