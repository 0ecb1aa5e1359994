//! Flags, and the manners of the output.

use crate::loader::{Running, loader, run};
use crate::server::{Reply, Server};

#[test]
fn help_states_the_limits() {
    let help = run(&["--help"], &[]).stdout.concat();
    for limit in ["32 MiB", "256 MiB", "up to 30s", "up to 60s", "16384 bytes", "1000000 URLs"] {
        assert!(help.contains(limit), "{help}");
    }
}

#[test]
fn a_bad_flag_is_named_before_any_request() {
    let (server, file) = (Server::start(), tempfile::NamedTempFile::new().unwrap());
    let urls = [server.url("/image")];
    let under_a_file = file.path().join("out");
    let timeouts = ["-1", "0", "NaN", "-inf", "1e12", "1e300", "soon"].map(|t| ["--timeout", t]);
    let rates = ["-1", "0", "NaN", "inf", "-inf", "1e-300", "1e300", "fast"].map(|r| ["--rate", r]);
    let others = [
        ["--per-host", "0"],
        ["--per-host", "-1"],
        ["--per-host", "1.5"],
        ["--patience", "0"],
        ["--patience", "-inf"],
        ["--patience", "1e300"],
        ["--limit", "0"],
        ["--retries", "-1"],
        ["--out", under_a_file.to_str().unwrap()],
        ["--input", "-"],
        ["--demo-rate", "5"],
    ];

    for flags in timeouts.iter().chain(&rates).chain(&others) {
        let outcome = run(flags, &urls);
        assert_eq!(outcome.code, Some(2), "{outcome:#?}");
        assert!(outcome.stderr[0].contains(flags[0]), "{outcome:#?}");
        assert_eq!(outcome.stdout, [""; 0]);
    }
    assert_eq!(server.requests(&urls), [0]);
}

#[test]
fn control_characters_are_spelled_out() {
    let server = Server::start();
    let flaky = server.script("/flaky", [Reply::status(500), Reply::png()]);
    let hostile = "\x1b[2J\nok \u{9b}\u{2028}\u{202e}x";
    let escaped = r"\u{1b}[2J\nok \u{9b}\u{2028}\u{202e}x";
    let one_line = format!("{flaky}#{}", hostile.replace('\n', ""));
    let outcome = run(&[], &[one_line, format!("{flaky}#{hostile}")]);

    let one_line = format!("{flaky}#{}", escaped.replace(r"\n", ""));
    let refused = format!("failed {flaky}#{escaped} bad URL: it has a tab or a line break");
    assert_eq!(outcome.stdout, [format!("ok {one_line} 64x48"), refused]);
    assert_eq!(outcome.delays(&one_line), ["1s"]);
    assert!(run(&["--timeout", hostile], &[]).stderr[0].contains(escaped));
}

#[test]
fn a_closed_standard_output_is_no_error() {
    let server = Server::start();
    let urls = [server.script("/held", [Reply::Held])];
    let mut running = Running::start(&mut loader(&[], &urls));
    drop(running.child.stdout.take());
    server.release(&urls[0]);
    let outcome = running.finish();

    assert_eq!(outcome.stderr, [""; 0]);
    assert_eq!(outcome.code, Some(0));
}
