//! `--fail-fast`, Ctrl-C and SIGTERM.

use crate::loader::run;
use crate::server::{Reply, Server};

#[test]
fn fail_fast_skips_the_rest() {
    let server = Server::start();
    let urls = [server.url("/a"), server.script("/b", [Reply::status(404)]), server.url("/c")];
    let outcome = run(&["--fail-fast", "--limit", "1"], &urls);

    assert_eq!(outcome.verdicts(), ["ok", "failed", "skipped"]);
    assert_eq!(outcome.stdout[2], format!("skipped {} never tried", urls[2]));
    assert_eq!(outcome.code, Some(1));
    assert_eq!(server.requests(&urls), [1, 1, 0]);
}

#[cfg(unix)]
mod ctrl_c {
    use crate::loader::{Running, loader};
    use crate::saving::names_in;
    use crate::server::{Reply, Server, head};

    #[test]
    fn once_lets_the_three_running_attempts_finish() {
        let server = Server::start();
        let urls = vec![server.script("/held", [Reply::Held]); 5];
        let running = Running::start(&mut loader(&[], &urls));
        server.wait_for_requests(3);
        running.press_ctrl_c();
        running.wait_for("stopping");
        server.release(&urls[0]);
        let outcome = running.finish();

        assert_eq!(outcome.verdicts(), ["ok", "ok", "ok", "skipped", "skipped"]);
        assert_eq!(outcome.code, Some(1));
        assert_eq!(server.requests(&urls[..1]), [3]);
    }

    #[test]
    fn once_ends_the_wait_for_a_retry() {
        let server = Server::start();
        let urls = [server.script("/busy", [Reply::Raw(head(503, &["Retry-After: 60"]))])];
        let running = Running::start(&mut loader(&[], &urls));
        running.wait_for("retry");
        running.press_ctrl_c();

        let expected = format!("failed {} HTTP 503 Service Unavailable", urls[0]);
        assert_eq!(running.finish().stdout, [expected]);
        assert_eq!(server.requests(&urls), [1]);
    }

    #[test]
    fn twice_cancels_and_keeps_only_whole_files() {
        let (server, out) = (Server::start(), tempfile::tempdir().unwrap());
        let half = [head(200, &["Content-Length: 999"]), b"half".to_vec()].concat();
        let urls = [server.url("/a"), server.script("/b", [Reply::Stall(half)]), server.url("/c")];
        let flags = ["--limit", "1", "--out", out.path().to_str().unwrap()];
        let running = Running::start(&mut loader(&flags, &urls));
        server.wait_for_requests(2);
        running.press_ctrl_c();
        running.wait_for("stopping");
        running.press_ctrl_c();
        let outcome = running.finish();

        assert_eq!(outcome.verdicts(), ["ok", "failed", "skipped"]);
        assert_eq!(outcome.stdout[1], format!("failed {} cancelled", urls[1]));
        assert_eq!(outcome.code, Some(1));
        assert_eq!(names_in(out.path()).len(), 1);
    }
}

#[cfg(unix)]
mod other_signals {
    use crate::images::png;
    use crate::loader::{Running, loader};
    use crate::saving::names_in;
    use crate::server::{Reply, Server};
    use std::process::{Command, Stdio};

    #[test]
    fn sigterm_cancels_at_once_and_leaves_no_temporary_file() {
        let (server, out) = (Server::start(), tempfile::tempdir().unwrap());
        let slow_to_save = server.script("/a", [Reply::body(&[png(), vec![0; 30 << 20]].concat())]);
        let urls = [server.script("/b", [Reply::silence()]), slow_to_save];
        let flags = ["--timeout", "999", "--out", out.path().to_str().unwrap()];
        let mut running = Running::start(&mut loader(&flags, &urls));
        server.wait_for_requests(2);
        while names_in(out.path()).is_empty() && running.child.try_wait().unwrap().is_none() {}
        running.signal("TERM");
        let outcome = running.finish();

        assert_eq!(outcome.code, Some(1));
        assert_eq!(outcome.stdout[0], format!("failed {} cancelled", urls[0]));
        // The signal may have come too late to catch the write.
        let saved = usize::from(outcome.verdicts()[1] == "ok");
        assert_eq!(names_in(out.path()).len(), saved);
    }

    #[test]
    fn nohup_still_shields_it_from_sighup() {
        let server = Server::start();
        let urls = [server.script("/busy", [Reply::status(500), Reply::png()])];
        let mut nohup = Command::new("nohup");
        nohup.arg(loader(&[], &[]).get_program()).args(&urls).env("NO_PROXY", "127.0.0.1");
        let running = Running::start(nohup.stdout(Stdio::piped()).stderr(Stdio::piped()));
        running.wait_for("retry");
        running.signal("HUP");

        assert_eq!(running.finish().verdicts(), ["ok"]);
    }
}
