//! A line for each URL on standard output, and the exit code.

use crate::console::{Console, write_line};
use crate::decode::Image;
use crate::error::LoadError;
use crate::link::Link;
use crate::signals::Ending;
use crate::spool::Spool;
use anyhow::{bail, ensure};
use futures_settle::Interrupted::Cancelled;
use std::io::{self, ErrorKind, IsTerminal};
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

pub struct Report<'a> {
    console: &'a Console,
    ending: &'a Ending,
    spool: Spool,
    error: Arc<OnceLock<io::Error>>,
    all_loaded: bool,
}

impl<'a> Report<'a> {
    pub fn new(console: &'a Console, ending: &'a Ending) -> Self {
        Self { console, ending, spool: Spool::start(), error: Arc::default(), all_loaded: true }
    }

    pub fn add(&mut self, link: &Link, result: Option<Result<Image, LoadError>>) {
        self.all_loaded &= matches!(result, Some(Ok(_)));
        let url = &link.text;
        let result = result.filter(|result| {
            link.is_tried.get() || !matches!(result, Err(LoadError::Interrupted(Cancelled)))
        });
        let line = match result {
            Some(Ok(Image { width, height, .. })) => format!("ok {url} {width}x{height}"),
            Some(Err(error)) => format!("failed {url} {error}"),
            None => format!("skipped {url} never tried"),
        };
        let shared_screen = io::stdout().is_terminal().then(|| self.console.clone());
        let (stop, write_error) = (self.ending.stop.clone(), self.error.clone());
        self.spool.push(move || {
            let write = || write_line(io::stdout(), &line);
            let written = shared_screen.map_or_else(write, |console| console.above_bar(write));
            // A reader such as `head` has seen enough.
            if let Some(error) = written.err().filter(|e| e.kind() != ErrorKind::BrokenPipe) {
                write_error.set(error).ok();
                stop.cancel();
            }
        });
    }

    pub async fn finish(self) -> anyhow::Result<ExitCode> {
        self.ending.let_ctrl_c_cancel();
        let is_written = self.spool.drain(&self.ending.cancel).await;
        ensure!(is_written, "cannot write the report: nothing reads standard output");
        if let Some(error) = self.error.get() {
            bail!("cannot write the report: {error}");
        }
        Ok(if self.all_loaded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
