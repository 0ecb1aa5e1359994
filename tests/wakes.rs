//! Other threads wake the tasks of a batch that has several groups of them.
//!
//! Each task waits for one wake at a time, and nothing else wakes the batch. So a lost wake leaves
//! the batch at rest with no wake to come, which the test sees without a clock.

use futures::{FutureExt, StreamExt};
use futures_settle::{Interrupted, IteratorExt};
use std::future::{pending, poll_fn};
use std::pin::pin;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;
use std::time::Duration;

const THREADS: usize = 2;
/// Three groups and part of a fourth.
const LIMIT: usize = 200;
const TASKS: usize = 20_000;

/// Waits that other threads end.
#[derive(Default)]
struct Waits {
    queue: Mutex<Vec<(Arc<AtomicBool>, Waker)>>,
    /// How many are queued, or not yet woken to the end.
    open: AtomicUsize,
    is_over: AtomicBool,
}

impl Waits {
    async fn wait(&self) {
        let (has_ended, mut is_queued) = (Arc::new(AtomicBool::new(false)), false);
        poll_fn(|cx| {
            if !std::mem::replace(&mut is_queued, true) {
                self.open.fetch_add(1, SeqCst);
                self.queue.lock().unwrap().push((has_ended.clone(), cx.waker().clone()));
                return Poll::Pending;
            }
            if has_ended.load(SeqCst) { Poll::Ready(()) } else { Poll::Pending }
        })
        .await
    }

    async fn task(&self, number: usize) -> Result<usize, Interrupted> {
        for _ in 0..=number % 4 {
            self.wait().await;
        }
        Ok(number)
    }

    fn end_in_random_order(&self, mut rng: fastrand::Rng) {
        while !self.is_over.load(SeqCst) {
            let mut queue = self.queue.lock().unwrap();
            let length = queue.len();
            let next = (length > 0).then(|| queue.swap_remove(rng.usize(..length)));
            drop(queue);
            let Some((has_ended, waker)) = next else {
                thread::yield_now();
                continue;
            };
            // The batch must keep up, or no wake would meet a group just as that comes to rest.
            (0..rng.u32(..400)).for_each(|_| std::hint::spin_loop());
            has_ended.store(true, SeqCst);
            waker.wake();
            self.open.fetch_sub(1, SeqCst);
        }
    }

    /// Gives `None` if a wake is lost.
    fn run<F: Future>(&self, batch: F) -> Option<F::Output> {
        thread::scope(|scope| {
            for seed in 0..THREADS as u64 {
                scope.spawn(move || self.end_in_random_order(fastrand::Rng::with_seed(seed)));
            }
            let _stops_threads = SetOnDrop(&self.is_over);
            self.poll_when_woken(batch)
        })
    }

    fn poll_when_woken<F: Future>(&self, batch: F) -> Option<F::Output> {
        let (mut batch, woken) = (pin!(batch), Arc::new(Woken(true.into())));
        let waker = Waker::from(woken.clone());
        loop {
            let more_will_come = self.open.load(SeqCst) > 0;
            if woken.0.swap(false, SeqCst) {
                if let Poll::Ready(output) = batch.poll_unpin(&mut Context::from_waker(&waker)) {
                    return Some(output);
                }
            } else if more_will_come {
                thread::yield_now();
            } else {
                return None;
            }
        }
    }
}

struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

#[test]
fn no_wake_of_an_attempt_is_lost() {
    let waits = Waits::default();
    let batch = (0..TASKS).map(|task| waits.task(task)).try_all_bounded(LIMIT);
    assert!(waits.run(batch).expect("a wake was lost") == Ok(Vec::from_iter(0..TASKS)));
}

#[test]
fn no_wake_is_lost_between_the_results_of_a_stream() {
    let waits = Waits::default();
    let batch = (0..TASKS).map(|task| waits.task(task)).settle_bounded(LIMIT);
    let results = batch.into_stream().then(|_| waits.wait());
    assert_eq!(waits.run(results.count()), Some(TASKS));
}

#[test]
fn no_wake_of_a_timeout_is_lost() {
    let waits = Waits::default();
    let batch = (0..TASKS).map(|_| pending::<Result<(), Interrupted>>()).settle_bounded(LIMIT);
    let batch = batch.attempt_timeout(Duration::MAX).timer(|_| waits.wait());
    assert!(waits.run(batch).expect("a wake was lost") == vec![Err(Interrupted::TimedOut); TASKS]);
}
