//! Lines that are safe for a terminal, and the progress bar below them.

use indicatif::{ProgressBar, ProgressStyle};
use std::io::{self, Write};

/// indicatif pads the line to the full width, so a terminal's `^C` would wrap and strand a copy of
/// the bar. Moving the cursor back at the end leaves room for it.
const BAR: &str = "{bar:30} {pos}/{len} {msg}    \x1b[4D";

/// Standard error.
#[derive(Clone)]
pub struct Console {
    /// indicatif hides it when standard error is no terminal.
    bar: ProgressBar,
}

impl Console {
    pub fn new(total: usize) -> Self {
        let style = ProgressStyle::with_template(BAR);
        let bar = ProgressBar::new(total as u64).with_style(style.expect("the template is valid"));
        bar.tick();
        Self { bar }
    }

    pub fn advance(&self, failed: usize) {
        if failed > 0 {
            self.bar.set_message(format!("({failed} failed)"));
        }
        self.bar.inc(1);
    }

    /// Prints above the bar. `ProgressBar::println` would print nothing while the bar is hidden.
    pub fn note(&self, message: &str) {
        self.bar.suspend(|| write_line(io::stderr(), message).ok());
    }

    pub fn clear_bar(&self) {
        self.bar.finish_and_clear();
    }
}

/// `println!` would panic on a closed pipe.
pub fn write_line(mut output: impl Write, line: &str) -> io::Result<()> {
    writeln!(output, "{}", printable(line))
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
