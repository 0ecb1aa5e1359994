//! With no URL, the loader uses a server of its own.

use crate::loader::{Running, loader, run};
use crate::server::Server;

#[test]
fn loads_everything_after_retries_even_with_a_proxy_set() {
    let proxy = Server::start();
    let mut command = loader(&[], &[]);
    command.env_remove("NO_PROXY").env("HTTP_PROXY", proxy.url(""));
    let outcome = Running::start(&mut command).finish();

    assert_eq!(outcome.verdicts(), ["ok"; 36]);
    assert_eq!(outcome.code, Some(0));
    // The proxy would have answered at once, and with another size.
    assert!(outcome.stdout[1].ends_with(" 65x48"), "{outcome:#?}");
    assert_eq!(outcome.delays(outcome.stdout[1].split(' ').nth(1).unwrap()), ["1s", "2s"]);
}

#[test]
fn a_high_limit_overloads_a_small_capacity() {
    let outcome = run(&["--limit", "36", "--capacity", "2", "--retries", "0"], &[]);

    assert!(outcome.stdout.iter().any(|line| line.contains("HTTP 503")), "{outcome:#?}");
    assert_eq!(outcome.code, Some(1));
}

#[test]
fn requests_beyond_the_demo_rate_get_429() {
    let refusals = |rate| {
        let outcome = run(&["--limit", "36", "--demo-rate", rate, "--retries", "0"], &[]);
        assert_eq!(outcome.stdout.len(), 36, "{outcome:#?}");
        outcome.stdout.iter().filter(|line| line.contains("HTTP 429")).count()
    };

    assert!((1..=34).contains(&refusals("2")));
    assert_eq!(refusals("36"), 0);
    assert_eq!(refusals("4294967295"), 0);
}

#[test]
fn patience_loses_nothing_to_the_demo_rate_where_retries_lose_some() {
    let impatient = run(&["--limit", "36", "--demo-rate", "8"], &[]);
    assert!(impatient.stdout.iter().any(|line| line.contains("HTTP 429")), "{impatient:#?}");

    let patient = run(&["--limit", "36", "--demo-rate", "8", "--patience", "10"], &[]);
    assert_eq!(patient.verdicts(), ["ok"; 36], "{patient:#?}");
    assert_eq!(patient.code, Some(0));
}

#[test]
fn adaptive_loads_everything_from_a_small_capacity() {
    // On a busy machine the latency is erratic, and an image may be refused more than once.
    let outcome = run(&["--limit", "36", "--capacity", "3", "--retries", "4", "--adaptive"], &[]);

    assert_eq!(outcome.verdicts(), ["ok"; 36], "{outcome:#?}");
    assert_eq!(outcome.code, Some(0));
    // Without `--adaptive`, the first round alone has 33.
    let refusals = outcome.stderr.iter().filter(|line| line.contains("HTTP 503")).count();
    assert!(refusals < 18, "{outcome:#?}");
}
