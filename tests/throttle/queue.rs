//! The order under overload, and whom a change wakes.

use crate::lab::*;
use futures::future::join_all;
use futures::stream::{FuturesUnordered, StreamExt};
use futures_settle::{Rate, Throttle};
use std::cell::Cell;
use std::future::poll_fn;
use std::pin::pin;
use tokio::join;
use tokio::time::timeout;

/// So many attempts in a row are dropped, at a limit of 1, after they waited 100 ms and ran.
async fn waste(lab: &Lab, attempts: usize, ran: u64) {
    for _ in 0..attempts {
        lab.api.hold_for(ms(100));
        assert!(timeout(ms(100 + ran), lab.work(&lab.api, 99, HOUR)).await.is_err());
    }
}

/// The order in which callers of these priorities start, if they queue now.
async fn order(lab: &Lab, priorities: &[i32]) -> Vec<usize> {
    let before = lab.starts().len();
    lab.api.hold_for(ms(1));
    let caller = async |task| lab.work(&lab.api.with_priority(priorities[task]), task, 1).await;
    join_all((0..priorities.len()).map(caller)).await;
    lab.starts()[before..].iter().map(|&(task, _)| task).collect()
}

#[tokio::test(start_paused = true)]
async fn after_three_wasted_attempts_the_newest_of_each_priority_go_first() {
    for (attempts, ran, expected) in
        [(3, 10, [3, 1, 2, 0]), (2, 10, [1, 3, 0, 2]), (3, 101, [1, 3, 0, 2])]
    {
        let lab = Lab::new(1);
        waste(&lab, attempts, ran).await;
        assert_eq!(order(&lab, &[0, 1, 0, 1]).await, expected, "{attempts} that ran {ran} ms");
    }
}

#[tokio::test(start_paused = true)]
async fn the_oldest_go_first_again_once_no_waiter_has_left_for_as_long_as_those_waited() {
    let lab = Lab::new(1);
    waste(&lab, 3, 10).await;
    for _ in 0..10 {
        lab.api.hold_for(ms(90));
        assert!(timeout(ms(80), lab.work(&lab.api, 99, 0)).await.is_err());
    }
    assert_eq!(order(&lab, &[0, 0]).await, [1, 0]);
    assert_eq!(lab.at(lab.now() + 110, order(&lab, &[0, 0])).await, [0, 1]);
}

/// How many polls 500 waiters get in the second after `change`, in which none can start.
async fn polls_after(shut: impl FnOnce(&Throttle), change: impl FnOnce(&Throttle)) -> usize {
    let (lab, polls) = (Lab::new(usize::MAX), Cell::new(0));
    shut(&lab.api);
    let waiter = async |_| {
        let mut turn = pin!(lab.api.with_cost(10).acquire(ms(HOUR)));
        let counted = poll_fn(|cx| {
            polls.set(polls.get() + 1);
            turn.as_mut().poll(cx)
        });
        counted.await.map(drop)
    };
    let mut waiters = FuturesUnordered::from_iter((0..500).map(waiter));
    assert!(timeout(ms(100), waiters.next()).await.is_err());
    polls.set(0);
    change(&lab.api);
    assert!(timeout(ms(1000), waiters.next()).await.is_err());
    polls.get()
}

#[tokio::test(start_paused = true)]
async fn no_change_wakes_more_than_a_few_that_cannot_start() {
    let spend = |api: &Throttle| {
        api.set_cost_rates([Rate::per_second(1).bucket(10)]);
        api.charge(100);
    };
    let hold = |api: &Throttle| api.hold_for(ms(500));
    let polls = [
        polls_after(spend, |api| api.refund(20)).await,
        polls_after(spend, |api| api.charge(20)).await,
        polls_after(spend, |api| api.set_cost_rates([Rate::per_second(2).bucket(10)])).await,
        polls_after(spend, |api| api.set_limit(1000)).await,
        polls_after(spend, |api| api.set_target_latency(ms(100))).await,
        polls_after(spend, Throttle::resume).await,
        polls_after(hold, spend).await,
        polls_after(hold, |api| api.hold_for(ms(5000))).await,
    ];
    assert!(polls.iter().all(|&polls| polls <= 10), "{polls:?}");
}

#[tokio::test(start_paused = true)]
async fn a_refused_task_keeps_its_position_and_holds_up_nobody_while_it_backs_off() {
    let lab = Lab::new(1);
    let refused = lab.call(&lab.api, 0, 2000, down_until(15));
    let others = join_all((1..4).map(|task| lab.work(&lab.api, task, 100)));
    assert_eq!(join!(refused, others).0, Ok(()));
    assert_eq!(lab.starts()[..3], [(0, 0), (0, 10), (1, 20)]);
    assert_eq!(lab.starts()[3], (0, 120));
}
