//! `into_boxed` and `into_boxed_local`.

use crate::prelude::*;
use futures::stream::FusedStream;
use futures_settle::{BoxedBatchStream, LocalBoxedBatchStream};

/// Each task needs a poll after half its time, and 0 fails.
fn naps(millis: &[u64]) -> BoxedBatchStream<'_, u64, Error> {
    let nap = |&millis| async move {
        sleep(ms(millis / 2)).await;
        sleep(ms(millis / 2)).await;
        if millis == 0 { Err(TaskError::Failed(0)) } else { Ok(millis) }
    };
    let batch = millis.iter().map_task(nap).settle_bounded(2).attempt_timeout(ms(100));
    batch.stop_after_failures(1).timer(sleep).into_ordered_stream(2).into_boxed()
}

#[tokio::test(start_paused = true)]
async fn alongside_keeps_its_tasks_from_timing_out_in_a_spawned_block() {
    let consumer = tokio::spawn(async {
        let millis = [20, 80, 60];
        let (mut results, mut values) = (naps(&millis), Vec::new());
        while let Some(settled) = results.next().await {
            values.push(settled.result);
            assert_eq!(results.alongside(sleep(ms(500)).map(|()| 7)).await, 7);
        }
        (values, results.stopped(), results.is_terminated())
    });
    assert_eq!(consumer.await.unwrap(), (vec![Ok(20), Ok(80), Ok(60)], false, true));
}

#[tokio::test(start_paused = true)]
async fn it_says_whether_it_stopped() {
    let mut results = naps(&[10, 0, 10, 10]);
    assert!(!results.stopped() && !results.is_terminated());
    assert_eq!((results.by_ref().count().await, results.stopped()), (2, true));
}

#[tokio::test(start_paused = true)]
async fn a_local_one_keeps_the_size_hint_and_alongside() {
    let service = Service::new();
    let results = plan([job(10); 3]).map_task(service.work()).settle_bounded(3).into_stream();
    let mut results: LocalBoxedBatchStream<'_, usize, Error> = results.into_boxed_local();
    assert_eq!(results.size_hint(), (3, Some(3)));
    results.alongside(sleep(ms(20))).await;
    assert!(results.next().now_or_never().is_some());
    assert_eq!((results.size_hint(), results.stopped()), ((2, Some(2)), false));
    assert!(format!("{results:?}").starts_with("LocalBoxedBatchStream(BatchStream("));
}
