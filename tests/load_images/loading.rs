//! What each kind of response leads to.

use crate::images::{image, png};
use crate::loader::{assert_failures, run};
use crate::server::{Reply, Server, head};
use image::ImageFormat;
use std::net::TcpStream;

#[test]
fn lines_are_in_input_order_and_a_failure_spoils_no_other() {
    let server = Server::start();
    let urls = [
        server.script("/slow", [Reply::AfterRequests(5)]),
        server.script("/missing", [Reply::status(404)]),
        server.script("/jpeg", [Reply::body(&image(1, 2, ImageFormat::Jpeg))]),
        server.script("/gif", [Reply::body(&image(3, 4, ImageFormat::Gif))]),
        server.script("/webp", [Reply::body(&image(5, 6, ImageFormat::WebP))]),
    ];
    let outcome = run(&[], &urls);

    let expected = [
        format!("ok {} 64x48", urls[0]),
        format!("failed {} HTTP 404 Not Found", urls[1]),
        format!("ok {} 1x2", urls[2]),
        format!("ok {} 3x4", urls[3]),
        format!("ok {} 5x6", urls[4]),
    ];
    assert_eq!(outcome.stdout, expected);
    assert_eq!(outcome.code, Some(1));
}

#[test]
fn transient_failures_are_retried_after_one_second_and_then_two() {
    let server = Server::start();
    let urls = [
        server.script("/429", [Reply::status(429)]),
        server.script("/500", [Reply::status(500)]),
        server.script("/503", [Reply::status(503)]),
        server.script("/hang-up", [Reply::Raw(Vec::new())]),
    ];
    let outcome = run(&["--limit", "4"], &urls);

    assert_failures(&outcome, &urls, &["HTTP 429", "HTTP 500", "HTTP 503", "connection closed"]);
    assert_eq!(server.requests(&urls), [3; 4]);
    for url in &urls {
        assert_eq!(outcome.delays(url), ["1s", "2s"]);
    }
}

#[test]
fn a_refused_connection_is_retried_and_named() {
    // The near end of a connection holds a port on which nothing can listen.
    let connection = TcpStream::connect(Server::start().address).unwrap();
    let urls = [format!("http://{}/", connection.local_addr().unwrap())];
    let outcome = run(&["--retries", "1"], &urls);

    assert_failures(&outcome, &urls, &["refused"]);
    assert_eq!(outcome.delays(&urls[0]), ["1s"]);
}

#[test]
fn permanent_failures_are_not_retried() {
    let server = Server::start();
    let urls = [
        server.script("/403", [Reply::status(403)]),
        server.script("/html", [Reply::body(b"<html>")]),
        server.script("/empty", [Reply::body(b"")]),
        server.script("/broken", [Reply::body(&png()[..60])]),
        "no URL".to_owned(),
        format!("ftp://{}/image", server.address),
    ];
    let outcome = run(&[], &urls);

    let no_image = "not an image";
    let causes = ["HTTP 403", no_image, no_image, no_image, "bad URL", "scheme"];
    assert_failures(&outcome, &urls, &causes);
    assert_eq!(server.requests(&urls), [1, 1, 1, 1, 0, 0]);
    assert_eq!(outcome.stderr, [""; 0]);
}

#[test]
fn a_status_is_retried_only_if_it_may_pass() {
    let server = Server::start();
    let may_pass = [408, 502, 504, 507, 522].map(|status| (status, 2));
    let lasting = [400, 410, 501, 505, 506, 508, 510, 511].map(|status| (status, 1));
    let script = |status| server.script(&format!("/{status}"), [Reply::status(status)]);
    let (urls, requests): (Vec<_>, Vec<_>) =
        may_pass.iter().chain(&lasting).map(|&(status, count)| (script(status), count)).unzip();
    run(&["--limit", "13", "--retries", "1"], &urls);

    assert_eq!(server.requests(&urls), requests);
}

#[test]
fn redirects_are_followed() {
    let server = Server::start();
    let target = server.url("/target");
    let hop = server.script("/hop", [Reply::redirect(&target)]);
    let start = server.script("/start", [Reply::redirect("/hop")]);
    let urls = [start, hop, target];
    let outcome = run(&[], &urls[..1]);

    assert_eq!(outcome.stdout, [format!("ok {} 64x48", urls[0])]);
    assert_eq!(outcome.code, Some(0));
    assert_eq!(server.requests(&urls), [1; 3]);
}

#[test]
fn a_redirect_to_itself_or_to_another_scheme_is_not_retried() {
    let server = Server::start();
    let urls = [
        server.script("/loop", [Reply::redirect("/loop")]),
        server.script("/ftp", [Reply::redirect(&format!("ftp://{}/", server.address))]),
    ];
    let outcome = run(&[], &urls);

    assert_failures(&outcome, &urls, &["too many redirects", "scheme"]);
    assert_eq!(server.requests(&urls), [11, 1]);
}

#[test]
fn an_oversized_body_is_refused_before_its_end() {
    let server = Server::start();
    let one_too_many = format!("Content-Length: {}", (32 << 20) + 1);
    let urls = [
        server.script("/declared", [Reply::Stall(head(200, &[&one_too_many]))]),
        server.script("/endless", [Reply::endless()]),
    ];
    let outcome = run(&[], &urls);

    assert_failures(&outcome, &urls, &["over 32 MiB"; 2]);
    assert_eq!(server.requests(&urls), [1; 2]);
}

#[test]
fn a_silent_server_times_out_and_is_retried() {
    let server = Server::start();
    let urls = [
        server.script("/no-head", [Reply::silence()]),
        server.script("/no-body", [Reply::Stall(head(200, &["Content-Length: 9"]))]),
    ];
    let outcome = run(&["--timeout", "0.5", "--retries", "1"], &urls);

    assert_failures(&outcome, &urls, &["timed out"; 2]);
    // Not the count of requests: on a busy machine an attempt may time out before it has sent one.
    for url in &urls {
        assert_eq!(outcome.delays(url), ["1s"]);
    }
}
