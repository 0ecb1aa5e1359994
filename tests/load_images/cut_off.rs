//! Bodies and images that end early.

use crate::images::{animated_gif, image, jpeg_with_thumbnail, noisy_jpeg, png};
use crate::loader::{assert_failures, run};
use crate::saving::names_in;
use crate::server::{Reply, Server, head};
use image::ImageFormat;

fn whole_files() -> [Vec<u8>; 4] {
    [png(), animated_gif(), jpeg_with_thumbnail(), image(64, 48, ImageFormat::WebP)]
}

/// Each of the files, cut after every number of bytes from `shortest` on.
fn cut_files(shortest: usize) -> Vec<Vec<u8>> {
    let cuts = |file: Vec<u8>| (shortest..file.len()).map(move |length| file[..length].to_vec());
    whole_files().into_iter().flat_map(cuts).collect()
}

#[test]
fn a_cut_off_body_is_retried() {
    let server = Server::start();
    let jpeg = image(64, 48, ImageFormat::Jpeg);
    let cut_off = |headers, framing: &[u8]| {
        [Reply::Raw([&head(200, headers), framing, &png()[..60]].concat()), Reply::png()]
    };
    let urls = [
        server.script("/length", cut_off(&["Content-Length: 999"], b"")),
        server.script("/chunked", cut_off(&["Transfer-Encoding: chunked"], b"fff\r\n")),
        server.script("/unframed", cut_off(&[], b"")),
        server.script(
            "/unframed-jpeg",
            [Reply::unframed(&jpeg[..jpeg.len() - 20]), Reply::unframed(&jpeg)],
        ),
    ];
    let outcome = run(&[], &urls);

    assert_eq!(outcome.verdicts(), ["ok"; 4], "{outcome:#?}");
    assert_eq!(server.requests(&urls), [2; 4]);
    assert!(outcome.stderr.iter().all(|line| line.contains("body cut off")), "{outcome:#?}");
}

#[test]
fn an_image_without_a_length_counts_as_cut_off_wherever_it_ends() {
    let urls = Server::start().script_each(cut_files(0).iter().map(|file| Reply::unframed(file)));
    let outcome = run(&["--retries", "0"], &urls);

    assert_failures(&outcome, &urls, &vec!["body cut off"; urls.len()]);
}

#[test]
fn a_short_image_that_arrives_in_full_fails_and_is_not_retried() {
    let urls = Server::start().script_each(cut_files(12).iter().map(|file| Reply::body(file)));
    let outcome = run(&["--limit", "50", "--retries", "1"], &urls);

    assert_failures(&outcome, &urls, &vec!["not an image"; urls.len()]);
    assert_eq!(outcome.stderr, [""; 0]);
}

#[test]
fn a_whole_image_loads_whatever_follows_it() {
    // The second looks like the start of a scan, as the video in a phone's photo may.
    let files = [&b""[..], b"\xff\xda!,"].map(|tail| whole_files().map(|f| [&f, tail].concat()));
    let urls = Server::start().script_each(files.iter().flatten().map(|f| Reply::unframed(f)));

    assert_eq!(run(&["--retries", "0"], &urls).verdicts(), ["ok"; 8]);
}

#[test]
fn a_jpeg_whose_end_marker_comes_early_fails_and_is_not_saved() {
    let (mut replies, mut verdicts) = (Vec::new(), Vec::new());
    for jpeg in [&noisy_jpeg()[..], include_bytes!("progressive.jpg")] {
        let scan = jpeg.windows(2).position(|marker| marker == b"\xff\xda").unwrap();
        let scan_data = scan + 2 + usize::from(jpeg[scan + 3]);
        for length in [scan, scan_data, jpeg.len() / 2, jpeg.len() * 9 / 10, jpeg.len() - 2] {
            replies.push(Reply::body(&[&jpeg[..length], b"\xff\xd9"].concat()));
        }
        verdicts.extend(["failed", "failed", "failed", "failed", "ok"]);
    }
    let (urls, out) = (Server::start().script_each(replies), tempfile::tempdir().unwrap());
    let outcome = run(&["--resume", "--out", out.path().to_str().unwrap()], &urls);

    assert_eq!(outcome.verdicts(), verdicts, "{outcome:#?}");
    assert_eq!(names_in(out.path()).len(), 2);
}
