use crate::support::*;
use futures::future::FusedFuture;
use futures_settle::compose::{batch, parallel, serial};

const PLAN: [(u64, u32); 5] = [(200, 0), (1000, 0), (700, 0), (2000, 0), (300, 0)];

#[tokio::test(start_paused = true)]
async fn serial_and_parallel_are_the_two_extremes() {
    let (lab, in_order) = (Lab::new(), Vec::from_iter((0..5).map(Ok)));
    assert_eq!((serial(lab.tasks(PLAN)).await, lab.now()), (in_order.clone(), 4200));
    assert_eq!((parallel(lab.tasks(PLAN)).await, lab.now()), (in_order, 4200 + 2000));
}

#[tokio::test(start_paused = true)]
async fn batch_shares_one_queue_among_as_many_workers_as_it_needs() {
    for (max, workers, took) in [(0, 1, 4200), (2, 2, 2900), (usize::MAX, 5, 2000)] {
        let lab = Lab::new();
        let mut pool = pin!(batch(Claims(Some(lab.tasks(PLAN)), (usize::MAX, None)), max));
        assert_eq!((lab.taken.get(), pool.is_terminated()), (0, false));
        assert_eq!(pool.as_mut().await, Vec::from_iter((0..5).map(Ok)));
        assert_eq!((lab.most_running.get(), lab.now(), lab.polls.get()), (workers, took, 10));
        assert!(pool.is_terminated());
        lab.assert_all_dropped();
    }
}

#[test]
fn batch_takes_no_tasks_or_very_many() {
    for count in [0, 50_000] {
        let outputs = Hand::default().run(pin!(batch((0..count).map(ready), usize::MAX)));
        assert_eq!(outputs, Poll::Ready(Vec::from_iter(0..count)));
    }
}
