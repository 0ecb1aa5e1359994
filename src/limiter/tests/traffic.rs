use super::{assert_near, ms};
use crate::limiter::traffic::Traffic;

/// Answers that take 100 ms have come each second, for 100 s.
fn steady() -> Traffic {
    let mut traffic = Traffic::default();
    (1..=100).for_each(|second| traffic.answered(ms(1000 * second), ms(100), 1.0));
    traffic
}

#[test]
fn it_knows_whether_the_latest_attempt_runs() {
    let mut traffic = Traffic::default();
    assert_eq!([(); 3].map(|()| traffic.started()), [1, 2, 3]);
    traffic.ended(1);
    assert_eq!((traffic.running(), traffic.latest_is_running()), (2, true));
    traffic.ended(3);
    assert_eq!((traffic.running(), traffic.latest_is_running()), (1, false));
}

#[test]
fn one_outlier_does_not_double_an_average() {
    let mut traffic = steady();
    assert_near(traffic.latency(), 0.1);
    assert_near(traffic.answer_interval(), 1.0);
    traffic.answered(ms(86_400_000), ms(3_600_000), 1.0);
    assert!(traffic.latency() < 0.2 && traffic.answer_interval() < 2.0);
}

#[test]
fn only_a_refusal_that_is_slower_than_an_answer_adds_to_the_latency() {
    for (took, latency) in [(5, 0.1), (500, 0.15)] {
        let mut traffic = steady();
        traffic.refused(ms(took), 1.0);
        assert_near(traffic.latency(), latency);
    }
}
