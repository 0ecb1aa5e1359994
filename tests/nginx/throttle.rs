//! Separate callers on several threads, which share only a throttle.

use crate::nginx::{FIFTY_A_SECOND, Nginx};
use futures::future::{join_all, try_join_all};
use futures_settle::{Interrupted, TaskError, Throttle, single};
use reqwest::{Client, StatusCode};
use std::env;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use tokio::time::sleep;

const CALLERS: usize = 200;

type Error = TaskError<reqwest::Error>;

fn is_busy(error: &Error) -> bool {
    let TaskError::Failed(error) = error else { return false };
    error.is_connect() || error.status() == Some(StatusCode::TOO_MANY_REQUESTS)
}

#[derive(Clone)]
struct Site {
    client: Client,
    throttle: Throttle,
    attempts: Arc<AtomicUsize>,
}

impl Site {
    fn new() -> Self {
        // A pooled connection would break when nginx stops, which is no refusal.
        let client = Client::builder().no_proxy().pool_max_idle_per_host(0).build().unwrap();
        let throttle = Throttle::with_clock(64, Instant::now, sleep);
        Self { client, throttle, attempts: Arc::default() }
    }

    async fn get(self, url: String, patience: Duration) -> Result<(), Error> {
        let attempt = || async {
            self.attempts.fetch_add(1, Relaxed);
            let reply = self.client.get(&url).send().await;
            reply.and_then(|reply| reply.error_for_status()).map(drop).map_err(TaskError::Failed)
        };
        let call = single(attempt).retries(0).wait_out(is_busy, patience);
        call.through(&self.throttle).timer(sleep).await
    }

    /// Spawns the callers this far apart.
    async fn crowd(
        &self,
        url: &str,
        apart: Duration,
        patience: Duration,
    ) -> Vec<Result<(), Error>> {
        let caller = |task| {
            let get = self.clone().get(url.to_owned(), patience);
            tokio::spawn(async move {
                sleep(apart * task as u32).await;
                get.await
            })
        };
        let all = try_join_all((0..CALLERS).map(caller));
        tokio::time::timeout(Duration::from_secs(600), all).await.expect("it hangs").unwrap()
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
#[ignore = "needs nginx"]
async fn two_hundred_callers_at_once_lose_nothing() {
    let (nginx, site, began) = (Nginx::start(FIFTY_A_SECOND), Site::new(), Instant::now());
    let results = site.crowd(&nginx.url(0), Duration::ZERO, Duration::from_secs(60)).await;
    assert!(results.iter().all(Result::is_ok), "{results:?}");

    let (log, attempts) = (nginx.finish(), site.attempts.load(Relaxed));
    assert_eq!((log.served, log.requests), (CALLERS, attempts));
    assert!((1..2 * CALLERS).contains(&log.refused), "{log:?}");
    println!("{attempts} requests for {CALLERS} callers, in {:.1?}", began.elapsed());
}

/// The test runs itself twice, and the URL in their environment tells those two to be the clients.
#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
#[ignore = "needs nginx"]
async fn two_processes_that_each_have_a_throttle_lose_nothing() {
    const NAME: &str = "throttle::two_processes_that_each_have_a_throttle_lose_nothing";
    const URL: &str = "FUTURES_SETTLE_TEST_URL";
    if let Ok(url) = env::var(URL) {
        let results = Site::new().crowd(&url, Duration::ZERO, Duration::from_secs(60)).await;
        return assert!(results.iter().all(Result::is_ok), "{results:?}");
    }

    let (nginx, began) = (Nginx::start(FIFTY_A_SECOND), Instant::now());
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([NAME, "--exact", "--ignored"]).env(URL, nginx.url(0)).stdout(Stdio::piped());
    let clients = [command.spawn().unwrap(), command.spawn().unwrap()];
    for output in clients.map(|client| client.wait_with_output().unwrap()) {
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    }

    let log = nginx.finish();
    assert!(log.served == 2 * CALLERS && (1..4 * CALLERS).contains(&log.refused), "{log:?}");
    println!("{} requests for {} callers, in {:.1?}", log.requests, log.served, began.elapsed());
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
#[ignore = "needs nginx"]
async fn while_it_is_stopped_impatient_callers_make_only_probes() {
    let (mut nginx, site, patience) = (Nginx::start(""), Site::new(), Duration::from_millis(200));
    site.clone().get(nginx.url(0), patience).await.unwrap();
    nginx.stop();
    // It takes refusals of four different tasks to make an outage.
    let first = join_all((0..4).map(|task| site.clone().get(nginx.url(task), patience))).await;
    assert!(first.iter().all(|result| result.as_ref().is_err_and(is_busy)), "{first:?}");

    let before = site.attempts.load(Relaxed);
    let results = site.crowd(&nginx.url(0), Duration::from_millis(15), patience).await;
    let probes = site.attempts.load(Relaxed) - before;
    let never_started = results
        .iter()
        .filter(|result| matches!(result, Err(TaskError::Interrupted(Interrupted::Unavailable))));
    assert!(probes <= 25 && never_started.count() == CALLERS - probes, "{probes}: {results:?}");
    println!("{probes} probes for {CALLERS} callers");

    nginx.resume();
    site.clone().get(nginx.url(0), Duration::from_secs(600)).await.unwrap();
    assert_eq!((site.throttle.status().refused_for, nginx.finish().served), (None, 2));
}
