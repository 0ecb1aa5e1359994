//! The simulated server's own limits and ideal times, on which the other figures rest.

use crate::lab::*;
use crate::server::{Profile, RateLimit, Server};

fn with_rate(rate: RateLimit) -> Profile {
    Profile { rate, service: 0..=0, refusal: 0..=0, ..Profile::fixed(usize::MAX) }
}

#[tokio::test(start_paused = true)]
async fn each_rate_limit_admits_a_greedy_client_at_the_ideal_times() {
    let bucket = RateLimit::Bucket { per_second: vec![(0, 10.0)], burst: 3 };
    let fixed = RateLimit::FixedWindow { quota: 2, length: 100.0, age: 30.0 };
    let sliding = RateLimit::SlidingWindow { quota: 2, length: 100.0 };
    for (rate, expected) in [
        (bucket, [0, 0, 0, 100, 200]),
        (fixed, [0, 0, 70, 70, 170]),
        (sliding, [0, 0, 100, 100, 200]),
    ] {
        let profile = with_rate(rate);
        let server = Server::new(profile.clone(), 0);
        for (tasks, at) in (1..).zip(expected.map(f64::from)) {
            while server.call().await.is_err() {
                sleep(ms(1)).await;
            }
            assert_eq!((server.now(), profile.ideal_millis(tasks, 8)), (at, at), "{profile:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn retry_after_is_rounded_up_to_seconds() {
    let rate = RateLimit::FixedWindow { quota: 1, length: 60_000.0, age: 1500.0 };
    let server = Server::new(Profile { sends_retry_after: true, ..with_rate(rate) }, 0);
    server.call().await.unwrap();
    assert_eq!(server.request(false).await.unwrap_err().retry_after, Some(ms(59_000)));
}

#[test]
fn the_ideal_keeps_to_the_capacity_the_limit_and_an_outage() {
    assert_eq!(Profile::fixed(5).ideal_millis(20, 10), 400.0);
    assert_eq!(Profile::fixed(5).ideal_millis(20, 2), 1000.0);
    let outage = Profile { capacity: vec![(0, 5), (150, 0), (3000, 5)], ..Profile::fixed(0) };
    assert_eq!(outage.ideal_millis(20, 10), 3200.0);
}
