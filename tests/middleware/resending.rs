//! What is a refusal, and what is sent again after one.

use crate::client::{Client, PATIENCE, ends, until};
use crate::server::{ClosedPort, Server, reply};
use futures_settle::ThrottleMiddleware;
use reqwest::dns::{Name, Resolve, Resolving};
use reqwest::{Body, Method};
use reqwest_middleware::Error;
use std::io::{self, ErrorKind};

/// Sends a request that first gets `status`, and then 200. Gives the status that the caller sees.
async fn after(client: &Client, method: Method, status: u16) -> u16 {
    let server = Server::start([reply(status, &[]), reply(200, &[])]);
    let request = client.http.request(method.clone(), format!("{}a#part", server.url)).body("row");
    let response = ends(request.send()).await.unwrap();
    let seen = response.status().as_u16();
    assert_eq!(response.text().await.unwrap(), seen.to_string());
    assert_eq!(
        server.requests(),
        vec![format!("{method} /a row"); if seen == 200 { 2 } else { 1 }]
    );
    seen
}

#[tokio::test]
async fn an_idempotent_request_is_resent_after_429_and_503() {
    for method in [Method::GET, Method::PUT, Method::DELETE] {
        for status in [429, 503] {
            assert_eq!(after(&Client::new(), method.clone(), status).await, 200);
        }
    }
}

#[tokio::test]
async fn any_other_request_is_resent_after_429_but_not_503() {
    for method in [Method::POST, Method::PATCH, Method::from_bytes(b"LOCK").unwrap()] {
        let client = Client::new();
        assert_eq!(after(&client, method.clone(), 429).await, 200);
        assert!(!client.saw_a_refusal());
        assert_eq!(after(&client, method, 503).await, 503);
        assert!(client.saw_a_refusal());
    }
}

#[tokio::test]
async fn other_statuses_are_answers() {
    for status in [404, 408, 500, 502, 504] {
        let client = Client::new();
        after(&client, Method::POST, 503).await;
        assert_eq!(after(&client, Method::GET, status).await, status);
        assert!(!client.saw_a_refusal());
    }
}

#[tokio::test]
async fn busy_if_replaces_the_statuses_and_makes_no_post_safe() {
    let client = Client::with(reqwest::Client::builder(), |api| {
        ThrottleMiddleware::new(api, PATIENCE).busy_if(|response| response.status() == 529)
    });
    assert_eq!(after(&client, Method::GET, 529).await, 200);
    assert_eq!(after(&client, Method::GET, 429).await, 429);
    assert!(!client.saw_a_refusal());
    assert_eq!(after(&client, Method::POST, 529).await, 529);
    assert!(client.saw_a_refusal());
}

#[tokio::test]
async fn a_post_is_resent_after_a_refusal_of_the_callers_own_unless_it_is_a_server_error() {
    let client = Client::with(reqwest::Client::builder(), |api| {
        ThrottleMiddleware::new(api, PATIENCE)
            .busy_if(|it| matches!(it.status().as_u16(), 403 | 502))
    });
    assert_eq!(after(&client, Method::POST, 403).await, 200);
    assert_eq!(after(&client, Method::POST, 502).await, 502);
}

#[tokio::test]
async fn a_streamed_body_is_sent_once_and_its_refusal_is_reported() {
    let (client, server) = (Client::new(), Server::start([reply(429, &[]), reply(200, &[])]));
    let request = client.http.put(&server.url).body(Body::wrap("row".to_owned()));
    let response = request.send().await.unwrap();
    assert_eq!((response.status().as_u16(), server.requests()), (429, vec!["PUT / row".into()]));
    assert!(client.saw_a_refusal() && client.running() == 0);
}

#[tokio::test]
async fn a_429_after_a_redirect_repeats_a_get_but_no_post() {
    let script = [reply(303, &["location: /done"]), reply(429, &[]), reply(200, &[])];
    let (client, server) = (Client::new(), Server::start(script.clone()));
    assert_eq!(client.http.post(&server.url).send().await.unwrap().status(), 429);
    assert_eq!(server.requests(), ["POST /", "GET /done"]);

    let server = Server::start(script);
    assert_eq!(client.http.get(&server.url).send().await.unwrap().status(), 200);
    assert_eq!(server.requests(), ["GET /", "GET /done", "GET /"]);
}

#[tokio::test]
async fn an_idempotent_request_waits_until_the_port_opens() {
    for method in [Method::GET, Method::POST] {
        let (port, client) = (ClosedPort::new(), Client::new());
        let call = tokio::spawn(client.http.request(method.clone(), &port.url).send());
        until(|| client.attempts() >= 2).await;
        let server = port.serve([reply(200, &[])]);
        assert_eq!(ends(call).await.unwrap().unwrap().status(), 200);
        assert_eq!(server.requests(), [format!("{method} /")]);
    }
}

#[tokio::test]
async fn without_redirects_a_post_that_points_to_a_closed_port_is_sent_once() {
    let port = ClosedPort::new();
    let server = Server::start([reply(303, &[&format!("location: {}", port.url)])]);
    let http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    let client = Client::with(http, |api| ThrottleMiddleware::new(api, PATIENCE));
    let response = ends(client.http.post(&server.url).body("row").send()).await.unwrap();
    assert_eq!((response.status().as_u16(), server.requests()), (303, vec!["POST / row".into()]));
}

struct FailingResolver(ErrorKind);

impl Resolve for FailingResolver {
    fn resolve(&self, _: Name) -> Resolving {
        Box::pin(std::future::ready(Err(io::Error::from(self.0).into())))
    }
}

#[tokio::test]
async fn a_failure_of_dns_is_no_refusal() {
    for kind in [ErrorKind::NotFound, ErrorKind::ConnectionRefused] {
        let http = reqwest::Client::builder().dns_resolver(FailingResolver(kind));
        let client = Client::with(http, |api| ThrottleMiddleware::new(api, PATIENCE));
        let error = ends(client.http.get("http://mistyped.invalid").send()).await.unwrap_err();
        assert!(matches!(&error, Error::Reqwest(error) if error.is_dns()), "{error:?}");
        assert_eq!((client.attempts(), client.running(), client.saw_a_refusal()), (1, 0, false));
    }
}

#[tokio::test]
async fn a_failure_of_tls_is_neither_a_refusal_nor_an_answer() {
    let (client, server) = (Client::new(), Server::start([reply(503, &[])]));
    let get = || ends(client.http.get(server.url.replace("http", "https")).send());
    assert!(get().await.unwrap_err().is_connect());
    assert_eq!((client.attempts(), client.running(), client.saw_a_refusal()), (1, 0, false));

    client.http.post(&server.url).send().await.unwrap();
    assert!(get().await.unwrap_err().is_connect());
    assert!(client.saw_a_refusal());
}
