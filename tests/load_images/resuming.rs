//! `--resume`.

use crate::images::{image, png};
use crate::loader::{Outcome, Running, loader, run};
use crate::saving::names_in;
use crate::server::{Reply, Server};
use image::ImageFormat;
use std::fs;
use std::path::Path;
use tempfile::tempdir;

fn resume(out: &Path, flags: &[&str], urls: &[String]) -> Outcome {
    run(&[&["--resume", "--out", out.to_str().unwrap()], flags].concat(), urls)
}

#[test]
fn only_what_is_missing_is_fetched_however_the_list_changed() {
    let (server, out) = (Server::start(), tempdir().unwrap());
    let formats = [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::WebP];
    let mut urls = server.script_each(formats.map(|format| Reply::body(&image(5, 6, format))));
    urls.push(server.script("/late", [Reply::status(404), Reply::png()]));
    let first = resume(out.path(), &[], &urls);
    urls.extend([server.url("/other/0"), urls[0].clone()]);
    urls.reverse();
    let second = resume(out.path(), &[], &urls);

    assert_eq!(second.verdicts(), ["ok"; 7]);
    assert!(second.stdout.iter().rev().take(4).eq(&first.stdout[..4]), "{second:#?}");
    assert_eq!((second.code, server.requests(&urls)), (Some(0), vec![1, 1, 2, 1, 1, 1, 1]));
    assert_eq!(names_in(out.path()).len(), 6);
}

#[test]
fn a_killed_run_is_resumed_and_its_parts_are_removed() {
    let (server, out) = (Server::start(), tempdir().unwrap());
    let urls = [server.url("/a"), server.script("/b", [Reply::silence(), Reply::png()])];
    let flags = ["--resume", "--limit", "1", "--out", out.path().to_str().unwrap()];
    let running = Running::start(&mut loader(&flags, &urls));
    server.wait_for_requests(2);
    drop(running);
    let [part, foreign] = [".resume-x1y2z3.part", "notes.part"].map(|name| out.path().join(name));
    fs::write(&part, "half").and(fs::write(&foreign, "mine")).unwrap();

    assert_eq!(resume(out.path(), &[], &urls).verdicts(), ["ok"; 2]);
    assert_eq!(server.requests(&urls), [1, 2]);
    assert_eq!((part.exists(), foreign.exists()), (false, true));
}

#[test]
fn a_file_that_was_cut_short_is_fetched_again() {
    let (server, out) = (Server::start(), tempdir().unwrap());
    let urls = [server.url("/a")];
    resume(out.path(), &[], &urls);
    let file = out.path().join(&names_in(out.path())[0]);
    fs::write(&file, &png()[..png().len() - 1]).unwrap();

    assert_eq!(resume(out.path(), &[], &urls).verdicts(), ["ok"]);
    assert_eq!((server.requests(&urls), fs::read(file).unwrap()), (vec![2], png()));
}

#[test]
fn what_is_saved_waits_for_no_rate() {
    let (server, out) = (Server::start(), tempdir().unwrap());
    let urls = ["/a", "/b", "/c"].map(|path| server.url(path));
    resume(out.path(), &[], &urls[..2]);

    assert_eq!(resume(out.path(), &["--rate", "0.001"], &urls).verdicts(), ["ok"; 3]);
}

/// Every later release must find this file. The hash is what `sha256sum` gives for the URL.
#[test]
fn the_stored_names_stay_as_documented() {
    let (proxy, out) = (Server::start(), tempdir().unwrap());
    let urls = ["http://127.0.0.1:1/pets/cat.jpeg?size=2".to_owned()];
    let mut command = loader(&["--resume", "--out", out.path().to_str().unwrap()], &urls);
    command.env("NO_PROXY", "other.invalid").env("HTTP_PROXY", proxy.url(""));
    for _ in 0..2 {
        assert_eq!(Running::start(&mut command).finish().verdicts(), ["ok"]);
    }

    assert_eq!(names_in(out.path()), ["cat-cf4f9647f84e357854a8e7812052bc99.png"]);
    assert_eq!(proxy.heads().len(), 1);
}

#[test]
fn it_needs_a_folder() {
    let outcome = run(&["--resume"], &[]);

    assert_eq!(outcome.code, Some(2));
    assert!(outcome.stderr.concat().contains("--out"), "{outcome:#?}");
}
