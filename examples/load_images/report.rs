//! A line for each URL on standard output.

use crate::console::{Console, write_line};
use crate::{error::LoadError, list::Link, load::Image};
use std::io::{self, ErrorKind, IsTerminal};
use tokio::task::spawn_blocking;

type Loaded = Result<Image, LoadError>;

/// A link that was never tried has no result.
pub async fn print(link: &Link, result: Option<Loaded>, console: &Console) -> io::Result<()> {
    let line = match result {
        Some(Ok(Image { width, height, .. })) => format!("ok {} {width}x{height}", link.text),
        Some(Err(error)) => format!("failed {} {error}", link.text),
        None => format!("skipped {} never tried", link.text),
    };
    let bar = console.bar.clone();
    let write = move || write_line(io::stdout(), &line);
    let shares_screen = io::stdout().is_terminal();
    // On another thread, since a full pipe would stall the tasks, and time them out.
    match spawn_blocking(move || if shares_screen { bar.suspend(write) } else { write() }).await? {
        // A reader such as `head` has seen enough.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}
