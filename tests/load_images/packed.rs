//! Replies with a `Content-Encoding`.

use crate::images::png;
use crate::loader::{assert_failures, run};
use crate::saving::names_in;
use crate::server::{Reply, Server, head};
use flate2::Compression;
use flate2::read::{GzEncoder, ZlibEncoder};
use std::io::Read;

fn read_all(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    read_all(GzEncoder::new(bytes, Compression::fast()))
}

/// One block that is stored as it is, and an empty last one.
fn brotli(bytes: &[u8]) -> Vec<u8> {
    let header = (bytes.len() as u32 - 1) << 4 | 1 << 20;
    [&header.to_le_bytes()[..3], bytes, &[0b11]].concat()
}

/// A frame of one block that is stored as it is.
fn zstd(bytes: &[u8]) -> Vec<u8> {
    let block_header = (bytes.len() as u32) << 3 | 1;
    [b"\x28\xb5\x2f\xfd\x00\x30", &block_header.to_le_bytes()[..3], bytes].concat()
}

fn packed(encoding: &str, body: &[u8]) -> Reply {
    Reply::with_headers(&[&format!("Content-Encoding: {encoding}")], body)
}

#[test]
fn a_packed_image_is_loaded_and_saved_unpacked() {
    let urls = Server::start().script_each([
        packed("gzip", &gzip(&png())),
        packed("deflate", &read_all(ZlibEncoder::new(&png()[..], Compression::fast()))),
        packed("br", &brotli(&png())),
        packed("zstd", &zstd(&png())),
    ]);
    let out = tempfile::tempdir().unwrap();
    let outcome = run(&["--out", out.path().to_str().unwrap()], &urls);

    assert_eq!(outcome.verdicts(), ["ok"; 4], "{outcome:#?}");
    let read = |name| std::fs::read(out.path().join(name)).unwrap();
    assert_eq!(names_in(out.path()).into_iter().map(read).collect::<Vec<_>>(), vec![png(); 4]);
}

#[test]
fn the_size_limit_applies_to_the_unpacked_body() {
    let mut padded = png();
    padded.resize((32 << 20) + 1, 0);
    let bodies = [&padded[..32 << 20], &padded];
    let urls = Server::start().script_each(bodies.map(|body| packed("gzip", &gzip(body))));
    let outcome = run(&[], &urls);

    assert_eq!(outcome.verdicts(), ["ok", "failed"]);
    assert!(outcome.stdout[1].ends_with("body too large: over 32 MiB"), "{outcome:#?}");
}

#[test]
fn a_packed_body_that_is_cut_off_or_garbled_is_retried() {
    let (server, whole) = (Server::start(), gzip(&png()));
    let half = |headers| Reply::Raw([&head(200, headers), &whole[..whole.len() / 2]].concat());
    let urls = server.script_each([
        half(&["Content-Encoding: gzip"]),
        half(&["Content-Encoding: gzip", "Content-Length: 999"]),
        packed("gzip", &png()),
    ]);
    let outcome = run(&["--retries", "1"], &urls);

    assert_failures(&outcome, &urls, &["body cut off", "body cut off", "Invalid gzip header"]);
    assert_eq!(server.requests(&urls), [2; 3]);
}

#[test]
fn an_encoding_that_is_not_unpacked_is_named() {
    let server = Server::start();
    let urls = server.script_each([
        packed("x-gzip", &gzip(&png())),
        packed("gzip, br", &brotli(&gzip(&png()))),
        packed("compress", b"\x1f\x9d\x90"),
    ]);
    let causes = ["sent as x-gzip", "sent as gzip, br", "sent as compress"];

    assert_failures(&run(&[], &urls), &urls, &causes);
    assert_eq!(server.requests(&urls), [1; 3]);
}

#[test]
fn a_plain_image_loads_whatever_encoding_it_claims() {
    let urls = Server::start().script_each(["identity", "UTF-8"].map(|name| packed(name, &png())));

    assert_eq!(run(&[], &urls).verdicts(), ["ok"; 2]);
}
