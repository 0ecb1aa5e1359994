//! The limit, priorities and `hold_for`.

use crate::lab::*;
use futures::future::join_all;
use futures_settle::Rate;
use tokio::join;
use tokio::time::{advance, timeout};

const PRIORITIES: [i32; 6] = [0, i32::MIN, 5, 0, i32::MAX, 5];
const BY_PRIORITY: [usize; 6] = [4, 2, 5, 0, 3, 1];

async fn with_priorities(lab: &Lab) -> Vec<usize> {
    let caller = async |task| lab.work(&lab.api.with_priority(PRIORITIES[task]), task, 10).await;
    join_all((0..6).map(caller)).await;
    lab.starts().into_iter().map(|(task, _)| task).collect()
}

#[tokio::test(start_paused = true)]
async fn the_limit_lets_the_highest_priority_in_and_equals_in_order() {
    let lab = Lab::new(0);
    lab.api.hold_for(ms(5));
    assert_eq!(with_priorities(&lab).await, BY_PRIORITY);
    assert_eq!(lab.start_times(), [5, 15, 25, 35, 45, 55]);
}

#[tokio::test(start_paused = true)]
async fn a_rate_does_so_too_though_all_have_places_and_the_clock_jumps() {
    let lab = Lab::new(100);
    lab.api.set_rates([Rate::per_second(1)]);
    lab.api.hold_for(ms(5));
    let jumps = async {
        for _ in 0..6 {
            advance(ms(5000)).await;
        }
    };
    assert_eq!(join!(with_priorities(&lab), jumps).0, BY_PRIORITY);
}

#[tokio::test(start_paused = true)]
async fn new_rates_and_a_new_limit_keep_the_order() {
    let lab = Lab::new(1);
    lab.api.set_cost_rates([Rate::per_minute(1)]);
    lab.api.charge(1);
    let operator = lab.at(500, async {
        lab.api.set_limit(100);
        lab.api.set_cost_rates([Rate::per_second(1)]);
    });
    assert_eq!(join!(with_priorities(&lab), operator).0, BY_PRIORITY);
    assert_eq!(lab.start_times(), [1000, 2000, 3000, 4000, 5000, 6000]);
}

#[tokio::test(start_paused = true)]
async fn a_lower_limit_interrupts_nothing_and_binds_those_that_wait() {
    let lab = Lab::new(3);
    let operator = lab.at(50, async {
        lab.api.set_limit(0);
        assert_eq!(lab.running_and_queued(), (3, 2));
    });
    join!(join_all((0..5).map(|task| lab.work(&lab.api, task, 100))), operator);
    assert_eq!(lab.start_times(), [0, 0, 0, 100, 200]);
}

#[tokio::test(start_paused = true)]
async fn a_hold_binds_a_caller_that_has_been_woken_and_is_never_shortened() {
    let lab = Lab::new(1);
    let holder = polled_once(lab.work(&lab.api, 0, 100));
    let next = polled_once(lab.work(&lab.api, 1, 100));
    drop(holder);
    lab.api.hold_for(ms(300));
    lab.api.hold_for(ms(100));
    next.await;
    assert_eq!(lab.starts(), [(0, 0), (1, 300)]);
}

#[tokio::test(start_paused = true)]
async fn a_hold_without_end_is_waited_for() {
    let lab = Lab::new(4);
    lab.api.hold_for(std::time::Duration::MAX);
    let callers = join_all((0..3).map(|task| lab.call(&lab.api, task, 10, |_| Ok(()))));
    assert!(timeout(ms(1 << 32), callers).await.is_err());
    assert_eq!((lab.starts(), lab.running_and_queued()), (vec![], (0, 0)));
}

#[tokio::test(start_paused = true)]
async fn a_handle_keeps_its_priority_with_a_new_cost() {
    let handle = Lab::new(4).api.with_priority(2).with_cost(30);
    let status =
        "ThrottleStatus { running: 0, queued: 0, refused_for: None, held_for: None, limit: 4 }";
    let expected = format!("Throttle {{ limit: 4, priority: 2, cost: 30, status: {status} }}");
    assert_eq!(format!("{handle:?}"), expected);
}
