//! A future of 64 KiB fits a stack of 2 MiB, also in a debug build, where each move is a copy.
//!
//! An overflow aborts the process, so these tests have one to themselves.

use futures::{FutureExt, StreamExt, stream};
use futures_settle::{Backoff, Interrupted, IteratorExt, Rate, RetryPolicy, TaskStreamExt};
use futures_settle::{compose, single};
use smol::future::{block_on, yield_now};
use std::future::pending;
use std::hint::black_box;
use std::time::Duration;

const TASKS: usize = 5;
const MOMENT: Duration = Duration::from_millis(1);

async fn large(id: usize) -> Result<usize, Interrupted> {
    let buffer = [0_u8; 64 * 1024];
    yield_now().await;
    black_box(&buffer);
    if id == 0 { Err(Interrupted::TimedOut) } else { Ok(id) }
}

fn futures() -> impl Iterator<Item = impl Future<Output = Result<usize, Interrupted>>> {
    (1..=TASKS).map(large)
}

/// The first attempt of each fails.
fn factories<F>(task: fn(usize) -> F) -> impl Iterator<Item = impl FnMut() -> F> {
    (1..=TASKS).map(move |id| {
        let mut next = 0;
        move || task(std::mem::replace(&mut next, id))
    })
}

/// Each case is a function of its own, so that only its own frames count.
macro_rules! cases {
    ($($(#[$attribute:meta])* $name:ident: $results:expr;)*) => {$(
        $(#[$attribute])*
        #[test]
        fn $name() {
            let thread = std::thread::Builder::new().name(stringify!($name).into());
            let thread = thread.stack_size(2 * 1024 * 1024).spawn(|| block_on($results).len());
            assert_eq!(thread.unwrap().join().unwrap(), TASKS);
        }
    )*};
}

/// The options that every fallible chain can have.
macro_rules! with_options {
    ($batch:expr) => {
        $batch
            .retries(2)
            .backoff(Backoff::constant(MOMENT))
            .retry_if(|_| true)
            .retry_after(|_| None)
            .retry_budget(100, 1.0)
            .on_retry(|_| ())
            .on_progress(|_| ())
            .adaptive(|_| true)
            .attempt_timeout(Duration::MAX)
            .cancel_on(pending::<()>())
            .timer(|delay| async move {
                if delay > MOMENT {
                    pending::<()>().await;
                }
            })
    };
}

cases! {
    join: futures().join_bounded(2);
    settle: futures().settle_bounded(2);
    try_all: futures().try_all_bounded(2).map(Result::unwrap);
    join_over_a_stream: stream::iter(futures()).join_bounded(2);
    settle_over_a_stream: stream::iter(futures()).settle_bounded(2);
    try_all_over_a_stream: stream::iter(futures()).try_all_bounded(2).map(Result::unwrap);
    by_priority: futures().settle_bounded(2).priority_by(|index| index);
    under_adaptive: futures().settle_bounded(2).adaptive(|_| true);
    #[cfg(feature = "std")]
    catching_panics: futures().settle_bounded(2).catch_panics();
    #[cfg(feature = "async-io")]
    with_the_default_timer: futures().settle_bounded(2).attempt_timeout(Duration::MAX);

    unordered_stream: futures().settle_bounded(2).into_stream().collect::<Vec<_>>();
    ordered_stream: futures().settle_bounded(2).into_ordered_stream(4).collect::<Vec<_>>();
    alongside: async {
        let mut results = futures().settle_bounded(2).into_stream();
        results.alongside(large(1)).await.unwrap();
        results.collect::<Vec<_>>().await
    };

    serial: compose::serial(futures());
    parallel: compose::parallel(futures());
    pool: compose::batch(futures(), 2);
    pool_of_factories: compose::batch(factories(large), 2);

    try_all_with_options: with_options!(factories(large).try_all_bounded(2)).map(Result::unwrap);
    priority_with_options: with_options!(factories(large).settle_bounded(2).priority_by(|index| index))
        .map(|partial| partial.results);
    #[cfg(feature = "std")]
    stream_with_options: with_options!(stream::iter(factories(large)).settle_bounded(2))
        .catch_panics()
        .stop_on(pending::<()>())
        .stop_after_failures(9)
        .into_ordered_stream(4)
        .collect::<Vec<_>>();

    alone: single(large(1)).map(|result| vec![result; TASKS]);
    alone_with_options: with_options!(single(|| large(1))).map(|result| vec![result; TASKS]);
    of_items: (1..=TASKS).map_task(large).settle_bounded(2).with_items();
    paced: with_options!(factories(large).try_all_bounded(2))
        .rate_limit(Rate::new(9, Duration::ZERO))
        .backlog(2)
        .task_timeout(Duration::MAX)
        .map(Result::unwrap);
    stream_of_items_with_options: with_options!(stream::iter(1..=TASKS).map_task(large).settle_bounded(2))
        .limit_per_key(1, |id| id % 2)
        .rate_limit_per_key(None)
        .rate_limit_by(None, |_| 1)
        .wait_out(|_| false, None)
        .with_items()
        .into_stream()
        .collect::<Vec<_>>();
    with_a_policy: factories(large)
        .settle_bounded(2)
        .retry_with(&RetryPolicy::new(1))
        .timer(|_| pending::<()>());

    as_a_permit: futures().join_bounded(2).with_permit(|| large(1));
    as_a_signal: futures()
        .settle_bounded(2)
        .cancel_on(large(1).then(|_| pending::<()>()))
        .map(|partial| partial.results);
    as_a_sleep: factories(large)
        .settle_bounded(2)
        .retries(1)
        .backoff(Backoff::constant(MOMENT))
        .timer(|_| large(1));
}
