//! Waiting between attempts, a request's own handle, and what a request returns when it gives up.

use crate::client::{Client, PATIENCE, ends, is_unavailable, until};
use crate::server::{ClosedPort, Server, raw, reply};
use futures_settle::ThrottleMiddleware;
use reqwest::Response;
use std::time::Duration;
use tokio::time::sleep;

const SHORT: Duration = Duration::from_millis(300);

fn impatient() -> Client {
    Client::with(reqwest::Client::builder(), |api| ThrottleMiddleware::new(api, SHORT))
}

#[tokio::test]
async fn it_returns_the_last_response() {
    let (client, server) = (Client::new(), [reply(503, &[]), reply(429, &["retry-after: 3000"])]);
    let server = Server::start(server);
    let response = ends(client.http.get(&server.url).send()).await.unwrap();
    assert_eq!((response.url().as_str(), response.content_length()), (&*server.url, Some(3)));
    assert_eq!((client.attempts(), client.running()), (2, 0));
    assert_eq!(response.text().await.unwrap(), "429");

    // The delay outlasts the next request's patience too.
    assert!(is_unavailable(&ends(client.http.get(&server.url).send()).await.unwrap_err()));
    assert_eq!(client.attempts(), 2);
}

#[tokio::test]
async fn with_only_refused_connections_it_is_unavailable() {
    let (client, port) = (impatient(), ClosedPort::new());
    assert!(is_unavailable(&ends(client.http.get(&port.url).send()).await.unwrap_err()));
    assert!(client.attempts() > 0);
}

#[tokio::test]
async fn a_response_outlives_later_refused_connections() {
    let port = ClosedPort::new();
    let server =
        Server::start([reply(503, &[]), reply(307, &[&format!("location: {}", port.url)])]);
    let response = ends(impatient().http.get(&server.url).send()).await.unwrap();
    assert!(server.requests().len() > 1);
    assert_eq!(response.text().await.unwrap(), "503");
}

/// Gets `refusal`, then waits for a turn until reqwest's timeout has passed, and gives up.
async fn held_past_the_timeout(refusal: Vec<u8>) -> Response {
    let (client, server) = (Client::new(), Server::start([refusal]));
    client.throttle.set_limit(1);
    let handle = client.throttle.with_max_wait(Duration::from_secs(3));
    let request = client.http.get(&server.url).timeout(Duration::from_secs(2));
    let rival = client.throttle.with_priority(1);
    let (response, _permit) = ends(async {
        tokio::join!(biased; request.with_extension(handle).send(), rival.acquire(PATIENCE))
    })
    .await;
    assert_eq!(client.attempts(), 1);
    response.unwrap()
}

#[tokio::test]
async fn a_held_response_keeps_no_permit_and_can_be_read_after_reqwests_timeout() {
    assert_eq!(held_past_the_timeout(reply(429, &[])).await.text().await.unwrap(), "429");
}

#[tokio::test]
async fn a_held_response_that_failed_does_not_look_whole() {
    let response = held_past_the_timeout(raw(429, &["content-length: 9"], b"half")).await;
    assert_eq!(response.content_length(), Some(9));
    assert!(response.bytes().await.unwrap_err().is_timeout());
}

#[tokio::test]
async fn a_large_refusal_is_read_ahead_only_in_part() {
    let large = raw(429, &["content-length: 4000000"], &vec![b'x'; 4_000_000]);
    let (mut response, mut bytes) = (held_past_the_timeout(large).await, 0);
    while let Ok(Some(chunk)) = response.chunk().await {
        bytes += chunk.len();
    }
    assert!((65_536..1_000_000).contains(&bytes), "{bytes}");
}

#[tokio::test]
async fn a_large_refusal_is_returned_whole() {
    let text = (0..100_000).map(|number| number.to_string()).collect::<String>();
    let length = format!("content-length: {}", text.len());
    let server = Server::start([raw(503, &[&length], text.as_bytes())]);
    let response = ends(impatient().http.get(&server.url).send()).await.unwrap();
    assert!(response.text().await.unwrap() == text);
}

#[tokio::test]
async fn a_refusal_whose_body_stalls_does_not_delay_the_resend() {
    let server = Server::start([raw(503, &["content-length: 9"], b"half"), reply(200, &[])]);
    assert_eq!(ends(Client::new().http.get(&server.url).send()).await.unwrap().status(), 200);
}

#[tokio::test]
async fn a_requests_handle_gives_its_priority_and_its_longest_wait() {
    let (client, server) = (Client::new(), Server::start([reply(200, &[])]));
    let get = |path| client.http.get(format!("{}{path}", server.url));
    client.throttle.set_limit(1);
    client.throttle.hold_for(PATIENCE);

    let hurried = get("hurried").with_extension(client.throttle.with_max_wait(SHORT));
    assert!(is_unavailable(&ends(hurried.send()).await.unwrap_err()));

    let urgent = get("urgent").with_extension(client.throttle.with_priority(1));
    let calls = [get("plain"), urgent].map(|it| tokio::spawn(async { it.send().await.map(drop) }));
    until(|| client.throttle.status().queued == 2).await;
    client.throttle.resume();
    for call in calls {
        ends(call).await.unwrap().unwrap();
    }
    assert_eq!(server.requests(), ["GET /urgent", "GET /plain"]);
}

#[tokio::test]
async fn a_dropped_call_leaves_nothing_in_the_throttle() {
    let stalls = Vec::new();
    for reply in [stalls, reply(429, &["retry-after: 100"])] {
        let (client, server) = (Client::new(), Server::start([reply]));
        let busy = || client.running() + client.throttle.status().queued;
        let call = tokio::spawn(client.http.get(&server.url).send());
        until(|| server.requests().len() == 1).await;
        sleep(SHORT).await;
        assert_eq!((busy(), server.requests().len()), (1, 1));
        call.abort();
        assert!(call.await.is_err() && busy() == 0);
    }
}
