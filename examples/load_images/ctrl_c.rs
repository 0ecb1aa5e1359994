//! Ctrl-C as futures.

use crate::report::Console;
use futures::channel::oneshot::{Receiver, channel};

/// Gives a future for the first Ctrl-C, and one for the second.
pub fn listen(console: Console) -> Result<(Receiver<()>, Receiver<()>), ctrlc::Error> {
    let (stop, first) = channel();
    let (cancel, second) = channel();
    let mut steps = [
        (stop, "stopping: running attempts will finish (Ctrl-C again cancels them)"),
        (cancel, "cancelling"),
    ]
    .into_iter();

    ctrlc::set_handler(move || {
        if let Some((signal, message)) = steps.next() {
            // The batch may have ended, and then nobody listens.
            if signal.send(()).is_ok() {
                console.note(message);
            }
        }
    })?;
    Ok((first, second))
}
