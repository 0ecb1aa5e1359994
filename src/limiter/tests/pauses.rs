use super::{ms, task};
use crate::limiter::pauses::Pauses;

#[test]
fn a_pause_lasts_48_answers_and_at_most_an_eighth_of_the_patience() {
    for (answer_interval, length) in [(0.125, 6000), (1.0, 10_000)] {
        let wait = Pauses::new(0.0).begin(ms(0), &mut task(80_000), answer_interval);
        assert_eq!(wait, Some(ms(length)));
    }
}

#[test]
fn a_pause_binds_only_the_other_patient_tasks() {
    let (mut pauses, mut last) = (Pauses::new(0.0), task(80_000));
    assert_eq!(pauses.begin(ms(0), &mut task(9999), 0.125), None);
    pauses.begin(ms(0), &mut last, 0.125);
    let ends = [last, task(9999), task(10_000)].map(|task| pauses.end_for(&task, ms(0), false));
    assert_eq!(ends, [None, None, Some(ms(6002))]);
    assert_eq!(pauses.end_for(&task(10_000), ms(6002), false), None);
}

#[test]
fn after_a_pause_in_vain_there_are_more_only_once_a_refused_task_is_answered() {
    let (mut pauses, mut bad, mut costly) = (Pauses::new(0.0), task(80_000), task(80_000));
    assert!(pauses.begin(ms(0), &mut bad, 0.125).is_some());
    assert!(pauses.begin(ms(0), &mut bad, 0.125).is_none());
    assert!(pauses.begin(ms(0), &mut costly, 0.125).is_none());
    bad.refused(None, 0);
    pauses.answered(bad.began(), &bad);
    assert!(pauses.begin(ms(0), &mut costly, 0.125).is_some());
}

#[test]
fn a_tenth_of_each_half_of_a_patience_is_left_to_other_clients() {
    let (pauses, mut task) = (Pauses::new(0.0), task(64_000));
    let end = |task: &_, start, has_little_room| pauses.end_for(task, ms(start), has_little_room);
    let ends = [28_000, 30_000, 33_000, 62_000].map(|start| end(&task, start, true));
    assert_eq!(ends, [None, Some(ms(32_001)), None, Some(ms(64_001))]);
    assert_eq!(end(&task, 30_000, false), None);
    (0..2).for_each(|_| task.refused(Some(0.0), 0));
    assert_eq!(end(&task, 30_000, true), None);
}

#[test]
fn a_tenth_of_an_answers_time_is_left_to_other_clients() {
    let (mut pauses, task) = (Pauses::new(0.0), task(64_000));
    pauses.answered(ms(1000), &task);
    assert_eq!(pauses.end_for(&task, ms(1000), true), Some(ms(1100)));
    assert_eq!(pauses.end_for(&task, ms(1000), false), None);
}

#[test]
fn no_pause_for_other_clients_comes_in_the_first_quarter_of_a_patience() {
    let first_pause = |random| {
        let pauses = Pauses::new(random);
        (0..).find(|&second| pauses.end_for(&task(100_000), ms(1000 * second + 1), true).is_some())
    };
    assert_eq!([0.0, 0.5, 1.0].map(first_pause), [45, 35, 25].map(Some));
}
