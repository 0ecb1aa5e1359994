use crate::support::*;

#[tokio::test(start_paused = true)]
async fn each_task_is_reported_once_and_cancelled_ones_in_input_order() {
    let (lab, mut seen, calls) = (Lab::new(), Vec::new(), &Cell::new(0));
    let batch = lab
        .tasks([(90, 0), (10, 1), (5, FOREVER), (90, 0), (90, 0), (0, 0)])
        .settle_bounded(3)
        .retries(2);
    let batch = batch.on_progress(|p| seen.push((p.index, p.attempts, p.done, p.failed)));
    let _ = batch.cancel_on(sleep(ms(50))).on_progress(|_| bump(calls)).await;
    assert_eq!(seen, [(2, 3, 1, 1), (1, 2, 2, 1), (0, 1, 3, 2), (3, 1, 4, 3), (4, 1, 5, 4)]);
    assert_eq!(calls.get(), 5);
}

#[test]
fn the_total_is_known_only_for_an_exact_size() {
    for (hint, total) in [((2, Some(2)), Some(2)), ((0, Some(2)), None), ((2, None), None)] {
        let mut seen = Vec::new();
        let batch = Claims(Some((0..2).map(ready)), hint)
            .join_bounded(2)
            .on_progress(|p| seen.push(p.total));
        assert_eq!(batch.now_or_never(), Some(vec![0, 1]));
        assert_eq!(seen, [total; 2]);
    }
}

#[tokio::test(start_paused = true)]
async fn try_all_reports_its_error_and_not_the_tasks_that_it_drops() {
    let (lab, mut seen) = (Lab::new(), Vec::new());
    let (sender, signal) = futures::channel::oneshot::channel::<()>();
    let mut sender = Some(sender);
    let batch =
        lab.tasks([(90, 0), (10, 1)]).try_all_bounded(2).cancel_on(signal).on_progress(|p| {
            sender.take();
            seen.push((p.index, p.failed));
        });
    assert_eq!(batch.await, Err(TaskError::Failed(1)));
    assert_eq!(seen, [(1, 1)]);
}

#[test]
fn a_stream_of_tasks_states_its_total_too() {
    let mut seen = Vec::new();
    let batch = stream::iter(0..2).map(ready).join_bounded(2).on_progress(|p| seen.push(p.total));
    assert_eq!(batch.now_or_never(), Some(vec![0, 1]));
    assert_eq!(seen, [Some(2); 2]);
}
