//! What ends a run early: Ctrl-C, SIGTERM and SIGHUP, or the loader itself.

use crate::console::Console;
use async_signal::{Signal, Signals};
use std::{io, thread, time::Duration};
use tokio_util::sync::CancellationToken;

/// How long a reader may take nothing, once the run is cancelled.
pub const MAX_STALL: Duration = Duration::from_secs(2);

#[derive(Clone, Default)]
pub struct Ending {
    /// Starts nothing more.
    pub stop: CancellationToken,
    /// Also drops what is running.
    pub cancel: CancellationToken,
}

impl Ending {
    /// From now on the signals don't end the process, which first cleans up and reports.
    pub fn on_signals(&self, console: Console) -> io::Result<()> {
        let (ending, signals) = (self.clone(), catch()?);
        thread::spawn(move || {
            for (earlier, signal) in smol::stream::block_on(signals).flatten().enumerate() {
                // The others come only once, and SIGKILL may soon follow.
                if signal == Signal::Int && earlier == 0 {
                    ending.stop.cancel();
                    console
                        .note("stopping: running attempts will finish (Ctrl-C again cancels them)");
                } else if !ending.cancel.is_cancelled() {
                    console.note("cancelling");
                    ending.cancel.cancel();
                }
            }
        });
        Ok(())
    }

    /// To race against a write, so that a cancel ends the run though nothing reads its output.
    pub async fn stalled(&self) -> io::Result<()> {
        self.cancel.cancelled().await;
        smol::Timer::after(MAX_STALL).await;
        Err(io::Error::other("nothing reads standard output"))
    }
}

#[cfg(unix)]
fn catch() -> io::Result<Signals> {
    // SAFETY: ignoring a signal runs no code, and replaces no handler of ours.
    let ignore = |signal| unsafe { libc::signal(signal, libc::SIG_IGN) };
    // A write past `ulimit -f` then fails, as one on a full disk does.
    ignore(libc::SIGXFSZ);
    // A handler would undo `nohup`, which has SIGHUP ignored from the start.
    let hang_up = (ignore(libc::SIGHUP) != libc::SIG_IGN).then_some(Signal::Hup);
    Signals::new([Signal::Int, Signal::Term].into_iter().chain(hang_up))
}

#[cfg(not(unix))]
fn catch() -> io::Result<Signals> {
    Signals::new([Signal::Int])
}
