//! What a few slow tasks cost a stream that keeps input order. The clock is virtual, so the figures
//! are the same on every machine.

mod support {
    pub mod table;
}

use futures::{Stream, StreamExt, stream};
use futures_buffered::BufferedStreamExt;
use futures_settle::IteratorExt;
use std::time::Duration;
use support::table::print_heading;
use tokio::time::{Instant, sleep};

const TASKS: usize = 2000;
const LIMIT: usize = 16;

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() {
    let tasks = || (0..TASKS).map(one_in_50_is_slow);
    let ours = || tasks().settle_bounded(LIMIT);

    print_heading("Slow tasks", "Stream | Seconds");
    row("futures `buffered`", stream::iter(tasks()).buffered(LIMIT)).await;
    row("futures-buffered `buffered_ordered`", stream::iter(tasks()).buffered_ordered(LIMIT)).await;
    for window in [LIMIT, 256, 1024] {
        row(&format!("`into_ordered_stream({window})`"), ours().into_ordered_stream(window)).await;
    }
    row("futures `buffer_unordered`", stream::iter(tasks()).buffer_unordered(LIMIT)).await;
    row("`into_stream()`", ours().into_stream()).await;
}

async fn one_in_50_is_slow(id: usize) -> Result<(), ()> {
    sleep(Duration::from_millis(if id % 50 == 0 { 1000 } else { 20 })).await;
    Ok(())
}

async fn row(name: &str, results: impl Stream) {
    let began = Instant::now();
    assert_eq!(results.count().await, TASKS);
    println!("| {name} | {:.2} |", began.elapsed().as_secs_f64());
}
