//! The scheduler beside two semaphores that are used as limiters. Prints Markdown tables.

mod support {
    pub mod race;
    pub mod table;
}

use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use futures_settle::Scheduler;
use smol::future::yield_now;
use std::cell::Cell;
use std::hint::black_box;
use std::sync::Arc;
use support::race::*;
use support::table::print_heading;

const JOBS: usize = 100_000;
const LIMIT: usize = 16;
const WAITING: usize = 1000;

fn main() {
    let scheduler = &Scheduler::new(LIMIT);
    let tokio = &Arc::new(tokio::sync::Semaphore::new(LIMIT));
    let async_lock = &Arc::new(async_lock::Semaphore::new(LIMIT));

    print_heading("Scheduler", "Jobs | ours | tokio | async-lock | Cost over tokio");
    let row = |name: &str, contenders: &mut [Contender<'_>]| {
        if is_wanted(name) {
            let times = race(JOBS, contenders);
            println!("| {name} | {} | {:.2}x |", cells(&times), times[0] / times[1]);
        }
    };
    let work = || async { black_box(()) };
    row(
        "need not wait",
        &mut [
            callers(1, |_| scheduler.run(work)),
            callers(1, |_| holding(tokio.clone().acquire_owned(), work())),
            callers(1, |_| holding(async_lock.acquire_arc(), work())),
        ],
    );
    for (name, priorities) in [("1,000 wait", 1), ("1,000 wait, ours with 8 priorities", 8)] {
        row(
            name,
            &mut [
                callers(WAITING + LIMIT, |id| scheduler.run(yield_now).priority(id % priorities)),
                callers(WAITING + LIMIT, |_| holding(tokio.clone().acquire_owned(), yield_now())),
                callers(WAITING + LIMIT, |_| holding(async_lock.acquire_arc(), yield_now())),
            ],
        );
    }

    if is_wanted("cancel") {
        print_heading("Queueing and cancelling", "100,000 jobs | 1,000,000 jobs | Ratio");
        let ten_small = Box::new(|| (0..10).for_each(|_| queue_and_cancel(JOBS)));
        let times = race(10 * JOBS, &mut [ten_small, Box::new(|| queue_and_cancel(10 * JOBS))]);
        println!("| {} | {:.2}x |", cells(&times), times[1] / times[0]);
    }
}

async fn holding(permit: impl Future, work: impl Future<Output = ()>) {
    let _permit = permit.await;
    work.await;
}

/// `count` callers on one thread, each of which runs one job after another until `JOBS` are done.
fn callers<'a, F: Future<Output = ()>>(count: usize, job: impl Fn(i32) -> F + 'a) -> Contender<'a> {
    Box::new(move || {
        let next = Cell::new(0);
        let caller = |_| async {
            while next.get() < JOBS as i32 {
                job(next.replace(next.get() + 1)).await;
            }
        };
        let all: FuturesUnordered<_> = (0..count).map(caller).collect();
        smol::block_on(all.count());
    })
}

fn queue_and_cancel(count: usize) {
    let scheduler = Scheduler::new(1);
    scheduler.pause();
    let queue = |id| {
        let (job, handle) = scheduler.run(async {}).priority(id % 8).cancellable();
        let mut job = Box::pin(job);
        assert!(job.as_mut().now_or_never().is_none());
        (job, handle)
    };
    let jobs: Vec<_> = (0..count as i32).map(queue).collect();
    assert!(jobs.iter().all(|(_, handle)| handle.cancel()));
}
