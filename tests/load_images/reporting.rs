//! When the report is printed, and what a reader that stalls does to the run.

use crate::loader::{Running, lines_of, loader, next_line};
use crate::server::{Reply, Server};

#[test]
fn a_line_is_printed_once_those_before_it_are_known() {
    let server = Server::start();
    let urls = server.script_each([Reply::png(), Reply::Held, Reply::png()]);
    let mut running = Running::start(&mut loader(&["--timeout", "999"], &urls));
    let report = lines_of(running.child.stdout.take());

    assert_eq!(next_line(&report), Some(format!("ok {} 64x48", urls[0])));
    server.release(&urls[1]);
    assert_eq!(next_line(&report), Some(format!("ok {} 64x48", urls[1])));
}

#[cfg(target_os = "linux")]
#[test]
fn a_report_that_cannot_be_written_stops_the_run() {
    let server = Server::start();
    let urls = [server.url("/a"), server.url("/b")];
    let mut command = loader(&["--rate", "0.001"], &urls);
    let outcome =
        Running::start(command.stdout(std::fs::File::create("/dev/full").unwrap())).finish();

    assert!(outcome.stderr[0].contains("cannot write the report: No space"), "{outcome:#?}");
    assert_eq!((outcome.code, server.requests(&urls)), (Some(2), vec![1, 0]));
}

#[cfg(unix)]
mod signals {
    use super::*;
    use crate::loader::PATIENCE;
    use crate::saving::names_in;
    use std::io::Write;
    use std::os::fd::OwnedFd;
    use std::os::unix::net::UnixStream;
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    /// The tests themselves may run under `nohup`.
    fn start_with_sighup(mut command: Command) -> Running {
        // SAFETY: `signal` may be called between `fork` and `exec`.
        unsafe { command.pre_exec(|| Ok(_ = libc::signal(libc::SIGHUP, libc::SIG_DFL))) };
        Running::start(&mut command)
    }

    /// Their lines fill any pipe, and they need no request.
    fn long_lines_and(url: String) -> Vec<String> {
        [vec!["x".repeat(16_000); 32], vec![url]].concat()
    }

    #[test]
    fn sighup_keeps_the_report_and_leaves_no_temporary_file() {
        let (server, out) = (Server::start(), tempfile::tempdir().unwrap());
        let urls =
            server.script_each([Reply::silence(), Reply::png(), Reply::silence(), Reply::png()]);
        let flags = ["--limit", "2", "--timeout", "999", "--out", out.path().to_str().unwrap()];
        let running = start_with_sighup(loader(&flags, &urls));
        server.wait_for_requests(3);
        running.signal("HUP");
        let outcome = running.finish();

        assert_eq!(outcome.verdicts(), ["failed", "ok", "failed", "skipped"]);
        assert_eq!((outcome.code, names_in(out.path()).len()), (Some(1), 1));
    }

    #[test]
    fn one_ctrl_c_waits_for_a_stalled_reader() {
        let server = Server::start();
        let urls = long_lines_and(server.script("/held", [Reply::Held]));
        let running = Running::start(&mut loader(&[], &urls));
        server.wait_for_requests(1);
        running.press_ctrl_c();
        running.wait_for("stopping");
        server.release(&urls[32]);

        assert_eq!(running.finish().verdicts(), [vec!["failed"; 32], vec!["ok"]].concat());
    }

    #[test]
    fn a_cancel_ends_the_run_though_nothing_reads_the_report() {
        for signals in [&["TERM"][..], &["HUP"], &["INT", "INT"]] {
            let server = Server::start();
            let urls = long_lines_and(server.script("/silent", [Reply::silence()]));
            let running = start_with_sighup(loader(&["--timeout", "999"], &urls));
            server.wait_for_requests(1);
            for signal in signals {
                running.signal(signal);
                running.wait_for("");
            }

            running.wait_for("error: cannot write the report: nothing reads");
            assert_eq!(running.finish().code, Some(2));
        }
    }

    #[test]
    fn a_cancel_ends_the_run_though_both_outputs_are_blocked() {
        let server = Server::start();
        let urls = long_lines_and(server.script("/b", [Reply::status(500), Reply::silence()]));
        let (mut unread, output) = UnixStream::pair().unwrap();
        let mut command = loader(&["--timeout", "999"], &urls);
        command.stdout(OwnedFd::from(output.try_clone().unwrap())).stderr(OwnedFd::from(output));
        let running = Running::start(&mut command);
        drop(command);
        server.wait_for_requests(2);
        running.signal("TERM");

        // The loader reads nothing from its output, so this fails only once it has ended.
        unread.set_write_timeout(Some(PATIENCE)).unwrap();
        let ended = unread.write_all(&vec![0; 64 << 20]).unwrap_err();
        assert_ne!(ended.kind(), std::io::ErrorKind::WouldBlock, "the loader hangs");
        assert_eq!(running.finish().code, Some(2));
    }
}
