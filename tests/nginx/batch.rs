//! A batch that is told nothing of the server's limits.

use crate::haproxy::HaProxy;
use crate::nginx::{FIFTY_A_SECOND, Nginx};
use crate::{LIMIT, TASKS, print_figures};
use futures_settle::IteratorExt;
use reqwest::{Client, StatusCode, header::RETRY_AFTER};
use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};
use tokio::{net::TcpListener, sync::Notify, time::sleep};

#[derive(Debug)]
enum Error {
    TooMany { retry_after: Option<Duration> },
    Http(reqwest::Error),
}

impl Error {
    fn is_busy(&self) -> bool {
        match self {
            Self::TooMany { .. } => true,
            Self::Http(error) => error.is_connect(),
        }
    }

    fn retry_after(&self) -> Option<Duration> {
        if let Self::TooMany { retry_after } = self { *retry_after } else { None }
    }
}

async fn get(client: &Client, url: &str) -> Result<(), Error> {
    let reply = client.get(url).send().await.map_err(Error::Http)?;
    if reply.status() == StatusCode::TOO_MANY_REQUESTS {
        let seconds = reply.headers().get(RETRY_AFTER).map(|text| text.to_str().unwrap());
        let retry_after = seconds.map(|seconds| Duration::from_secs(seconds.parse().unwrap()));
        return Err(Error::TooMany { retry_after });
    }
    reply.error_for_status().map_err(Error::Http)?.bytes().await.map(drop).map_err(Error::Http)
}

fn urls(nginx: &Nginx) -> Vec<String> {
    (0..TASKS).map(|task| nginx.url(task)).collect()
}

/// Asserts that every URL loads, and gives the number of attempts.
async fn load_all(
    urls: Vec<String>,
    retries: u32,
    mut on_settled: impl FnMut(usize),
    mut on_retry: impl FnMut(&Error),
) -> usize {
    let client = Client::builder().no_proxy().build().unwrap();
    let (began, mut attempts) = (Instant::now(), 0);
    let batch = urls
        .iter()
        .map_task(|url| get(&client, url))
        .settle_bounded(LIMIT)
        .retries(retries)
        .retry_after(Error::retry_after)
        .wait_out(Error::is_busy, Duration::from_secs(60))
        .on_retry(|retry| on_retry(retry.error))
        .on_progress(|progress| {
            attempts += progress.attempts as usize;
            on_settled(progress.done);
        })
        .timer(sleep);
    let results = tokio::time::timeout(Duration::from_secs(600), batch).await.expect("it hangs");
    let lost: Vec<_> = results.iter().filter_map(|result| result.as_ref().err()).collect();
    assert!(results.len() == TASKS && lost.is_empty(), "lost {}: {lost:?}", lost.len());
    print_figures(attempts, began);
    attempts
}

/// Gives how many refusals asked for a delay.
async fn assert_refused_but_none_lost(directives: &str) -> usize {
    let (nginx, mut delays) = (Nginx::start(directives), 0);
    let count_delay = |error: &Error| delays += usize::from(error.retry_after().is_some());
    let attempts = load_all(urls(&nginx), 0, drop, count_delay).await;
    let log = nginx.finish();
    assert_eq!((log.served, log.served + log.refused), (TASKS, attempts));
    // Looser than on a virtual clock, since a loaded machine sends requests in clumps.
    assert!((1..TASKS).contains(&log.refused), "{log:?}");
    delays
}

#[tokio::test]
#[ignore = "needs nginx"]
async fn limit_req_loses_nothing() {
    assert_eq!(assert_refused_but_none_lost(FIFTY_A_SECOND).await, 0);
}

#[tokio::test]
#[ignore = "needs nginx"]
async fn limit_req_with_retry_after_loses_nothing() {
    let directives = format!("{FIFTY_A_SECOND} add_header Retry-After 1 always;");
    assert!(assert_refused_but_none_lost(&directives).await > 0);
}

#[tokio::test]
#[ignore = "needs nginx"]
async fn limit_conn_loses_nothing() {
    // nginx serves a file too quickly for requests to overlap.
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let directives =
        format!("limit_conn open 8; proxy_pass http://{};", listener.local_addr().unwrap());
    let slow = axum::Router::new().fallback(|| sleep(Duration::from_millis(100)));
    tokio::spawn(axum::serve(listener, slow).into_future());
    assert_refused_but_none_lost(&directives).await;
}

#[tokio::test]
#[ignore = "needs nginx"]
async fn a_stop_of_three_seconds_loses_nothing() {
    let nginx = RefCell::new(Nginx::start(""));
    let (refused, was_refused) = (Cell::new(0), Notify::new());
    let stop_midway = |done| {
        if done == TASKS / 3 {
            nginx.borrow_mut().stop();
        }
    };
    let count_refusal = |error: &Error| {
        if error.is_busy() {
            refused.set(refused.get() + 1);
            was_refused.notify_one();
        }
    };
    let resume_later = async {
        was_refused.notified().await;
        sleep(Duration::from_secs(3)).await;
        nginx.borrow_mut().resume();
        std::future::pending().await
    };
    let urls = urls(&nginx.borrow());
    // The stop also breaks open connections, which is an ordinary error.
    tokio::select! {
        _ = load_all(urls, 3, stop_midway, count_refusal) => {}
        () = resume_later => {}
    }
    assert!((1..TASKS).contains(&refused.get()), "{refused:?}");
    assert!(nginx.into_inner().finish().served >= TASKS);
}

#[tokio::test]
#[ignore = "needs HAProxy"]
async fn a_limit_that_counts_refused_requests_loses_nothing() {
    let haproxy = HaProxy::start(50);
    let urls = (0..TASKS).map(|task| haproxy.url(task)).collect();
    let attempts =
        load_all(urls, 0, drop, |error| assert!(matches!(error, Error::TooMany { .. }))).await;
    assert!((TASKS + 1..2 * TASKS).contains(&attempts), "{attempts}");
}
