use crate::support::*;
use futures::channel::oneshot;
use futures::future::FusedFuture;

#[tokio::test(start_paused = true)]
async fn a_slow_task_idles_no_slot_and_results_keep_input_order() {
    let lab = Lab::new();
    let results = lab.tasks([(90, 0), (10, 1), (20, 0), (30, 0), (5, 0)]).settle_bounded(2).await;
    assert_eq!(results, [Ok(0), failed(1), Ok(2), Ok(3), Ok(4)]);
    assert_eq!(lab.starts(), [(0, 0), (1, 0), (2, 10), (3, 30), (4, 60)]);
    assert_eq!((lab.now(), lab.polls.get(), lab.most_running.get()), (90, 10, 2));
    lab.assert_all_dropped();
}

#[tokio::test(start_paused = true)]
async fn every_limit_is_reached_and_never_passed() {
    for (limit, running) in
        [(0, 1), (1, 1), (3, 3), (127, 127), (129, 129), (700, 700), (usize::MAX, 1000)]
    {
        let lab = Lab::new();
        let values = lab.tasks([(10, 0); 1000]).try_all_bounded(limit).await.unwrap();
        assert!(values.into_iter().eq(0..1000));
        assert_eq!(
            (lab.most_running.get(), lab.now()),
            (running, 1000_u64.div_ceil(running as u64) * 10)
        );
        assert!(lab.starts().into_iter().map(|(id, _)| id).eq(0..1000));
    }
}

#[test]
fn empty_input_is_ready_at_once() {
    let none = || std::iter::empty::<std::future::Pending<Outcome>>();
    assert_eq!(none().settle_bounded(0).now_or_never(), Some(vec![]));
    assert_eq!(none().try_all_bounded(4).now_or_never(), Some(Ok(vec![])));
    assert_eq!(none().join_bounded(usize::MAX).now_or_never(), Some(vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_task_is_taken_only_when_it_starts() {
    let lab = Lab::new();
    let mut batch = pin!(lab.tasks([(10, 0); 9]).settle_bounded(3).retries(1));
    assert_eq!(lab.taken.get(), 0);
    assert!(Hand::default().run(&mut batch).is_pending());
    assert_eq!((lab.taken.get(), lab.running(), lab.polls.get()), (3, 3, 3));
}

#[tokio::test(start_paused = true)]
async fn a_false_size_hint_changes_nothing_and_the_end_is_final() {
    for hint in FALSE_HINTS {
        let lab = Lab::new();
        let results = Claims(Some(lab.tasks([(30, 0), (10, 0), (20, 0)])), hint)
            .settle_bounded(usize::MAX)
            .await;
        assert_eq!((results, lab.now()), (vec![Ok(0), Ok(1), Ok(2)], 30));
    }
}

#[tokio::test(start_paused = true)]
async fn try_all_gives_the_first_error_in_time_and_has_dropped_everything_by_then() {
    let (lab, values_dropped) = (Lab::new(), &Cell::new(0));
    let tasks = lab.tasks([(500, 1), (5, 0), (20, 1), (500, 0), (0, 0)]);
    let tasks =
        tasks.map(|mut task| task().map(|outcome| outcome.map(|_| Tracked(values_dropped))));
    let mut batch = pin!(tasks.try_all_bounded(3));
    assert!(batch.as_mut().await.is_err());
    assert_eq!((lab.now(), lab.taken.get(), lab.polls.get(), values_dropped.get()), (20, 4, 6, 1));
    lab.assert_all_dropped();
}

#[test]
fn try_all_polls_no_other_task_after_the_error() {
    let (senders, receivers): (Vec<_>, Vec<_>) =
        (0..3).map(|_| oneshot::channel::<Outcome>()).unzip();
    let (hand, finished) = (Hand::default(), &Cell::new(0));
    let tasks = receivers
        .into_iter()
        .map(|receiver| receiver.map(Result::unwrap).inspect(|_| bump(finished)));
    let mut batch = pin!(tasks.try_all_bounded(3));
    assert!(hand.run(&mut batch).is_pending());
    for sender in senders {
        sender.send(failed(1)).unwrap();
    }
    assert_eq!((hand.run(&mut batch), finished.get()), (Poll::Ready(Err(TaskError::Failed(1))), 1));
}

#[tokio::test(start_paused = true)]
async fn dropping_a_batch_drops_its_tasks() {
    let lab = Lab::new();
    let batch = lab.tasks([(5, 0), (5, 1), (50, 0), (50, 0), (50, 0)]).settle_bounded(3).retries(1);
    let batch = batch.backoff(Backoff::constant(ms(50))).timer(sleep);
    assert!(tokio::time::timeout(ms(20), batch).await.is_err());
    assert_eq!((lab.taken.get(), lab.attempts_dropped.get()), (4, 4));
    lab.assert_all_dropped();
}

#[test]
fn polling_after_the_end_panics() {
    let (hand, mut batch) = (Hand::default(), pin!([ready(1)].into_iter().join_bounded(1)));
    assert!(!batch.is_terminated());
    assert_eq!(hand.poll(&mut batch), Poll::Ready(vec![1]));
    assert!(batch.is_terminated());
    assert_eq!(
        panic_message(|| hand.poll(&mut batch)),
        "`Batch` polled after it completed or panicked"
    );
}

#[tokio::test(start_paused = true)]
async fn a_panic_propagates_drops_the_other_tasks_and_ends_the_batch() {
    for place in ["input", "factory", "future", "callback"] {
        let (lab, hand) = (Lab::new(), Hand::default());
        let panic_in = |here: &str, id: usize| assert!(here != place || id == 0, "in the {here}");
        let tasks = lab.tasks([(10, 0), (0, 0)]).enumerate().map(|(id, mut task)| {
            panic_in("input", id);
            move || {
                panic_in("factory", id);
                task().inspect(move |_| panic_in("future", id))
            }
        });
        let mut batch = pin!(
            tasks.settle_bounded(2).on_progress(|progress| panic_in("callback", progress.index))
        );
        assert_eq!(panic_message(|| hand.poll(&mut batch)), format!("in the {place}"));
        lab.assert_all_dropped();
        assert!(batch.is_terminated());
        assert!(panic_message(|| hand.poll(&mut batch)).contains("polled after"));
    }
}

#[test]
fn tasks_may_borrow_mutably_and_be_used_up() {
    let mut words = [String::from("a"), String::from("b")];
    let tasks = words.iter_mut().map(|word| move || async move { word.push('!') });
    assert_eq!(tasks.join_bounded(2).now_or_never(), Some(vec![(), ()]));
    assert_eq!(words, ["a!", "b!"]);
}

#[test]
fn the_latest_waker_is_the_one_that_is_woken() {
    let (task, signal) = (oneshot::channel::<()>(), oneshot::channel::<()>());
    let mut batch = pin!([task.1].into_iter().settle_bounded(2).stop_on(signal.1));
    for sender in [signal.0, task.0] {
        let (earlier, later) = (Hand::default(), Hand::default());
        assert!(earlier.run(&mut batch).is_pending() && later.run(&mut batch).is_pending());
        sender.send(()).unwrap();
        assert_eq!((earlier.was_woken(), later.was_woken()), (false, true));
    }
}

#[test]
fn an_unused_timer_takes_no_room_in_the_future() {
    let large = |_| async move { ready([0_u8; 4096]).await };
    let batch = [ready(failed(1))].into_iter().settle_bounded(1).timer(large);
    assert!(size_of_val(&batch) < 4096);
}
