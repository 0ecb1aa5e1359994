use crate::support::*;
use futures::channel::{mpsc, oneshot};
use futures::stream::FusedStream;
use futures_settle::Settled;

fn index<T, E>(settled: Settled<T, E>) -> usize {
    settled.index
}

/// Gives each task after its gap. `then` holds an async block, so the stream is `!Unpin`.
fn arriving<T>(tasks: impl Iterator<Item = T>, gaps: &[u64]) -> impl Stream<Item = T> {
    stream::iter(tasks.zip(gaps)).then(|(task, &gap)| async move {
        sleep(ms(gap)).await;
        task
    })
}

#[tokio::test(start_paused = true)]
async fn tasks_finish_while_the_input_is_pending_and_arrive_while_tasks_are() {
    let (lab, mut ends) = (Lab::new(), Vec::new());
    let tasks = arriving(lab.tasks([(10, 1), (500, 0), (500, 0), (10, 0)]), &[5, 100, 5, 5]);
    let results =
        tasks.settle_bounded(2).retries(1).on_progress(|p| ends.push((p.index, lab.now()))).await;
    assert_eq!(results, [Ok(0), Ok(1), Ok(2), Ok(3)]);
    assert_eq!(lab.starts(), [(0, 5), (0, 15), (1, 105), (2, 110), (3, 610)]);
    assert_eq!(ends[..2], [(0, 25), (1, 605)]);
}

#[tokio::test(start_paused = true)]
async fn an_error_a_stop_or_a_cancel_never_waits_for_a_silent_input() {
    let lab = Lab::new();
    let silent = |plan| stream::iter(lab.tasks([plan])).chain(stream::pending());
    assert_eq!(
        (silent((10, 1)).try_all_bounded(4).await, lab.now()),
        (Err(TaskError::Failed(1)), 10)
    );
    assert_eq!(silent((10, 0)).settle_bounded(4).stop_on(sleep(ms(20))).await.results, [Ok(0)]);
    assert_eq!(
        silent((90, 0)).settle_bounded(4).cancel_on(sleep(ms(20))).await.results,
        [CANCELLED]
    );
    assert_eq!(
        silent((10, 0)).try_all_bounded(4).cancel_on(sleep(ms(20))).await.map(|_| 0),
        CANCELLED
    );

    let mut results = silent((10, 1)).settle_bounded(4).stop_after_failures(1).into_stream();
    assert_eq!((results.by_ref().count().await, results.stopped(), lab.now()), (1, true, 80));
    lab.assert_all_dropped();
}

#[tokio::test(start_paused = true)]
async fn a_crawl_that_feeds_its_own_input_ends_by_itself() {
    struct Page(usize, mpsc::UnboundedSender<Page>);
    let (sender, pages) = mpsc::unbounded();
    sender.unbounded_send(Page(1, sender.clone())).unwrap();
    drop(sender);
    let tasks = pages.map(|Page(id, found)| {
        move || {
            let found = found.clone();
            async move {
                sleep(ms(10)).await;
                for link in [2 * id, 2 * id + 1].into_iter().filter(|&link| link < 1000) {
                    found.unbounded_send(Page(link, found.clone())).unwrap();
                }
                Outcome::Ok(id)
            }
        }
    });
    assert_eq!(tasks.settle_bounded(16).retries(1).into_stream().count().await, 999);
}

