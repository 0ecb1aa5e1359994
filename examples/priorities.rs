//! Urgent requests overtake queued background work on a `Scheduler`, and one job is cancelled.
//!
//! Run it with `cargo run --example priorities`.

use async_std::task;
use futures::future::join_all;
use futures_settle::Scheduler;
use std::time::Duration;

const BACKGROUND: i32 = -1;
const URGENT: i32 = 10;

async fn work(name: &str) {
    println!("running    {name}");
    task::sleep(Duration::from_millis(100)).await;
}

fn main() {
    task::block_on(async {
        // With one slot, and a pause until all jobs are queued, the order is the same in every run.
        let scheduler = Scheduler::new(1);
        scheduler.pause();

        let job = |name: &'static str, priority| {
            println!("submitted  {name} (priority {priority})");
            scheduler.run(work(name)).priority(priority)
        };

        let backup = task::spawn(job("backup", BACKGROUND));
        let (report, report_handle) = job("report", BACKGROUND).cancellable();
        let report = task::spawn(report);
        let cleanup = task::spawn(job("cleanup", BACKGROUND));
        let login = task::spawn(job("login", URGENT));
        let checkout = task::spawn(job("checkout", URGENT));

        // A job joins the queue when it is first polled, which happens on another thread.
        while scheduler.queued() < 5 {
            task::yield_now().await;
        }

        assert!(report_handle.cancel(), "a job without a slot can be cancelled");
        if let Err(why) = report.await {
            println!("{why}  report, which leaves {} jobs in the queue", scheduler.queued());
        }

        // The urgent jobs came last and run first. Equal priorities keep their order.
        scheduler.resume();
        join_all([backup, cleanup, login, checkout]).await;
    });
}
