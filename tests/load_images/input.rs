//! `--input`.

use crate::loader::{Outcome, Running, loader, run};
use crate::server::Server;
use std::io::Write;
use std::process::Stdio;
use std::thread;

fn run_file(list: impl AsRef<[u8]>) -> Outcome {
    run_named("list (é).txt", list, &[])
}

pub fn run_named(name: &str, list: impl AsRef<[u8]>, flags: &[&str]) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, list).unwrap();
    run(&[&["--input", path.to_str().unwrap()], flags].concat(), &[])
}

/// Pipes `text` in `times` times. It then ends the input only if `then_ends`.
fn run_piped(text: String, times: usize, then_ends: bool) -> Outcome {
    let mut running = Running::start(loader(&["--input", "-"], &[]).stdin(Stdio::piped()));
    let mut stdin = running.child.stdin.take().unwrap();
    let _writer = thread::spawn(move || {
        stdin.write_all(text.repeat(times).as_bytes()).ok();
        (!then_ends).then_some(stdin)
    });
    running.finish()
}

pub fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[track_caller]
pub fn assert_refused(outcome: &Outcome, cause: &str) {
    assert_eq!((outcome.code, outcome.stdout.len()), (Some(2), 0), "{outcome:#?}");
    let message = outcome.stderr.concat();
    assert!(message.starts_with("error: cannot read --input "), "{message}");
    assert!(message.contains(cause), "{message}");
}

#[test]
fn a_list_gives_the_same_result_however_it_was_saved() {
    let server = Server::start();
    let urls = [server.url("/café?size=1,2#top"), server.url("/it's\"b\"")];
    let [a, b] = &urls;
    let windows = format!("\u{feff}{a}\r\n{b}\r\n");
    let lists: [Vec<u8>; 10] = [
        format!("{a}\n{b}").into(),
        format!("# cats\n\n \t\n  {a}\t\n  # dogs\n\u{a0}{b} \n\n").into(),
        format!("{a}\r{b}\r").into(),
        format!("\"# cats, dogs\"\n \" {a}\" \n\"\"\n\"{}\"\n", b.replace('"', "\"\"")).into(),
        format!("'{a}'\n'{}'\n", b.replace('\'', "''")).into(),
        format!("\u{feff}{a}\n\u{feff}{b}\n").into(),
        [b"# caf\xe9\n", format!("{a}\n{b}\n").as_bytes()].concat(),
        utf16(&windows, u16::to_le_bytes),
        utf16(&windows, u16::to_be_bytes),
        windows.into(),
    ];

    for list in lists {
        let outcome = run_file(&list);
        let expected = urls.each_ref().map(|url| format!("ok {url} 64x48"));
        assert_eq!(outcome.stdout, expected, "{}", list.escape_ascii());
        assert_eq!(outcome.code, Some(0));
    }
}

#[test]
fn a_line_that_is_no_url_fails_alone_with_its_cause() {
    let server = Server::start();
    let url = server.url("/a");
    let start = format!("Url\x1b[2J\nhttp://[\n{url}\tcat\n{url}");
    let outcome = run_file([start.as_bytes(), b"\xe9\n", url.as_bytes()].concat());

    let expected = [
        r"failed Url\u{1b}[2J bad URL: it has no scheme, so start it with https:// or http://"
            .to_owned(),
        "failed http://[ bad URL: invalid IPv6 address".to_owned(),
        format!(r"failed {url}\tcat bad URL: it has a tab or a line break"),
        format!("failed {url}\u{fffd} bad URL: unknown encoding, so save the list as UTF-8"),
        format!("ok {url} 64x48"),
    ];
    assert_eq!(outcome.stdout, expected);
    assert_eq!((outcome.code, server.heads().len()), (Some(1), 1));
}

#[test]
fn an_empty_list_loads_nothing() {
    for list in [&b""[..], b"\xff\xfe", b"\xef\xbb\xbf", b"# nothing\r\n\r\n"] {
        let Outcome { code, stdout, stderr } = run_file(list);
        assert_eq!((code, stdout, stderr), (Some(0), vec![], vec![]));
    }
}

#[test]
fn a_file_that_cannot_be_read_is_named_and_no_folder_is_made() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    for path in [&folder.path().join("missing"), folder.path()] {
        let path = path.to_str().unwrap();
        assert_refused(&run(&["--input", path, "--out", out.to_str().unwrap()], &[]), path);
    }
    assert!(!out.exists());
}

#[test]
fn a_line_past_the_limit_is_named_before_any_request() {
    let server = Server::start();
    let longest = format!("{:x<16384}", server.url("/"));

    assert_refused(&run_file(format!("{longest}\r\n\r\n{longest}x\r\n")), "line 3 is over 16384");
    assert_eq!(server.heads(), [""; 0]);
    assert_eq!(run_file(format!("{longest}\r\n")).verdicts(), ["ok"]);
}

#[test]
fn input_past_a_limit_is_refused_before_its_end() {
    assert_refused(&run_piped("x".into(), 16_385, false), "line 1 is over 16384 bytes");
    assert_refused(&run_piped("x\n".into(), 1_000_001, false), "over 1000000 URLs");
}

#[test]
fn a_long_list_on_standard_input_is_reported_in_full_and_in_order() {
    let url = Server::start().url("/image");
    // Most lines need no request, which keeps the test short.
    let outcome = run_piped(format!("{}{url}\n", "no URL\n".repeat(999)), 100, true);

    let expected = [vec!["failed"; 999], vec!["ok"]].concat().repeat(100);
    assert!(outcome.verdicts() == expected, "{} lines", outcome.stdout.len());
}
