use crate::support::*;
use futures::channel::oneshot;

#[test]
fn a_signal_that_has_already_fired_starts_nothing() {
    let lab = Lab::new();
    let tasks = || lab.tasks([(0, 0); 3]);
    let stopped = tasks().settle_bounded(2).stop_on(ready(())).now_or_never().unwrap();
    let cancelled = tasks().settle_bounded(2).cancel_on(ready(())).now_or_never().unwrap();
    assert!(stopped.stopped && stopped.results.is_empty() && cancelled == stopped);
    let all = tasks().try_all_bounded(2).cancel_on(ready(())).now_or_never().unwrap();
    assert_eq!((all.map(|_| 0), lab.taken.get()), (CANCELLED, 0));
}

#[tokio::test(start_paused = true)]
async fn a_signal_that_never_fires_leaves_the_batch_whole() {
    let lab = Lab::new();
    let batch = lab.tasks([(10, 0), (10, 1)]).settle_bounded(1).stop_on(pending::<()>());
    let whole = batch.cancel_on(pending::<()>()).stop_after_failures(2).await;
    assert_eq!((whole.results, whole.stopped), (vec![Ok(0), failed(1)], false));
}

#[tokio::test(start_paused = true)]
async fn during_a_backoff_a_stop_gives_the_last_error_and_a_cancel_its_own() {
    let plan = [(10, 0), (10, FOREVER), (200, 1), (200, 0), (0, 0)];
    let backoff = Backoff::constant(ms(60));

    let (lab, retried) = (Lab::new(), &Cell::new(0));
    let batch = lab.tasks(plan).settle_bounded(3).retries(9).backoff(backoff.clone()).timer(sleep);
    let mut times = Vec::new();
    let batch = batch.on_retry(|_| bump(retried)).on_progress(|_| times.push(lab.now()));
    let partial = batch.stop_on(sleep(ms(100))).await;
    assert_eq!(
        (partial.results, partial.stopped),
        (vec![Ok(0), failed(2), failed(1), Ok(3)], true)
    );
    assert_eq!((times, retried.get(), lab.starts().len()), (vec![10, 100, 200, 210], 2, 5));
    lab.assert_all_dropped();

    let lab = Lab::new();
    let batch = lab.tasks(plan).settle_bounded(3).retries(9).backoff(backoff).timer(sleep);
    let partial = batch.cancel_on(sleep(ms(100))).await;
    assert_eq!((partial.results, lab.now()), (vec![Ok(0), CANCELLED, CANCELLED, CANCELLED], 100));
    lab.assert_all_dropped();
}

#[tokio::test(start_paused = true)]
async fn at_the_instant_that_the_last_task_ends_the_signal_comes_first() {
    let lab = Lab::new();
    let partial = lab.tasks([(50, 0)]).settle_bounded(2).stop_on(sleep(ms(50))).await;
    assert_eq!((partial.results, partial.stopped), (vec![Ok(0)], true));
    let partial = lab.tasks([(50, 0)]).settle_bounded(2).cancel_on(sleep(ms(50))).await;
    assert_eq!((partial.results, partial.stopped), (vec![CANCELLED], true));
    lab.assert_all_dropped();
}

#[tokio::test(start_paused = true)]
async fn a_cancel_after_a_stop_ends_what_still_runs() {
    let lab = Lab::new();
    let batch = lab.tasks([(30, 0), (900, 0), (0, 0)]).settle_bounded(2).cancel_on(sleep(ms(500)));
    let partial =
        batch.stop_on(sleep(ms(10))).cancel_on(sleep(ms(50))).stop_on(sleep(ms(40))).await;
    assert_eq!((partial.results, lab.now(), lab.taken.get()), (vec![Ok(0), CANCELLED], 50, 2));
    lab.assert_all_dropped();
}

#[test]
fn a_signal_that_an_attempt_fires_holds_back_the_very_next_one() {
    fn fires(
        sender: oneshot::Sender<()>,
        outcome: Outcome,
    ) -> impl Iterator<Item = impl FnMut() -> std::future::Ready<Outcome>> {
        let mut sender = Some(sender);
        (0..3).map(move |_| {
            let (mut sender, outcome) = (sender.take(), outcome.clone());
            move || {
                drop(sender.take().expect("an attempt started after the signal"));
                ready(outcome.clone())
            }
        })
    }
    for (outcome, cancelled) in [(Ok(7), Ok(7)), (failed(1), CANCELLED)] {
        let (sender, signal) = oneshot::channel();
        let batch = fires(sender, outcome.clone()).settle_bounded(2).retries(9).stop_on(signal);
        assert_eq!(
            batch.on_retry(|_| panic!("no retry follows")).now_or_never().unwrap().results,
            std::slice::from_ref(&outcome)
        );

        let (sender, signal) = oneshot::channel();
        let batch = fires(sender, outcome).settle_bounded(2).retries(9).cancel_on(signal);
        assert_eq!(
            batch.on_retry(|_| panic!("no retry follows")).now_or_never().unwrap().results,
            [cancelled]
        );
    }
}

#[test]
fn a_signal_that_on_retry_fires_holds_back_that_retry() {
    let (lab, (sender, signal)) = (Lab::new(), oneshot::channel::<()>());
    let mut sender = Some(sender);
    let batch =
        lab.tasks([(0, FOREVER)]).settle_bounded(1).retries(9).on_retry(|_| drop(sender.take()));
    assert_eq!(batch.stop_on(signal).now_or_never().unwrap().results, [failed(1)]);
}

#[tokio::test(start_paused = true)]
async fn try_all_keeps_its_values_if_the_cancel_comes_when_all_are_in() {
    let (lab, (sender, signal)) = (Lab::new(), oneshot::channel::<()>());
    let mut sender = Some(sender);
    let batch = lab.tasks([(10, 0)]).try_all_bounded(2).on_progress(|_| drop(sender.take()));
    assert_eq!(batch.cancel_on(signal).await, Ok(vec![0]));
}

#[tokio::test(start_paused = true)]
async fn only_settled_failures_count_toward_a_stop() {
    for (failures, taken) in [(0, 2), (1, 2), (2, 4), (3, 5)] {
        let lab = Lab::new();
        let batch = lab
            .tasks([(1, 1), (1, 2), (1, 0), (1, 2), (1, 2)])
            .settle_bounded(1)
            .stop_after_failures(1);
        let partial =
            batch.stop_after_failures(failures).retries(1).backoff(None).timer(sleep).await;
        assert_eq!((partial.results.len(), lab.taken.get(), partial.stopped), (taken, taken, true));
    }
}
