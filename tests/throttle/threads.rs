//! The queue's rules and permits, with callers and changes on different threads. A lost wake shows as
//! a wait that the test gives up on. `src/throttle/interleavings.rs` tries every order of a few steps.

use crate::lab::{HOUR, ms, polled_once};
use futures::FutureExt;
use futures_settle::{Rate, Throttle, ThrottlePermit};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::Instant;

fn throttle(limit: usize) -> Throttle {
    Throttle::with_clock(limit, Instant::now, smol::Timer::after)
}

fn permit(api: &Throttle) -> ThrottlePermit {
    api.acquire(ms(HOUR)).now_or_never().expect("it has to wait").unwrap()
}

/// Returns once a caller on a new thread is in the queue.
fn queue_on_a_thread(api: Throttle) -> Receiver<ThrottlePermit> {
    let ((queues, has_queued), (sender, permit)) = (channel(), channel());
    thread::spawn(move || {
        let turn = polled_once(api.acquire(ms(HOUR)));
        queues.send(()).unwrap();
        sender.send(smol::block_on(turn).unwrap()).is_ok()
    });
    has_queued.recv().unwrap();
    permit
}

fn receive<T>(receiver: &Receiver<T>) -> T {
    receiver.recv_timeout(ms(120_000)).expect("a wake was lost")
}

#[test]
fn a_refund_or_a_costly_head_that_leaves_reaches_a_thread_behind_one_that_is_not_polled() {
    for is_refund in [true, false].repeat(5) {
        let api = throttle(8);
        api.set_cost_rates([Rate::new(10, ms(HOUR)).burst(10)]);
        let _running = permit(&api.with_cost(5));
        let costly = polled_once(api.with_cost(6).acquire(ms(HOUR)));
        let _stalled = polled_once(api.acquire(ms(HOUR)));
        let live = queue_on_a_thread(api.clone());
        let changes = thread::spawn(move || {
            is_refund.then(|| {
                api.refund(5);
                costly
            })
        });
        drop(receive(&live));
        changes.join().unwrap();
    }
}

#[test]
fn under_overload_the_newest_thread_goes_first() {
    // This clock moves only when told, so nothing depends on how fast the threads are.
    let time = Arc::new(AtomicU64::new(0));
    let reads = time.clone();
    let api = Throttle::with_clock(1, move || ms(reads.load(SeqCst)), smol::Timer::after);
    let mut running = permit(&api);
    let wasted = [(); 3].map(|()| queue_on_a_thread(api.clone()));
    time.store(1000, SeqCst);
    for next in &wasted {
        drop(running);
        running = receive(next);
    }
    let waiters = [(); 4].map(|()| queue_on_a_thread(api.clone()));
    for next in waiters.iter().rev() {
        drop(running);
        running = receive(next);
        running.answered();
    }
}

#[test]
fn permits_and_futures_that_are_dropped_on_other_threads_lose_no_place_and_no_wake() {
    const LIMIT: usize = 3;
    let (api, running) = (throttle(LIMIT), Arc::new(AtomicUsize::new(0)));
    let (discard, discarded) = channel::<Box<dyn Send>>();
    let dropper = thread::spawn(move || discarded.into_iter().for_each(drop));
    let (finishes, finished) = channel();
    for seed in 0..4 {
        let (api, running) = (api.clone(), running.clone());
        let (discard, finishes) = (discard.clone(), finishes.clone());
        thread::spawn(move || {
            let (mut rng, mut most) = (fastrand::Rng::with_seed(seed), 0);
            for _ in 0..500 {
                let mut turn = Box::pin(api.with_priority(rng.i32(0..3)).acquire(ms(HOUR)));
                let mut permit = match turn.as_mut().now_or_never() {
                    Some(permit) => permit.unwrap(),
                    None if rng.bool() => smol::block_on(turn).unwrap(),
                    None => {
                        discard.send(Box::new(turn)).unwrap();
                        continue;
                    }
                };
                most = most.max(running.fetch_add(1, SeqCst) + 1);
                thread::yield_now();
                running.fetch_sub(1, SeqCst);
                let choice = rng.u8(..100);
                if choice >= 20 {
                    permit.answered();
                }
                let rest: Box<dyn Send> =
                    if choice == 0 { Box::new(permit.refused(None)) } else { Box::new(permit) };
                discard.send(rest).unwrap();
            }
            finishes.send(most).unwrap();
        });
    }
    assert!((0..4).all(|_| receive(&finished) <= LIMIT));
    drop(discard);
    dropper.join().unwrap();
    assert_eq!((api.status().running, api.status().queued), (0, 0));
}
