//! How long a response keeps its permit, and that it is otherwise as reqwest made it.

use crate::client::Client;
use crate::server::{Server, raw, reply};
use flate2::{Compression, write::GzEncoder};
use reqwest::{Method, Response};
use std::io::Write;
use std::time::Duration;

const GZIP: &str = "content-encoding: gzip";

fn compressed() -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(b"hello").unwrap();
    let body = encoder.finish().unwrap();
    raw(200, &[GZIP, &format!("content-length: {}", body.len())], &body)
}

fn chunked() -> Vec<u8> {
    raw(200, &["transfer-encoding: chunked"], b"2\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n")
}

fn without_a_body() -> [(Method, Vec<u8>); 6] {
    [
        (Method::GET, raw(200, &["content-length: 0"], b"")),
        (Method::GET, raw(204, &[], b"")),
        (Method::GET, raw(204, &[GZIP], b"")),
        (Method::GET, raw(304, &[GZIP], b"")),
        (Method::HEAD, raw(200, &["content-length: 500"], b"")),
        (Method::HEAD, raw(200, &[GZIP, "content-length: 500"], b"")),
    ]
}

#[tokio::test]
async fn the_permit_is_kept_until_the_body_is_read_or_dropped() {
    for reply in [reply(200, &[]), reply(404, &[]), chunked(), compressed()] {
        let (client, server) = (Client::new(), Server::start([reply]));
        let mut read = client.http.get(&server.url).send().await.unwrap();
        let dropped = client.http.get(&server.url).send().await.unwrap();
        assert_eq!(client.running(), 2);
        while read.chunk().await.unwrap().is_some() {}
        assert_eq!(client.running(), 1);
        drop(dropped);
        assert_eq!(client.running(), 0);
    }
}

#[tokio::test]
async fn the_last_byte_of_a_known_length_frees_the_permit() {
    let (client, server) = (Client::new(), Server::start([reply(200, &[])]));
    let mut response = client.http.get(&server.url).send().await.unwrap();
    assert_eq!(response.chunk().await.unwrap().unwrap(), "200");
    assert_eq!((client.running(), response.content_length()), (0, Some(0)));
}

#[tokio::test]
async fn a_body_keeps_its_permit_until_it_fails() {
    let (client, server) =
        (Client::new(), Server::start([raw(200, &["content-length: 9"], b"half")]));
    let request = client.http.get(&server.url).timeout(Duration::from_secs(2));
    let mut response = request.send().await.unwrap();
    assert_eq!(response.chunk().await.unwrap().unwrap(), "half");
    assert_eq!((client.running(), response.content_length()), (1, Some(5)));
    assert!(response.chunk().await.unwrap_err().is_timeout());
    assert_eq!(client.running(), 0);
}

#[tokio::test]
async fn a_response_without_a_body_keeps_no_permit() {
    for (method, reply) in without_a_body() {
        let (client, server) = (Client::new(), Server::start([reply]));
        let response = client.http.request(method, &server.url).send().await.unwrap();
        assert_eq!(client.running(), 0, "{response:?}");
    }
}

/// All that a caller can see. The address is one of the extensions.
async fn describe(response: Response) -> String {
    let (length, version) = (response.content_length(), response.version());
    let extensions = (response.remote_addr(), response.extensions().len());
    let head = format!("{response:?} {length:?} {version:?} {extensions:?}");
    format!("{head} {:?}", response.bytes().await.map_err(|error| error.to_string()))
}

#[tokio::test]
async fn a_response_is_the_same_as_without_the_middleware() {
    let old = b"HTTP/1.0 404 Gone Away\r\nx-a: 1\r\nx-a: 2\r\ncontent-length: 2\r\n\r\nno".to_vec();
    let with_a_body = [old, chunked(), compressed()].map(|reply| (Method::GET, reply));
    for (method, last) in with_a_body.into_iter().chain(without_a_body()) {
        let (client, moved) = (Client::new(), reply(302, &["location: /moved?a=1"]));
        let server = Server::start([moved.clone(), last.clone(), moved, last]);
        let plain = client.plain.request(method.clone(), &server.url).send().await.unwrap();
        let ours = client.http.request(method, &server.url).send().await.unwrap();
        assert_eq!(describe(ours).await, describe(plain).await);
    }
}
