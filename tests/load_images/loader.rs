//! Runs the example as a process.

use std::io::{self, BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

/// Only turns a hang into a failure. No test comes near it.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// Cargo doesn't build examples for `--test load_images`, so what is on disk may be stale.
static EXAMPLE: LazyLock<escargot::CargoRun> = LazyLock::new(|| {
    let build = escargot::CargoBuild::new().example("load_images").current_release();
    build.run().expect("the example builds")
});

pub fn loader(flags: &[&str], urls: &[String]) -> Command {
    with_arguments(EXAMPLE.command(), flags, urls)
}

/// With a limit of the shell's, such as `-n 256`.
#[cfg(unix)]
pub fn loader_under(ulimit: &str, flags: &[&str], urls: &[String]) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!(r#"ulimit {ulimit} && exec "$0" "$@""#)]).arg(EXAMPLE.path());
    with_arguments(shell, flags, urls)
}

fn with_arguments(mut command: Command, flags: &[&str], urls: &[String]) -> Command {
    for variable in ["ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"] {
        command.env_remove(variable).env_remove(variable.to_lowercase());
    }
    // The system may have a proxy too.
    command.args(flags).args(urls).env("NO_PROXY", "127.0.0.1");
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub fn run(flags: &[&str], urls: &[String]) -> Outcome {
    Running::start(&mut loader(flags, urls)).finish()
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: Vec<String>,
    pub stderr: Vec<String>,
}

impl Outcome {
    /// The first word of each line of the report.
    pub fn verdicts(&self) -> Vec<&str> {
        self.stdout.iter().map(|line| line.split(' ').next().unwrap()).collect()
    }

    /// The waits that were announced for `url`, such as `1s`.
    pub fn delays(&self, url: &str) -> Vec<&str> {
        self.stderr.iter().filter_map(|line| delay(line, url)).collect()
    }
}

/// Checks that the report has one failure for each URL, and that each names its cause.
#[track_caller]
pub fn assert_failures(outcome: &Outcome, urls: &[String], causes: &[&str]) {
    assert_eq!((outcome.stdout.len(), causes.len()), (urls.len(), urls.len()), "{outcome:#?}");
    for ((line, url), cause) in outcome.stdout.iter().zip(urls).zip(causes) {
        let given = line.strip_prefix(&format!("failed {url} "));
        assert!(given.is_some_and(|given| given.contains(cause)), "no `{cause}` in: {line}");
    }
    assert_eq!(outcome.code, Some(1));
}

pub fn delay<'a>(line: &'a str, url: &str) -> Option<&'a str> {
    line.strip_prefix(&format!("retry {url} in "))?.split(',').next()
}

pub struct Running {
    pub child: Child,
    stderr: Receiver<String>,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.spawn().unwrap();
        let stderr = lines_of(child.stderr.take());
        Self { child, stderr }
    }

    /// Skips to the next line of standard error that starts with `start`.
    pub fn wait_for(&self, start: &str) -> String {
        let mut lines = std::iter::from_fn(|| next_line(&self.stderr));
        lines.find(|line| line.starts_with(start)).unwrap_or_else(|| panic!("no `{start}` line"))
    }

    #[cfg(unix)]
    pub fn press_ctrl_c(&self) {
        self.signal("INT");
    }

    #[cfg(unix)]
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub fn finish(mut self) -> Outcome {
        let stdout = lines_of(self.child.stdout.take());
        let stdout = std::iter::from_fn(|| next_line(&stdout)).collect();
        let stderr = std::iter::from_fn(|| next_line(&self.stderr)).collect();
        Outcome { code: self.child.wait().unwrap().code(), stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

pub fn lines_of(pipe: Option<impl io::Read + Send + 'static>) -> Receiver<String> {
    let (sender, lines) = channel();
    if let Some(pipe) = pipe {
        thread::spawn(move || {
            BufReader::new(pipe).lines().try_for_each(|line| sender.send(line.unwrap()))
        });
    }
    lines
}

pub fn next_line(lines: &Receiver<String>) -> Option<String> {
    let line = lines.recv_timeout(PATIENCE);
    assert_ne!(line, Err(RecvTimeoutError::Timeout), "the loader hangs");
    line.ok()
}
