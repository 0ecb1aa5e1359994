//! Where the throttle runs the user's clock, sleeps and wakers.

use crate::lab::*;
use futures::future::join_all;
use futures_settle::{Rate, Throttle, single};
use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Wake, Waker};
use tokio::time::{Instant, sleep};

thread_local! {
    static THROTTLE: RefCell<Option<Throttle>> = const { RefCell::new(None) };
    static ENTRIES: Cell<usize> = const { Cell::new(0) };
}

/// Takes the throttle's lock, which deadlocks if this thread holds it.
fn reenter() {
    // Taken out, since `status` reads the clock, which comes here again.
    if let Some(throttle) = THROTTLE.take() {
        throttle.status();
        ENTRIES.set(ENTRIES.get() + 1);
        THROTTLE.set(Some(throttle));
    }
}

struct Reenters;

impl Wake for Reenters {
    fn wake(self: Arc<Self>) {
        reenter();
    }
}

impl Drop for Reenters {
    fn drop(&mut self) {
        reenter();
    }
}

#[tokio::test(start_paused = true)]
async fn none_of_it_runs_under_the_lock() {
    let now = || {
        reenter();
        Instant::now()
    };
    let sleeps = |length| {
        reenter();
        let (guard, sleep) = (Reenters, sleep(length));
        async move {
            let _guard = guard;
            reenter();
            sleep.await;
        }
    };
    let lab = Lab::on(Throttle::with_clock(4, now, sleeps));
    THROTTLE.set(Some(lab.api.clone()));
    lab.api.set_rates([Rate::per_second(10)].into_iter().inspect(|_| reenter()));
    lab.api.hold_for(ms(100));

    let mut stalled = Box::pin(lab.work(&lab.api, 0, 0));
    for _ in 0..2 {
        let waker = Waker::from(Arc::new(Reenters));
        assert!(stalled.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
    }
    let callers = (1..9).map(|task| lab.call(&lab.api, task, 60_000, down_until(2000)));
    assert!(join_all(callers).await.iter().all(Result::is_ok));
    drop(stalled);
    assert!(THROTTLE.take().is_some() && ENTRIES.get() > 50);
}

#[tokio::test(start_paused = true)]
async fn sleeps_are_made_only_in_polls_and_an_idle_throttle_keeps_none() {
    let (alive, made) = (Arc::new(()), Arc::new(AtomicUsize::new(0)));
    let (weak, count) = (Arc::downgrade(&alive), made.clone());
    let lab = Lab::on(Throttle::with_clock(8, Instant::now, move |length| {
        count.fetch_add(1, Relaxed);
        let alive = weak.upgrade();
        async move { (sleep(length).await, alive) }
    }));
    lab.api.set_cost_rates([Rate::per_second(1)]);
    let callers = [0, 1, 2, 3].map(|task| polled_once(lab.work(&lab.api, task, 10)));
    let made_in_polls = made.load(Relaxed);
    assert!(Arc::strong_count(&alive) > 1);

    lab.api.refund(1);
    lab.api.charge(9);
    lab.api.set_limit(16);
    lab.api.set_rates([Rate::per_minute(1)]);
    lab.api.hold_for(ms(5000));
    drop(callers);
    assert_eq!((made.load(Relaxed), Arc::strong_count(&alive)), (made_in_polls, 1));
}

#[tokio::test(start_paused = true)]
async fn a_sleep_that_ends_early_or_needs_several_polls_breaks_no_rate() {
    let sleeps = |length: std::time::Duration| async move {
        smol::future::yield_now().await;
        sleep(length / 2).await;
    };
    let lab = Lab::on(Throttle::with_clock(8, Instant::now, sleeps));
    lab.api.set_rates([Rate::per_second(1)]);
    join_all((0..4).map(|task| lab.work(&lab.api, task, 0))).await;
    assert_eq!(lab.starts(), [(0, 0), (1, 1000), (2, 2000), (3, 3000)]);
}

#[test]
fn callers_on_tokio_and_smol_share_a_limit_and_a_rate() {
    static RUNNING: AtomicUsize = AtomicUsize::new(0);
    async fn caller(api: Throttle) {
        let attempt = || async {
            assert!(RUNNING.fetch_add(1, Relaxed) < 3);
            smol::future::yield_now().await;
            RUNNING.fetch_sub(1, Relaxed);
            Outcome::Ok(())
        };
        for _ in 0..100 {
            single(attempt).through(&api).timer(smol::Timer::after).await.unwrap();
        }
    }
    let api = Throttle::with_clock(3, std::time::Instant::now, smol::Timer::after);
    api.set_rates([Rate::per_second(10_000)]);
    let tokio = tokio::runtime::Builder::new_multi_thread().worker_threads(3).build().unwrap();
    let on_tokio = Vec::from_iter((0..8).map(|_| tokio.spawn(caller(api.clone()))));
    smol::block_on(join_all((0..8).map(|_| smol::spawn(caller(api.clone())))));
    assert!(tokio.block_on(join_all(on_tokio)).iter().all(Result::is_ok));
    assert_eq!((api.status().running, api.status().queued), (0, 0));
}
