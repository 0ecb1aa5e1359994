//! Lines that are safe for a terminal, and the progress bar below them.

use crate::{error::LoadError, list::Link};
use futures::channel::oneshot;
use futures_settle::{Progress, Retrying};
use indicatif::{ProgressBar, ProgressStyle};
use std::io::{self, Write};
use std::{sync::mpsc, thread};

/// indicatif pads the line to the full width, so a terminal's `^C` would wrap and strand a copy of
/// the bar. Moving the cursor back at the end leaves room for it.
const BAR: &str = "{bar:30} {pos}/{len} {msg}    \x1b[4D";

type Draw = Box<dyn FnOnce(&ProgressBar) + Send>;

/// Standard error. It is written on a thread of its own, since a full pipe would stall the tasks.
#[derive(Clone)]
pub struct Console {
    /// indicatif hides it when standard error is no terminal.
    pub bar: ProgressBar,
    draws: mpsc::Sender<Draw>,
}

impl Console {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template(BAR).expect("the template is valid");
        let bar = ProgressBar::no_length().with_style(style);
        let (draws, queue) = mpsc::channel::<Draw>();
        let console = Self { bar: bar.clone(), draws };
        thread::spawn(move || queue.iter().for_each(|draw| draw(&bar)));
        console
    }

    pub fn advance(&self, Progress { done, failed, .. }: Progress) {
        self.draw(move |bar| bar.set_message(format!("({failed} failed)")));
        self.draw(move |bar| bar.set_position(done as u64));
    }

    /// A refusal is announced once for its host, and not for each URL.
    pub fn retrying(&self, Link { text, .. }: &Link, retry: &Retrying<LoadError>) {
        if let Retrying { refused: false, attempt, error, delay, .. } = retry {
            self.note(&format!("retry {text} in {delay:.0?}, after attempt {attempt}: {error}"));
        }
    }

    /// Prints above the bar. `ProgressBar::println` would print nothing while the bar is hidden.
    pub fn note(&self, message: &str) {
        let message = message.to_owned();
        self.draw(move |bar| _ = bar.suspend(|| write_line(io::stderr(), &message)));
    }

    /// Waits until all is written.
    pub async fn close(&self) -> io::Result<()> {
        let (last, written) = oneshot::channel();
        self.draw(ProgressBar::finish_and_clear);
        self.draw(move |_| _ = last.send(()));
        written.await.map_err(io::Error::other)
    }

    fn draw(&self, draw: impl FnOnce(&ProgressBar) + Send + 'static) {
        self.draws.send(Box::new(draw)).ok();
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
