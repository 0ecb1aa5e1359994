//! What a start costs, in figures that hold on any machine.

use crate::lab::*;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use futures_settle::{Rate, Throttle, single};
use std::cell::Cell;
use std::future::{poll_fn, ready};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use tokio::time::{Instant, sleep};

#[test]
fn an_uncontended_call_makes_at_most_two_allocations() {
    let api = Throttle::with_clock(8, Instant::now, sleep);
    let counted = allocation_counter::measure(|| {
        let call = single(|| ready(Outcome::Ok(()))).through(&api).timer(sleep);
        assert_eq!(call.now_or_never(), Some(Ok(())));
    });
    assert!(counted.count_total <= 2, "{counted:?}");
}

#[tokio::test(start_paused = true)]
async fn a_start_takes_few_polls_and_sleeps_however_many_wait() {
    const CALLERS: usize = 2000;
    for (limit, rate) in [(4, None), (4, Some(1000)), (usize::MAX, Some(10))] {
        let (polls, sleeps) = (Cell::new(0), Arc::new(AtomicUsize::new(0)));
        let count = sleeps.clone();
        let lab = Lab::on(Throttle::with_clock(limit, Instant::now, move |length| {
            count.fetch_add(1, Relaxed);
            sleep(length)
        }));
        lab.api.set_rates(rate.map(Rate::per_second));
        let caller = async |task| {
            let mut call = pin!(lab.call(&lab.api, task, 60_000, |_| Ok(())));
            let counted = |cx: &mut std::task::Context<'_>| {
                polls.set(polls.get() + 1);
                call.as_mut().poll(cx)
            };
            poll_fn(counted).await.unwrap();
        };
        (0..CALLERS).map(caller).collect::<FuturesUnordered<_>>().count().await;
        let (polls, sleeps) = (polls.get(), sleeps.load(Relaxed));
        assert!(polls <= 6 * CALLERS && sleeps <= 3 * CALLERS, "{polls} polls, {sleeps} sleeps");
        assert_eq!(sleeps > 0, rate.is_some());
    }
}