#[tokio::test(start_paused = true)]
async fn the_window_bounds_what_is_taken_and_the_limit_what_runs() {
    for (window, most_taken) in [(0, 3), (3, 3), (20, 20), (usize::MAX, 40)] {
        let lab = Lab::new();
        let tasks = lab.tasks((0..40).map(|id| (if id == 0 { 900 } else { 10 }, 0)));
        let mut results = tasks.settle_bounded(3).into_ordered_stream(window).map(index);
        assert_eq!((results.next().await, lab.taken.get()), (Some(0), most_taken));
        assert_eq!(
            (results.collect::<Vec<_>>().await, lab.most_running.get()),
            (Vec::from_iter(1..40), 3)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn each_poll_fills_the_room_that_the_last_result_made() {
    for limit in [3, 50] {
        let lab = Lab::new();
        let mut results = lab.tasks(std::iter::repeat((10, 0))).settle_bounded(limit).into_stream();
        for yielded in 0..200 {
            assert!(results.next().await.is_some());
            assert_eq!(lab.taken.get(), yielded + limit);
        }
    }
}

#[test]
fn results_that_have_piled_up_hold_up_a_woken_task_only_briefly() {
    for limit in [8, 100, 250] {
        let (hand, (sender, receiver), finished) =
            (Hand::default(), oneshot::channel::<()>(), &Cell::new(0));
        let slow = receiver.map(|_| Outcome::Ok((bump(finished), 0).1)).left_future();
        let tasks = std::iter::once(slow).chain((1..limit).map(|id| ready(Ok(id)).right_future()));
        let mut results = tasks.settle_bounded(limit).into_stream();
        assert!(hand.poll(results.next()).is_ready());
        drop(sender);
        let yielded = Cell::new(0);
        let until_finished = results.take_while(|_| ready(finished.get() == 0));
        assert!(hand.run(until_finished.map(|_| bump(&yielded)).count()).is_ready());
        assert!(finished.get() == 1 && yielded.get() <= 64, "{yielded:?} at limit {limit}");
    }
}

#[tokio::test(start_paused = true)]
async fn dropping_next_in_mid_wait_loses_nothing() {
    let (lab, mut seen) = (Lab::new(), Vec::new());
    let mut results =
        lab.tasks([(35, 1), (10, 0), (20, 0)]).settle_bounded(2).retries(1).into_stream();
    while !results.is_terminated() {
        if let Ok(Some(settled)) = tokio::time::timeout(ms(3), results.next()).await {
            seen.push((settled.index, settled.attempts, lab.now()));
        }
    }
    assert_eq!(seen, [(1, 1, 10), (2, 1, 30), (0, 2, 70)]);
    assert!(results.next().await.is_none() && !results.stopped());
}

#[tokio::test(start_paused = true)]
async fn a_cancel_yields_every_task_that_was_taken() {
    let lab = Lab::new();
    let batch = lab
        .tasks([(10, 0), (90, 0), (10, 0), (90, 0), (0, 0)])
        .settle_bounded(2)
        .cancel_on(sleep(ms(50)));
    let mut results = batch.into_ordered_stream(9);
    assert_eq!((results.next().await.unwrap().result, results.stopped()), (Ok(0), false));
    let rest: Vec<_> = results.by_ref().map(|settled| settled.result).collect().await;
    assert_eq!((rest, results.stopped()), (vec![CANCELLED, Ok(2), CANCELLED], true));
    lab.assert_all_dropped();
}

#[tokio::test(start_paused = true)]
async fn the_size_hint_is_as_true_as_the_inputs() {
    let lab = Lab::new();
    let mut exact = lab.tasks([(10, 0); 5]).settle_bounded(2).into_ordered_stream(3);
    for left in (0..=5).rev() {
        assert_eq!(exact.size_hint(), (left, Some(left)));
        exact.next().await;
    }
    assert_eq!(exact.size_hint(), (0, Some(0)));

    let mut stoppable = lab
        .tasks([(10, 0), (20, 1), (90, 0), (0, 0)])
        .settle_bounded(2)
        .stop_after_failures(1)
        .into_stream();
    for hint in [(0, Some(4)), (1, Some(3)), (1, Some(1))] {
        assert_eq!(stoppable.size_hint(), hint);
        stoppable.next().await;
    }

    let mut huge =
        Claims(Some(lab.tasks([(10, 0); 5])), FALSE_HINTS[1]).settle_bounded(2).into_stream();
    huge.next().await;
    assert_eq!(huge.size_hint(), (usize::MAX, None));
}

#[tokio::test(start_paused = true)]
async fn alongside_runs_tasks_within_the_window_and_spares_them_their_timeout() {
    let lab = Lab::new();
    let tasks =
        lab.tasks([(5, 0); 9]).map(|mut task| async move { (sleep(ms(5)).await, task().await).1 });
    let mut results =
        tasks.settle_bounded(2).attempt_timeout(ms(20)).timer(sleep).into_ordered_stream(4);
    for id in 0..9 {
        results.alongside(sleep(ms(1000))).await;
        assert_eq!((lab.taken.get(), lab.running()), (9.min(id + 4), 0));
        assert_eq!(results.next().await.unwrap().result, Ok(id));
    }
    assert!(results.next().await.is_none());
    assert_eq!(results.alongside(ready(7)).await, 7);
}

#[test]
fn alongside_gets_through_more_ready_tasks_than_one_poll_does() {
    let lab = Lab::new();
    let mut results = lab.tasks([(0, 0); 2000]).settle_bounded(4).into_ordered_stream(1500);
    assert!(Hand::default().run(results.alongside(pending::<()>())).is_pending());
    assert_eq!(lab.taken.get(), 1500);
}

#[test]
fn polling_after_a_panic_panics() {
    let tasks = [|| -> std::future::Ready<Outcome> { panic!("mine") }];
    let mut results = tasks.into_iter().settle_bounded(1).into_stream();
    assert_eq!(panic_message(|| results.next().now_or_never()), "mine");
    assert!(results.is_terminated());
    assert_eq!(
        panic_message(|| results.next().now_or_never()),
        "`BatchStream` polled after it panicked"
    );
}

#[tokio::test(start_paused = true)]
async fn a_wide_window_keeps_order_within_five_percent_of_no_order() {
    let plan = || (0..2000).map(|id| (if id % 50 == 0 { 1000 } else { 20 }, 0));
    let unordered = Lab::new();
    unordered.tasks(plan()).settle_bounded(16).into_stream().count().await;
    let (unordered, ordered) = (unordered.now(), Lab::new());
    ordered.tasks(plan()).settle_bounded(16).into_ordered_stream(1024).count().await;
    assert!(ordered.now() * 100 <= unordered * 105, "{} against {unordered}", ordered.now());
}

#[test]
fn a_stream_runs_only_a_few_hundred_results_ahead_of_a_prompt_consumer() {
    const MAX: usize = usize::MAX;
    for (limit, window) in [(MAX, None), (MAX, Some(0)), (16, Some(MAX)), (50_000, None)] {
        for waits in [false, true] {
            let (taken, mut yielded) = (&Cell::new(0), 0);
            let tasks = stream::iter(0..).inspect(|_| bump(taken)).map(|id| async move {
                if waits {
                    smol::future::yield_now().await;
                }
                Outcome::Ok(id)
            });
            let results = match window {
                Some(window) => tasks.settle_bounded(limit).into_ordered_stream(window),
                None => tasks.settle_bounded(limit).into_stream(),
            };
            smol::block_on(results.take(20_000).for_each(|_| {
                yielded += 1;
                let ahead = taken.get() - yielded;
                // So many may be running, on top of the results.
                let most = if waits { 2 * A_FEW_HUNDRED } else { A_FEW_HUNDRED };
                assert!(ahead <= most, "{ahead} at limit {limit}, window {window:?}");
                ready(())
            }));
        }
    }
}

#[test]
fn ready_work_alongside_does_not_let_a_stream_run_further_ahead() {
    let taken = &Cell::new(0);
    let tasks = (0..).inspect(|_| bump(taken)).map(|id| ready(Outcome::Ok(id)));
    let mut results = tasks.settle_bounded(usize::MAX).into_stream();
    smol::block_on(async {
        for _ in 0..5000 {
            results.next().await;
            results.alongside(ready(())).await;
        }
    });
    assert!(taken.get() <= 5000 + A_FEW_HUNDRED, "{taken:?}");
}
