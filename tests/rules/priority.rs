use crate::support::*;

#[tokio::test(start_paused = true)]
async fn higher_keys_start_first_and_equal_ones_in_input_order() {
    let (lab, keys, asked) = (Lab::new(), ["a", "c", "b", "c", "a"], &Cell::new(0));
    let batch =
        lab.tasks([(10, 0); 5]).settle_bounded(2).priority_by(|_| -> u8 { panic!("replaced") });
    let batch = batch.priority_by(|index| (bump(asked), keys[index].to_string()));
    assert_eq!((lab.taken.get(), asked.get()), (0, 0));
    assert_eq!((batch.await, asked.get()), ((0..5).map(Ok).collect(), 5));
    assert_eq!(lab.starts(), [(1, 0), (3, 0), (2, 10), (0, 10), (4, 20)]);
}

#[tokio::test(start_paused = true)]
async fn after_a_cancel_every_task_has_a_result() {
    let (lab, mut seen) = (Lab::new(), Vec::new());
    let batch = lab
        .tasks([(10, 0); 4])
        .settle_bounded(1)
        .cancel_on(sleep(ms(15)))
        .priority_by(|index| index);
    let partial = batch.on_progress(|p| seen.push((p.index, p.attempts, p.total))).await;
    assert_eq!(partial.results, [CANCELLED, CANCELLED, CANCELLED, Ok(3)]);
    assert_eq!(seen, [(3, 1, Some(4)), (0, 0, Some(4)), (1, 0, Some(4)), (2, 1, Some(4))]);
    lab.assert_all_dropped();

    let partial = lab
        .tasks([(10, 0); 2])
        .settle_bounded(1)
        .priority_by(|index| index)
        .cancel_on(ready(()))
        .await;
    assert_eq!((partial.results, lab.starts().len()), (vec![CANCELLED; 2], 2));
}

#[test]
fn a_false_size_hint_changes_nothing() {
    for hint in FALSE_HINTS {
        let batch =
            Claims(Some((0..3).map(ready)), hint).join_bounded(2).priority_by(|index| index);
        assert_eq!(batch.now_or_never(), Some(vec![0, 1, 2]));
    }
}
