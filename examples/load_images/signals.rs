//! Ctrl-C and SIGTERM as futures.

use crate::console::Console;
use async_signal::{Signal, Signals};
use futures::channel::oneshot::{Receiver, channel};
use std::{io, thread};

/// From now on these signals wait for [`listen`], and don't end the process. SIGHUP is not among
/// them, since a handler for it would undo `nohup`.
pub fn catch() -> io::Result<Signals> {
    Signals::new([
        Signal::Int,
        #[cfg(unix)]
        Signal::Term,
    ])
}

/// Gives a future that says when to stop, and one that says when to cancel.
pub fn listen(signals: Signals, console: Console) -> (Receiver<()>, Receiver<()>) {
    let (stop, stopped) = channel();
    let (cancel, cancelled) = channel();
    let mut steps = [
        (stop, "stopping: running attempts will finish (Ctrl-C again cancels them)"),
        (cancel, "cancelling"),
    ]
    .into_iter();

    thread::spawn(move || {
        for signal in smol::stream::block_on(signals).flatten() {
            // SIGTERM comes only once, and SIGKILL may soon follow.
            let step = if signal == Signal::Term { steps.next_back() } else { steps.next() };
            let Some((sender, message)) = step else { continue };
            // The batch may have ended, and then nobody listens.
            if sender.send(()).is_ok() {
                console.note(message);
            }
        }
    });
    (stopped, cancelled)
}
