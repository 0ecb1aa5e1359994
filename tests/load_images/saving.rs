//! `--out`.

use crate::images::png;
use crate::loader::{Running, loader, run};
use crate::server::{Reply, Server};
use std::fs;
use std::path::Path;
use tempfile::tempdir;

pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn hostile_urls_get_plain_and_distinct_names_inside_the_folder() {
    let server = Server::start();
    let long = format!("/{}", "é".repeat(300));
    let paths = [
        "/../../escape.png",
        "/..%2f..%2fescape.png",
        "/a\\..\\..\\escape.png",
        "/x?name=/../escape.png",
        "/..",
        "/",
        "/.hidden",
        "/%00\x1b[2J",
        "/run.exe",
        "/a/same.png",
        "/b/same.png",
        "/b/same.png",
        &long,
    ];
    let root = tempdir().unwrap();
    let out = root.path().join("new/out");
    let outcome = run(&["--out", out.to_str().unwrap()], &paths.map(|path| server.url(path)));

    assert_eq!(outcome.code, Some(0), "{outcome:#?}");
    assert_eq!(names_in(root.path()), ["new"]);
    assert_eq!(names_in(&root.path().join("new")), ["out"]);
    assert_eq!(names_in(&out).len(), paths.len());
    for name in names_in(&out) {
        let stem = name.strip_suffix(".png").unwrap();
        assert!(stem.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)), "{name}");
        assert_eq!(fs::read(out.join(name)).unwrap(), png());
    }
}

#[test]
fn a_later_run_replaces_only_the_file_of_the_same_url() {
    let (server, out) = (Server::start(), tempdir().unwrap());
    for path in ["/a/same.png", "/b/same.png", "/b/same.png"] {
        assert_eq!(
            run(&["--out", out.path().to_str().unwrap()], &[server.url(path)]).code,
            Some(0)
        );
    }
    assert_eq!(names_in(out.path()).len(), 2);
}

#[test]
fn a_failed_rename_fails_that_url_and_leaves_no_file() {
    let (server, out) = (Server::start(), tempdir().unwrap());
    let flags = ["--out", out.path().to_str().unwrap()];
    let urls = [server.url("/blocked"), server.url("/free")];
    run(&flags, &urls[..1]);
    let blocked = out.path().join(&names_in(out.path())[0]);
    fs::remove_file(&blocked).unwrap();
    fs::create_dir(&blocked).unwrap();
    let outcome = run(&flags, &urls);

    assert_eq!(outcome.verdicts(), ["failed", "ok"]);
    assert!(outcome.stdout[0].contains("cannot save"), "{outcome:#?}");
    assert_eq!(outcome.delays(&urls[0]), [""; 0]);
    assert_eq!(names_in(out.path()).len(), 2);
}

#[test]
fn a_folder_that_vanishes_fails_the_url() {
    let (server, out) = (Server::start(), tempdir().unwrap());
    let urls = [server.script("/held", [Reply::Held])];
    let running = Running::start(&mut loader(&["--out", out.path().to_str().unwrap()], &urls));
    server.wait_for_requests(1);
    out.close().unwrap();
    server.release(&urls[0]);
    let outcome = running.finish();

    assert!(outcome.stdout[0].contains("cannot save"), "{outcome:#?}");
    assert_eq!(outcome.code, Some(1));
}

/// A limit on the size of files stands in for a full disk, which takes privileges to set up.
#[cfg(unix)]
#[test]
fn a_full_disk_stops_the_run_and_is_named() {
    let (server, out) = (Server::start(), tempdir().unwrap());
    let large = Reply::body(&[png(), vec![0; 1 << 20]].concat());
    let urls = server.script_each([Reply::png(), large.clone(), large.clone(), large]);
    let flags = ["--limit", "1", "--out", out.path().to_str().unwrap()];
    let outcome = Running::start(&mut crate::loader::loader_under("-f 64", &flags, &urls)).finish();

    assert_eq!(outcome.verdicts(), ["ok", "failed", "skipped", "skipped"], "{outcome:#?}");
    let why = format!("stopping: cannot save in {}: File too large", out.path().display());
    assert!(matches!(&outcome.stderr[..], [line] if line.starts_with(&why)), "{outcome:#?}");
    assert_eq!((outcome.code, server.requests(&urls)), (Some(1), vec![1, 1, 0, 0]));
    assert_eq!(names_in(out.path()).len(), 1);
}
