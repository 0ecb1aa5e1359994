//! Messages that name the cause.

use crate::images::png;
use crate::input::{assert_refused, run_named, utf16};
use crate::loader::{Running, assert_failures, loader, run};
use crate::server::{Reply, Server};
use std::net::TcpStream;

#[test]
fn a_dead_proxy_is_named_without_its_login() {
    let server = Server::start();
    // The near end of a connection holds a port on which nothing can listen.
    let connection = TcpStream::connect(server.address).unwrap();
    let proxy = connection.local_addr().unwrap();
    let urls = [server.url("/a"), format!("https://{}/b", server.address)];
    let mut command = loader(&["--retries", "0"], &urls);
    command.env("NO_PROXY", "other.invalid").env("ALL_PROXY", format!("http://me:secret@{proxy}"));
    let cause = format!("cannot connect through the proxy {proxy}: Connection refused");

    assert_failures(&Running::start(&mut command).finish(), &urls, &[cause.as_str(); 2]);
}

#[test]
fn a_missing_scheme_is_named() {
    let urls = ["a.invalid/b.png", "//a.invalid/b", "127.0.0.1:1/b", "localhost:1/b", "a.invalid"];
    let urls = urls.map(String::from);

    assert_failures(&run(&[], &urls), &urls, &["no scheme, so start it with https://"; 5]);
}

#[test]
fn a_list_that_is_not_text_is_refused_under_any_name() {
    let server = Server::start();
    let url = format!("\n{}\n", server.url("/a"));
    let starting = |start: &[u8]| [start, url.as_bytes()].concat();
    let files = [
        starting(b"PK\x03\x04\x14\0\0\0"),
        starting(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0"),
        png(),
        utf16(&url, u16::to_le_bytes),
    ];
    for file in files {
        for name in ["list.xlsx", "list.csv"] {
            assert_refused(&run_named(name, &file, &[]), "save it as text or CSV, in UTF-8");
        }
    }
    assert_eq!(server.heads(), [""; 0]);
}

#[test]
fn a_reply_that_is_no_readable_image_is_named() {
    let (replies, causes): (Vec<_>, Vec<_>) = [
        (Reply::with_headers(&["Content-Type: text/html"], b"Log in"), "sent as text/html"),
        (Reply::with_headers(&["Content-Type: application/json"], b"{}"), "application/json"),
        (Reply::with_headers(&["Content-Type: image/svg+xml"], b"<svg/>"), "image/svg+xml"),
        (Reply::body(b"\0\0\0\x18ftypavif\0\0\0\0avifmif1"), "image/avif, and only PNG"),
        (Reply::body(b"II*\0\x08\0\0\0\0\0\0\0"), "image/tiff, and only PNG"),
        (Reply::body(b"BM\0\0\0\0\0\0"), "image/bmp, and only PNG"),
        (Reply::with_headers(&["Content-Type: image/png"], b"junk"), "in no known format"),
        (Reply::body(b""), "the reply is empty"),
    ]
    .into_iter()
    .unzip();
    let urls = Server::start().script_each(replies);

    assert_failures(&run(&[], &urls), &urls, &causes);
}
