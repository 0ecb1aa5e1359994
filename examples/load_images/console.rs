//! Lines that are safe for a terminal, and the progress bar below them.

use crate::spool::Spool;
use indicatif::{ProgressBar, ProgressStyle};
use std::io::{self, Write};
use tokio_util::sync::CancellationToken;

/// indicatif pads the line to the full width, so a terminal's `^C` would wrap and strand a copy of
/// the bar. Moving the cursor back at the end leaves room for it.
const BAR: &str = "{bar:30} {pos}/{len} {msg}    \x1b[4D";

/// Standard error.
#[derive(Clone)]
pub struct Console {
    /// indicatif hides it when standard error is no terminal.
    bar: ProgressBar,
    spool: Spool,
}

impl Console {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template(BAR).expect("the template is valid");
        Self { bar: ProgressBar::no_length().with_style(style), spool: Spool::start() }
    }

    pub fn show_bar(&self, total: usize) {
        self.draw(move |bar| bar.set_length(total as u64));
    }

    pub fn advance(&self, failed: usize) {
        self.draw(move |bar| {
            if failed > 0 {
                bar.set_message(format!("({failed} failed)"));
            }
            bar.inc(1);
        });
    }

    /// Prints above the bar. `ProgressBar::println` would print nothing while the bar is hidden.
    pub fn note(&self, message: &str) {
        let message = message.to_owned();
        self.draw(move |bar| _ = bar.suspend(|| write_line(io::stderr(), &message)));
    }

    /// For other output to the same terminal. It blocks as long as `write` does.
    pub fn above_bar<T>(&self, write: impl FnOnce() -> T) -> T {
        self.bar.suspend(write)
    }

    pub async fn close(&self, cancel: &CancellationToken) {
        self.draw(ProgressBar::finish_and_clear);
        self.spool.drain(cancel).await;
    }

    fn draw(&self, draw: impl FnOnce(&ProgressBar) + Send + 'static) {
        let bar = self.bar.clone();
        self.spool.push(move || draw(&bar));
    }
}

/// In one piece, since both outputs may share a pipe. `println!` would panic on a closed one.
pub fn write_line(mut output: impl Write, line: &str) -> io::Result<()> {
    output.write_all((printable(line) + "\n").as_bytes())
}

/// Spells out whatever could steer a terminal, start a line or reverse the text.
pub fn printable(text: &str) -> String {
    let mut printable = String::new();
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            printable.extend(c.escape_default());
        } else {
            printable.push(c);
        }
    }
    printable
}
