//! How `Retry-After` is read.

use crate::client::Client;
use crate::server::{Server, reply};
use futures_settle::Throttle;
use std::time::{Duration, Instant, SystemTime};

/// The seconds for which a 503 with these headers holds a throttle whose clock stands still.
async fn delay(headers: &[&str]) -> Option<u64> {
    let (server, now) = (Server::start([reply(503, headers)]), Instant::now());
    let throttle = Throttle::with_clock(4, move || now, tokio::time::sleep);
    Client::new().http.post(&server.url).with_extension(throttle.clone()).send().await.unwrap();
    assert!(throttle.status().refused_for.is_some());
    throttle.status().held_for.map(|delay| delay.as_secs())
}

#[tokio::test]
async fn seconds_are_read_and_count_for_at_most_an_hour() {
    assert_eq!(delay(&["retry-after:  120 "]).await, Some(120));
    assert_eq!(delay(&["retry-after: 0"]).await, None);
    for huge in [u64::MAX.to_string(), "9".repeat(40)] {
        assert_eq!(delay(&[&format!("retry-after: {huge}")]).await, Some(3600));
    }
}

#[tokio::test]
async fn a_date_in_any_format_counts_from_the_servers_own() {
    let dates = [
        "Sun, 06 Nov 1994 08:49:37 GMT",
        "Sunday, 06-Nov-94 08:49:37 GMT",
        "Sun Nov  6 08:49:37 1994",
    ];
    for date in dates {
        let header = &format!("retry-after: {date}");
        assert_eq!(delay(&[header, "date: Sun, 06 Nov 1994 08:48:00 GMT"]).await, Some(97));
        assert_eq!(delay(&[header, "date: Sun, 06 Nov 1994 08:50:00 GMT"]).await, None);
    }
}

#[tokio::test]
async fn without_the_servers_date_it_counts_from_ours() {
    let tomorrow = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(86_400));
    let header = &format!("retry-after: {tomorrow}");
    assert_eq!(delay(&[header]).await, Some(3600));
    assert_eq!(delay(&[header, "date: today"]).await, Some(3600));
    assert_eq!(delay(&["retry-after: Sun, 06 Nov 1994 08:49:37 GMT"]).await, None);
}

#[tokio::test]
async fn what_cannot_be_parsed_is_no_delay() {
    for text in ["", "soon", "-5", "+5", "1.5", "5 s", "1e9", "５"] {
        assert_eq!(delay(&[&format!("retry-after: {text}")]).await, None, "{text}");
    }
}
