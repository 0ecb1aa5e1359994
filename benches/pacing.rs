//! How much of a rate a batch reaches on a real timer, and what a start costs while many tasks wait.
//! Prints Markdown tables, in about 40 s.
//!
//! `cargo bench --bench pacing -- keys` runs only the rows whose names hold that word.

mod support {
    pub mod race;
    pub mod table;
}

use futures::executor::LocalPool;
use futures::task::LocalSpawnExt;
use futures::{StreamExt, stream};
use futures_settle::{IteratorExt, Rate};
use governor::{Quota, RateLimiter};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::mem;
use std::num::NonZeroU32;
use std::rc::Rc;
use std::task::Poll;
use std::time::{Duration, Instant};
use support::race::*;
use support::table::print_heading;

const RATES: [u32; 4] = [10, 100, 1000, 10_000];
const SECONDS_A_RUN: u32 = 2;
const LIMIT: usize = 64;
/// The starts that are timed at once.
const STARTS: usize = 20_000;

fn main() {
    let ours = "ours, async-io | ours, tokio";
    let peers = "governor, evenly spaced | governor, burst of 20 ms";
    print_heading(
        "Share of the rate reached (and the most starts in any second)",
        &format!("Rate | {ours} | {peers} | Ratio | Target"),
    );
    RATES.into_iter().for_each(print_shares);

    print_heading(
        "Nanoseconds a start",
        "Waiting on | 100 waiting | 100,000 waiting | Ratio | Target",
    );
    print_start_costs("few keys", |_| 10);
    print_start_costs("many keys", |waiting| waiting);
}

fn print_shares(rate: u32) {
    let name = format!("{rate} a second");
    if !is_wanted(&name) {
        return;
    }
    // One more, so that the last start is the first of a group.
    let tasks = 0..=rate * SECONDS_A_RUN;
    let starts = &RefCell::new(Vec::with_capacity(tasks.clone().count()));
    let start = |_| async move { starts.borrow_mut().push(Instant::now()) };
    let tokio = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();

    let batch = || tasks.clone().map(start).join_bounded(LIMIT).rate_limit(Rate::per_second(rate));
    let governed = |burst: u32| {
        let quota = Quota::per_second(NonZeroU32::new(rate).unwrap());
        let limiter = RateLimiter::direct(quota.allow_burst(NonZeroU32::new(burst).unwrap()));
        // Waiting in the input keeps all the tasks from racing for each cell.
        let admitted = stream::iter(tasks.clone()).then(|id| {
            let limiter = &limiter;
            async move {
                limiter.until_ready().await;
                id
            }
        });
        tokio.block_on(admitted.map(start).buffer_unordered(LIMIT).count());
    };
    let runs: [&dyn Fn(); 4] = [
        &|| drop(smol::block_on(batch().timer(smol::Timer::after))),
        &|| drop(tokio.block_on(batch().timer(tokio::time::sleep))),
        &|| governed(1),
        &|| governed(rate.div_ceil(50)),
    ];
    let reached = runs.map(|run| {
        run();
        Reached::of(&starts.take())
    });

    let cells = reached.each_ref().map(|it| format!("{:.1}% ({})", 100.0 * it.share, it.most));
    let ours = reached[0].share.min(reached[1].share);
    let ratio = ours / reached[2].share.max(reached[3].share);
    let missed = if ours < 0.9 { ", missed" } else { "" };
    println!("| {name} | {} | {ratio:.2}x | 90%{missed} |", cells.join(" | "));
}

struct Reached {
    share: f64,
    /// The most starts in any span shorter than a second.
    most: usize,
}

impl Reached {
    fn of(starts: &[Instant]) -> Self {
        let took = starts[starts.len() - 1] - starts[0];
        let second_from = |first: usize| {
            starts[first..].partition_point(|start| *start - starts[first] < Duration::from_secs(1))
        };
        let most = (0..starts.len()).map(second_from).max().unwrap();
        Self { share: f64::from(SECONDS_A_RUN) / took.as_secs_f64(), most }
    }
}

fn print_start_costs(name: &str, keys_for: fn(usize) -> usize) {
    if !is_wanted(name) {
        return;
    }
    let times =
        race(STARTS, &mut [100, 100_000].map(|waiting| starter(waiting, keys_for(waiting))));
    let ratio = times[1] / times[0];
    let missed = if ratio > 3.0 { ", missed" } else { "" };
    println!("| {name} | {} | {ratio:.2}x | at most 3x{missed} |", cells(&times));
}

/// An endless batch whose backlog is full, with an attempt running on each key. Every run ends
/// `STARTS` attempts, oldest first, and so starts as many tasks that have waited.
fn starter(waiting: usize, keys: usize) -> Contender<'static> {
    let running = Rc::new(RefCell::new(VecDeque::new()));
    let wakers = running.clone();
    let attempt = move |_| {
        let mut is_running = false;
        poll_fn(move |cx| {
            if mem::replace(&mut is_running, true) {
                return Poll::Ready(Ok::<_, ()>(()));
            }
            wakers.borrow_mut().push_back(cx.waker().clone());
            Poll::Pending
        })
    };
    // The spare slot makes the batch look past the busy keys.
    let batch = (0..).map_task(attempt).settle_bounded(keys + 1).backlog(waiting - 1);
    let results = batch.limit_per_key(1, move |id: &usize| id % keys).into_stream();

    let mut executor = LocalPool::new();
    executor.spawner().spawn_local(results.for_each(|_| async {})).unwrap();
    executor.run_until_stalled();
    Box::new(move || {
        for _ in 0..STARTS {
            running.borrow_mut().pop_front().unwrap().wake();
            executor.run_until_stalled();
        }
        assert_eq!(running.borrow().len(), keys);
    })
}
