//! `--resume`.

use crate::images::{image, noisy_jpeg, png};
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

/// The URLs are for a proxy to answer, so that they are the same in each run.
fn through(proxy: &Server, flags: &[&str], urls: &[String]) -> Outcome {
    let mut command = loader(flags, urls);
    command.env("NO_PROXY", "other.invalid").env("HTTP_PROXY", proxy.url(""));
    Running::start(&mut command).finish()
}

/// The hash is what `sha256sum` gives for the URL.
#[test]
fn the_stored_names_stay_as_documented() {
    let urls = ["http://127.0.0.1:1/pets/cat.jpeg?size=2".to_owned()];
    for (flags, name) in [
        (&["--resume"][..], "cat-cf4f9647f84e357854a8e7812052bc99.png"),
        (&[], "001-cat-cf4f9647.png"),
    ] {
        let out = tempdir().unwrap();
        through(
            &Server::start(),
            &[flags, &["--out", out.path().to_str().unwrap()]].concat(),
            &urls,
        );
        assert_eq!(names_in(out.path()), [name]);
    }
}

/// The loader of 0.3.0 gave these names for this list. Every later release must find them.
#[test]
fn a_folder_of_version_0_3_0_is_found_whole() {
    let (proxy, out) = (Server::start(), tempdir().unwrap());
    let files = [
        ("http://127.0.0.1:1/pets/cat.jpeg?size=1", "cat-e5e1569047d6f7b7281cec93234ce083.png"),
        (" \"http://127.0.0.1:1/a,b?c=2\" ", "a_b-b8fdc26b7bd852f7853eb3d92805fadb.jpg"),
        ("HTTP://127.0.0.1:1/café noir?3", "caf__noir-8ef9f214d4898a5e0adfabfb55fc9ea9.gif"),
        ("http://127.0.0.1:1/?4", "image-cacb450470e349622efd4405130b6642.webp"),
    ];
    for (_, name) in files {
        let file = image(5, 6, ImageFormat::from_path(name).unwrap());
        fs::write(out.path().join(name), file).unwrap();
    }
    let list = tempfile::NamedTempFile::new().unwrap();
    fs::write(&list, files.map(|(line, _)| line).join("\r\n")).unwrap();
    let [list, folder] = [list.path(), out.path()].map(|path| path.to_str().unwrap());
    let outcome = through(&proxy, &["--resume", "--out", folder, "--input", list], &[]);

    assert_eq!(outcome.verdicts(), ["ok"; 4]);
    assert_eq!((proxy.heads().len(), names_in(out.path()).len()), (0, 4));
}

#[test]
fn a_second_run_in_the_same_folder_is_refused_and_touches_nothing() {
    let (server, out) = (Server::start(), tempdir().unwrap());
    let urls = [server.script("/held", [Reply::Held])];
    let flags = ["--resume", "--out", out.path().to_str().unwrap()];
    let first = Running::start(&mut loader(&flags, &urls));
    server.wait_for_requests(1);
    let being_written = out.path().join(".resume-x1y2z3.part");
    fs::write(&being_written, "half").unwrap();
    let second = run(&flags, &[server.url("/other")]);
    server.release(&urls[0]);

    assert_eq!((second.code, server.heads().len()), (Some(2), 1));
    assert!(second.stderr[0].ends_with("another run with --resume is using it"), "{second:#?}");
    assert!(being_written.exists());
    assert_eq!(first.finish().verdicts(), ["ok"]);
}

#[test]
fn half_a_jpeg_that_an_earlier_release_saved_is_fetched_again() {
    let (server, out, jpeg) = (Server::start(), tempdir().unwrap(), noisy_jpeg());
    let urls = [server.script("/a", [Reply::body(&jpeg)])];
    resume(out.path(), &[], &urls);
    let file = out.path().join(&names_in(out.path())[0]);
    fs::write(&file, [&jpeg[..jpeg.len() / 2], b"\xff\xd9"].concat()).unwrap();

    assert_eq!(resume(out.path(), &[], &urls).verdicts(), ["ok"]);
    assert_eq!(fs::read(file).unwrap(), jpeg);
}

#[test]
fn it_needs_a_folder() {
    let outcome = run(&["--resume"], &[]);

    assert_eq!(outcome.code, Some(2));
    assert!(outcome.stderr.concat().contains("--out"), "{outcome:#?}");
}
