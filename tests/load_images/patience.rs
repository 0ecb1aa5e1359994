//! `--patience`.

use crate::loader::{Running, assert_failures, loader, run};
use crate::server::{Reply, Server, head};
use std::fs;
use std::net::TcpStream;

fn come_back_in(status: u16, seconds: &str) -> Reply {
    Reply::Raw(head(status, &[&format!("Retry-After: {seconds}")]))
}

#[test]
fn refusals_use_up_no_retries_and_are_announced_once() {
    let server = Server::start();
    let replies = [429, 503, 429].map(Reply::status);
    let urls = [
        server.script("/a", [&replies[..], &[Reply::png()]].concat()),
        server.script("/b", [Reply::status(429), Reply::png()]),
        server.script("/broken", [Reply::status(500)]),
    ];
    let with_login = urls.each_ref().map(|url| url.replace("//", "//user:password@"));
    let outcome = run(&["--patience", "60", "--retries", "0", "--limit", "1"], &with_login);

    assert_eq!(outcome.verdicts(), ["ok", "ok", "failed"]);
    assert_eq!(server.requests(&urls), [4, 2, 1]);
    let waiting = format!("waiting for {}: HTTP 429 Too Many Requests", server.address);
    assert_eq!(outcome.stderr, [waiting]);
}

#[test]
fn a_later_spell_is_announced_again() {
    let server = Server::start();
    // The answer ends the first spell, since it comes so long after the refusal.
    let replies = [come_back_in(429, "5"), Reply::png(), Reply::status(503), Reply::png()];
    let urls = vec![server.script("/image", replies); 2];
    let outcome = run(&["--patience", "60", "--limit", "1"], &urls);

    assert_eq!(outcome.verdicts(), ["ok"; 2]);
    assert_eq!(outcome.stderr.len(), 2, "{outcome:#?}");
}

#[test]
fn a_refused_connection_is_waited_out_until_patience_ends() {
    // The near end of a connection holds a port on which nothing can listen.
    let connection = TcpStream::connect(Server::start().address).unwrap();
    let address = connection.local_addr().unwrap();
    let urls = vec![format!("http://{address}/"); 3];
    let outcome = run(&["--patience", "2"], &urls);

    assert_failures(&outcome, &urls, &["refused"; 3]);
    assert_eq!(outcome.stderr.len(), 1, "{outcome:#?}");
    assert!(outcome.stderr[0].starts_with(&format!("waiting for {address}: cannot connect")));
}

#[test]
fn a_busy_host_holds_up_no_other_however_many_urls_it_has() {
    let (busy, other) = (Server::start(), Server::start());
    let refused = busy.script("/busy", [come_back_in(503, "999")]);
    let missing = other.script("/missing", [Reply::status(404)]);
    let list = tempfile::NamedTempFile::new().unwrap();
    // More than the library looks past by default.
    fs::write(&list, format!("{refused}\n").repeat(11_000) + &missing).unwrap();
    let path = list.path().to_str().unwrap();
    let outcome = run(&["--patience", "999", "--limit", "1", "--fail-fast", "--input", path], &[]);

    assert_eq!(outcome.stdout[11_000], format!("failed {missing} HTTP 404 Not Found"));
    assert_eq!(outcome.verdicts()[1..11_000], ["skipped"; 10_999]);
    assert_eq!(busy.requests(&[refused]), [1]);
}

#[test]
fn only_the_retry_after_of_a_refusal_may_pass_a_minute() {
    for (status, announced) in [(429, ", which asks for 300s: "), (500, " in 60s, ")] {
        let urls = [Server::start().script("/busy", [come_back_in(status, "300")])];
        let line = Running::start(&mut loader(&["--patience", "999"], &urls)).wait_for("");
        assert!(line.contains(announced), "{line}");
    }
}

#[test]
fn patience_ends_an_endless_retry_after() {
    let server = Server::start();
    let urls = [server.script("/busy", [come_back_in(429, &"9".repeat(30)), Reply::png()])];

    assert_eq!(run(&["--patience", "0.5", "--retries", "0"], &urls).verdicts(), ["ok"]);
}
