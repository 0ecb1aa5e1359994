//! How hard the loader presses a server.

use crate::loader::{Running, delay, loader, run};
use crate::server::{Reply, Server, head};

/// The first wait that the loader announces. It is not left to sit that out.
fn delay_after(headers: &[&str]) -> String {
    let urls = [Server::start().script("/busy", [Reply::Raw(head(429, headers))])];
    let line = Running::start(&mut loader(&[], &urls)).wait_for("retry");
    delay(&line, &urls[0]).unwrap().to_owned()
}

#[test]
fn retry_after_is_honoured() {
    let server = Server::start();
    let urls = [server.script("/busy", [Reply::Raw(head(503, &["Retry-After: 2"])), Reply::png()])];
    let outcome = run(&[], &urls);

    assert_eq!(outcome.delays(&urls[0]), ["2s"]);
    assert_eq!(outcome.verdicts(), ["ok"]);
    assert_eq!(server.requests(&urls), [2]);
}

#[test]
fn a_retry_after_date_is_read_by_the_clock_of_the_server() {
    let now = "Date: Mon, 01 Jan 2001 00:00:00 GMT";
    assert_eq!(delay_after(&[now, "Retry-After: Mon, 01 Jan 2001 00:00:17 GMT"]), "17s");
}

#[test]
fn retry_after_is_clamped() {
    for value in ["61", "99999999999999999999999", "Fri, 31 Dec 9999 23:59:59 GMT"] {
        assert_eq!(delay_after(&[&format!("Retry-After: {value}")]), "60s", "{value}");
    }
}

#[test]
fn a_useless_retry_after_leaves_the_backoff() {
    for value in ["0", "-5", "soon", "Mon, 01 Jan 2001 00:00:00 GMT"] {
        assert_eq!(delay_after(&[&format!("Retry-After: {value}")]), "1s", "{value}");
    }
}

#[test]
fn without_adaptive_the_whole_limit_is_used_from_the_start() {
    let server = Server::start();
    let urls = vec![server.script("/all-or-none", [Reply::AfterRequests(12)]); 12];

    assert_eq!(run(&["--limit", "12", "--retries", "0"], &urls).verdicts(), ["ok"; 12]);
}
