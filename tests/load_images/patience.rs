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
fn a_retry_after_beyond_the_patience_fails_the_urls_of_that_host_unasked() {
    for delay in ["3600", &"9".repeat(30)] {
        let (busy, other) = (Server::start(), Server::start());
        let refused = busy.script("/busy", [come_back_in(429, delay), Reply::png()]);
        let urls = [vec![refused; 50], vec![other.url("/image")]].concat();
        let outcome = run(&["--patience", "2", "--limit", "1"], &urls);

        assert_eq!(outcome.verdicts(), [vec!["failed"; 50], vec!["ok"]].concat());
        assert_eq!(busy.heads().len(), 1);
        let cause = format!("gave up on {}, which asks for ", busy.address);
        assert!(outcome.stdout[49].contains(&cause), "{outcome:#?}");
        assert!(outcome.stdout[49].ends_with("HTTP 429 Too Many Requests"), "{outcome:#?}");
    }
}

/// Each URL is on a host of its own, which redirects to `target`.
fn fronts(count: usize, target: &str) -> Vec<String> {
    (0..count).map(|_| Server::start().script("/front", [Reply::redirect(target)])).collect()
}

#[test]
fn a_refusal_after_a_redirect_is_waited_out() {
    let busy = Server::start();
    let target = busy.script("/image", [vec![Reply::status(429); 4], vec![Reply::png()]].concat());
    let urls = fronts(10, &target);
    let outcome = run(&["--patience", "60", "--retries", "0"], &urls);

    assert_eq!(outcome.verdicts(), ["ok"; 10]);
}

#[test]
fn a_long_delay_after_a_redirect_fails_only_that_url() {
    let (front, busy) = (Server::start(), Server::start());
    let target = busy.script("/image", [come_back_in(503, "3600")]);
    let urls = front.script_each([Reply::redirect(&target), Reply::png()]);
    let outcome = run(&["--patience", "2", "--limit", "1"], &urls);

    assert_eq!(outcome.verdicts(), ["failed", "ok"]);
    assert_eq!(busy.heads().len(), 1);
}

#[test]
fn a_redirect_within_a_host_does_not_wait_for_its_own_turn() {
    let server = Server::start();
    let urls = vec![server.script("/start", [Reply::redirect("/target")]); 3];

    assert_eq!(run(&["--patience", "60", "--limit", "1"], &urls).verdicts(), ["ok"; 3]);
}

#[test]
fn the_timeout_covers_a_request_and_not_the_wait_for_it() {
    let server = Server::start();
    let urls = [server.script("/busy", [come_back_in(429, "6"), Reply::silence()])];
    let outcome = run(&["--patience", "60", "--timeout", "4", "--retries", "0"], &urls);

    assert_failures(&outcome, &urls, &["timed out"]);
    assert_eq!(server.requests(&urls), [2]);
}

#[cfg(unix)]
#[test]
fn the_limit_holds_across_hosts_and_ctrl_c_ends_every_wait() {
    let [busy, slow, late] = [(); 3].map(|()| Server::start());
    let urls = [
        busy.script("/busy", [come_back_in(503, "900")]),
        slow.script("/held", [Reply::Held]),
        late.url("/image"),
    ];
    let running = Running::start(&mut loader(&["--patience", "999", "--limit", "1"], &urls));
    slow.wait_for_requests(1);
    running.press_ctrl_c();
    running.wait_for("stopping");
    slow.release(&urls[1]);
    let outcome = running.finish();

    assert_eq!(outcome.verdicts(), ["failed", "ok", "skipped"]);
    assert!(outcome.stdout[0].ends_with("HTTP 503 Service Unavailable"), "{outcome:#?}");
    assert_eq!(late.heads(), [""; 0]);
}

#[test]
fn urls_that_are_always_refused_do_not_cost_the_others_of_their_host() {
    let server = Server::start();
    let broken = server.script("/broken", [Reply::status(503)]);
    let urls = [vec![broken; 3], vec![server.url("/image"); 20]].concat();
    let outcome = run(&["--patience", "8"], &urls);

    assert_eq!(outcome.verdicts(), [vec!["failed"; 3], vec!["ok"; 20]].concat());
}

#[test]
fn a_failing_host_is_not_asked_faster_for_having_patience() {
    let server = Server::start();
    let urls = [server.script("/a", [Reply::status(500)]), server.url("/b")];
    let outcome = run(&["--patience", "9", "--limit", "1", "--retries", "1", "--fail-fast"], &urls);

    assert_eq!(outcome.verdicts(), ["failed", "skipped"]);
}

#[test]
fn any_number_of_redirected_urls_may_wait_without_holding_up_another_host() {
    let (busy, other) = (Server::start(), Server::start());
    let urls = fronts(40, &busy.script("/busy", [come_back_in(503, "900")]));
    let mut urls: Vec<_> = urls.into_iter().cycle().take(40 * 30).collect();
    urls.push(other.script("/missing", [Reply::status(404)]));
    let outcome = run(&["--patience", "999", "--per-host", "30", "--fail-fast"], &urls);

    assert!(outcome.stdout[40 * 30].ends_with("HTTP 404 Not Found"));
}
