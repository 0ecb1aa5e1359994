//! `--per-host`, `--rate`, and what one host does to the others.

use crate::loader::{Running, loader, run};
use crate::server::{Reply, Server, head};

/// One request in 1,000 seconds: no test lasts until the second.
const CRAWL: &str = "0.001";

#[test]
fn per_host_limits_each_server_alone() {
    let (slow, other) = (Server::start(), Server::start());
    let held = slow.script("/held", [Reply::Held]);
    let with_login = held.replace("//", "//user:password@");
    let urls = [held.clone(), held.clone(), with_login, held, other.url("/image")];
    // The last URL gets the third slot only if the slow server can't have it.
    let running = Running::start(&mut loader(&["--limit", "3", "--per-host", "2"], &urls));
    other.wait_for_requests(1);
    slow.wait_for_requests(2);

    assert_eq!(slow.requests(&urls[..1]), [2]);
    slow.release(&urls[0]);
    assert_eq!(running.finish().verdicts(), ["ok"; 5]);
}

#[test]
fn rate_limits_each_server_alone_and_a_stop_skips_what_waits() {
    let (first, second) = (Server::start(), Server::start());
    // It ends the run late enough that a rate rounded up to 1 would show.
    let silent = second.script("/silent", [Reply::silence()]);
    let urls = [first.url("/a"), first.url("/b"), silent];
    let flags = ["--rate", CRAWL, "--timeout", "3", "--retries", "0", "--fail-fast"];
    let outcome = run(&flags, &urls);

    assert_eq!(outcome.verdicts(), ["ok", "skipped", "failed"]);
    assert_eq!(outcome.stdout[1], format!("skipped {} never tried", urls[1]));
    assert_eq!(first.requests(&urls[..2]), [1, 0]);
    assert_eq!(second.requests(&urls[2..]), [1]);
}

#[test]
fn a_rate_lets_every_request_through_in_the_end() {
    let urls = vec![Server::start().url("/image"); 2];
    for rate in ["0.5", "2.5", "1000000"] {
        assert_eq!(run(&["--rate", rate], &urls).verdicts(), ["ok"; 2]);
    }
}

#[test]
fn what_has_no_host_waits_for_no_rate() {
    let urls = ["no URL", "no URL", "mailto:a", "mailto:a"].map(String::from);

    assert_eq!(run(&["--rate", CRAWL], &urls).verdicts(), ["failed"; 4]);
}

#[test]
fn a_failing_host_is_not_asked_faster_for_having_a_rate() {
    let server = Server::start();
    let urls = [server.script("/a", [Reply::status(500)]), server.url("/b")];
    let outcome = run(&["--limit", "1", "--retries", "1", "--fail-fast", "--rate", "1000"], &urls);

    assert_eq!(outcome.verdicts(), ["failed", "skipped"]);
}

#[test]
fn a_host_that_is_down_holds_up_no_other() {
    let (down, healthy) = (Server::start(), Server::start());
    let failing = down.script("/image", [Reply::Raw(head(502, &["Retry-After: 60"]))]);
    let five = [vec![failing], vec![healthy.url("/image"); 4]].concat();
    let urls: Vec<_> = five.into_iter().cycle().take(300).collect();
    let _running = Running::start(&mut loader(&[], &urls));
    healthy.wait_for_requests(240);

    // Its first three URLs still wait for their first retry, and the others wait for them.
    assert_eq!(down.heads().len(), 3);
}
