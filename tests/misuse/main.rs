//! Misuse must fail to compile, with a first error that says what to write.
//!
//! Only our own phrases are compared, and not rustc's whole output, which changes with each release.

mod cases;
#[path = "../support/user_crate.rs"]
mod user_crate;

use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// Names that every case may use.
const PRELUDE: &str = "
    #![allow(unused)]
    use futures::{StreamExt, stream};
    use futures_settle::*;
    use std::{future::pending, io, pin::pin, rc::Rc, time::Duration};
    const SECOND: Duration = Duration::from_secs(1);
    async fn work<T>(_: T) -> io::Result<()> { Ok(()) }
    async fn foreign(_: u8) -> Result<(), std::fmt::Error> { Ok(()) }
    fn factories() -> impl Iterator<Item = fn() -> std::future::Ready<io::Result<()>>> { [].into_iter() }
    const RATE: Rate = Rate::per_second(1);
    struct Unique;
    fn policy() -> RetryPolicy<io::Error> { RetryPolicy::new(1) }
    macro_rules! items { () => { (0..3).map_task(work) } }
    macro_rules! foreign_items { () => { (0..3).map_task(foreign).settle_bounded(2) } }
    macro_rules! keyed { () => { items!().settle_bounded(2).limit_per_key(1, |n| *n) } }
    fn api() -> Throttle { Throttle::with_clock(1, std::time::Instant::now, |_| pending::<()>()) }
    fn assert_send(_: impl Send) {}
    fn assert_unpin(_: impl Unpin) {}
    fn main() {}
";

/// A user's crate, without the default timer.
fn create_project(project: &Path) {
    let futures = r#"futures = { version = "0.3", default-features = false }"#;
    user_crate::create(project, "misuse", &["std"], &[futures]);
}

/// Rustc's first error, without the lines that quote source code.
fn first_error(project: &Path, body: &str) -> Option<String> {
    let source = format!("{PRELUDE}\nasync fn case() {{\n{body};\n}}");
    fs::write(project.join("src/main.rs"), source).unwrap();
    let mut check = Command::new(env!("CARGO"));
    check.args(["check", "--offline", "--quiet", "--color=never", "--target-dir=target"]);
    let output = check.current_dir(project).output().unwrap();
    let printed = String::from_utf8(output.stderr).unwrap();
    let first = printed.split("\nerror").next().unwrap().lines();
    let prose = first.filter(|line| !line.trim_start().starts_with(|c: char| c.is_ascii_digit()));
    (!output.status.success()).then(|| prose.collect::<Vec<_>>().join("\n"))
}

#[test]
fn each_misuse_is_refused_with_its_remedy_and_the_remedy_compiles() {
    let project = &Path::new(env!("CARGO_TARGET_TMPDIR")).join("misuse");
    create_project(project);
    assert_eq!(first_error(project, &cases::REMEDIES.join(";\n")), None);

    let mut unexplained = String::new();
    for (body, phrase) in cases::MISUSES {
        let error = first_error(project, body).unwrap_or_else(|| "it compiles".into());
        println!("{body}\n{error}\n");
        if !error.contains(phrase) {
            unexplained += &format!("{body}\n  should say: {phrase}\n");
        }
    }
    assert!(unexplained.is_empty(), "{unexplained}");
}
