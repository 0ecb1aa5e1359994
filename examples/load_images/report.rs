//! All output: progress on standard error, and results on standard output.

use crate::decode::Image;
use crate::error::LoadError;
use crate::link::Link;
use anyhow::Context;
use futures_settle::{Progress, Retrying};
use indicatif::{ProgressBar, ProgressStyle};
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

/// indicatif pads the line to the full width, so a terminal's `^C` would wrap and strand a copy of
/// the bar. Moving the cursor back at the end leaves room for it.
const BAR: &str = "{bar:30} {pos}/{len} {msg}    \x1b[4D";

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

    pub fn advance(&self, Progress { failed, .. }: Progress) {
        if failed > 0 {
            self.bar.set_message(format!("({failed} failed)"));
        }
        self.bar.inc(1);
    }

    pub fn retrying(&self, link: &Link, retry: &Retrying<LoadError>) {
        let Retrying { attempt, error, delay, .. } = retry;
        let url = &link.text;
        self.note(&format!("retry {url} in {delay:.0?}, after attempt {attempt}: {error}"));
    }

    /// Prints above the bar. `ProgressBar::println` would print nothing while the bar is hidden.
    pub fn note(&self, message: &str) {
        self.bar.suspend(|| write_line(io::stderr(), message).ok());
    }

    /// `results` ends early if the batch was stopped.
    pub fn report(
        &self,
        links: &[Link],
        results: &[Result<Image, LoadError>],
    ) -> anyhow::Result<ExitCode> {
        self.bar.finish_and_clear();
        let mut lines =
            links.iter().map(|Link { index, text: url, .. }| match results.get(*index) {
                Some(Ok(Image { width, height, .. })) => format!("ok {url} {width}x{height}"),
                Some(Err(error)) => format!("failed {url} {error}"),
                None => format!("skipped {url} never tried"),
            });
        match lines.try_for_each(|line| write_line(io::stdout(), &line)) {
            // A reader such as `head` has seen enough.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => {}
            written => written.context("cannot write the report")?,
        }

        let all_loaded = results.len() == links.len() && results.iter().all(Result::is_ok);
        Ok(if all_loaded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

pub fn fatal(error: anyhow::Error) -> ExitCode {
    write_line(io::stderr(), &format!("error: {error:#}")).ok();
    ExitCode::from(2)
}

/// `println!` would panic on a closed pipe.
fn write_line(mut output: impl Write, line: &str) -> io::Result<()> {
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
