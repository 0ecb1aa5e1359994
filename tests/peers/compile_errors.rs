//! The compile errors that the manual quotes, each beside the code that mends it.

use std::fs;
use std::path::Path;
use std::process::Command;

/// Checks `source` as the library of a user's crate, and gives rustc's errors.
fn check(source: &str) -> Result<(), String> {
    let project = Path::new(env!("CARGO_TARGET_TMPDIR")).join("peers");
    let backon = r#"backon = { version = "1", default-features = false }"#;
    let futures =
        r#"futures = { version = "0.3", default-features = false, features = ["alloc"] }"#;
    crate::user_crate::create(&project, "peers", &[], &[backon, futures]);
    fs::write(project.join("src/lib.rs"), source).unwrap();

    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["check", "--offline", "--quiet", "--color=never", "--target-dir=target"]);
    let output = cargo.current_dir(project).output().unwrap();
    if output.status.success() { Ok(()) } else { Err(String::from_utf8(output.stderr).unwrap()) }
}

#[track_caller]
fn assert_refused(source: &str, phrase: &str) {
    let errors = check(source).expect_err("it compiles");
    assert!(errors.contains(phrase), "{errors}");
}

fn spawning(chain: &str) -> String {
    format!(
        "use futures::{{StreamExt, stream}};
        use futures_settle::IteratorExt;
        async fn measure(name: &str) -> usize {{ name.len() }}
        fn spawn(_: impl Future<Output = Vec<usize>> + Send + 'static) {{}}
        pub fn case(names: Vec<String>) {{
            spawn(async move {{
                let tasks = names.iter().map(|name| measure(name));
                {chain}.await
            }});
        }}"
    )
}

fn glob_imports(more: &str) -> String {
    format!(
        "use backon::*;
        use futures_settle::*;
        {more}
        pub fn case() {{ let _ = Backoff::constant(core::time::Duration::ZERO); }}"
    )
}

/// One test, since the cases share a project.
#[test]
fn each_quoted_error_appears_and_its_remedy_compiles() {
    let buffered = spawning("stream::iter(tasks).buffered(2).collect()");
    assert_refused(&buffered, "implementation of `FnOnce` is not general enough");
    check(&spawning("stream::iter(Vec::from_iter(tasks)).buffered(2).collect()")).unwrap();
    check(&spawning("tasks.join_bounded(2)")).unwrap();

    assert_refused(&glob_imports(""), "`Backoff` is ambiguous");
    check(&glob_imports("use futures_settle::Backoff;")).unwrap();
}
