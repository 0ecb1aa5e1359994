//! How a run ends: a line for each URL on standard output, and the exit code.

use crate::console::write_line;
use crate::decode::Image;
use crate::error::LoadError;
use crate::link::Link;
use anyhow::Context;
use std::collections::HashSet;
use std::io::{self, ErrorKind};
use std::process::ExitCode;

/// After a stop, `results` may end early, and those of `never_started` only say "cancelled".
pub fn print(
    links: &[Link],
    results: &[Result<Image, LoadError>],
    never_started: &HashSet<usize>,
) -> anyhow::Result<ExitCode> {
    let mut lines = links.iter().map(|Link { index, text: url, .. }| match results.get(*index) {
        Some(Ok(Image { width, height, .. })) => format!("ok {url} {width}x{height}"),
        Some(Err(error)) if !never_started.contains(index) => format!("failed {url} {error}"),
        _ => format!("skipped {url} never tried"),
    });
    match lines.try_for_each(|line| write_line(io::stdout(), &line)) {
        // A reader such as `head` has seen enough.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => {}
        written => written.context("cannot write the report")?,
    }

    let all_loaded = results.len() == links.len() && results.iter().all(Result::is_ok);
    Ok(if all_loaded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub fn fatal(error: anyhow::Error) -> ExitCode {
    write_line(io::stderr(), &format!("error: {error:#}")).ok();
    ExitCode::from(2)
}
