//! `wait_out` together with the other options.

use crate::lab::*;
use futures_settle::RetryPolicy;
use tokio::sync::Semaphore;

#[tokio::test(start_paused = true)]
async fn task_timeout_settles_a_held_task_with_its_refusal_and_the_hold_goes_on() {
    let lab = Lab::new(|a| if a.at == 0 { busy_for(5000) } else { OK });
    let batch = batch!(lab, 10, 8).task_timeout(ms(1000)).into_ordered_stream(10);
    let settled: Vec<_> = run(batch.map(|s| (s.result, s.cut_short, lab.now())).collect()).await;
    assert_eq!(settled[..8], vec![(Err(Error::Busy(Some(ms(5000)))), false, 1000); 8]);
    // The clock of a task that hasn't started doesn't run.
    assert!(settled[8..].iter().all(|(result, ..)| result.is_ok()), "{settled:?}");
    assert_eq!(lab.attempts_in(1..)[0].at, LATENCY + 5000);
}

#[tokio::test(start_paused = true)]
async fn no_hold_outlasts_the_last_task_that_times_out() {
    let lab = Lab::new(|_| busy_for(YEAR));
    run(batch!(lab, 3, 8).task_timeout(ms(1000))).await;
    assert_eq!(lab.now(), 1000);
}

#[tokio::test(start_paused = true)]
async fn task_timeout_drops_a_probe_and_the_batch_goes_on() {
    let lab = Lab::new(|a| match (a.task, a.number) {
        (0, 1) => busy_for(100),
        (0, _) => OK.after(YEAR),
        _ => OK,
    });
    let results = run(batch!(lab, 2, 1).task_timeout(ms(1000))).await;
    assert_eq!((results, lab.now()), (vec![TIMED_OUT, Ok(1)], 1000 + LATENCY));
}

#[tokio::test(start_paused = true)]
async fn a_hold_is_outside_attempt_timeout() {
    let lab = Lab::new(|a| if a.at == 0 { busy_for(5000) } else { busy_if(a.at < 9000) });
    assert_eq!(run(batch!(lab, 30, 8).attempt_timeout(ms(LATENCY + 1))).await, all_ok(30));
}

#[tokio::test(start_paused = true)]
async fn a_timeout_is_a_refusal_only_if_the_predicate_says_so() {
    for (is_refusal, expected) in [(true, Ok(0)), (false, TIMED_OUT)] {
        let lab = Lab::new(|a| if a.number <= 3 { OK.after(YEAR) } else { OK });
        let batch = (0..1).map_task(|task| lab.call(task)).settle_bounded(8).retries(1);
        let batch = batch.wait_out(|_| is_refusal, PATIENCE).attempt_timeout(ms(100));
        assert_eq!(run(batch.timer(sleep)).await, [expected]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_end_of_task_timeout_is_never_a_refusal() {
    // Eight refusals in a row would open the circuit, and the delay would keep the rest waiting.
    let lab = Lab::new(|a| if a.task < 8 { OK.after(YEAR) } else { OK });
    let batch = (0..16).map_task(|task| lab.call(task)).settle_bounded(8);
    let batch = batch.wait_out(|_| true, PATIENCE).retry_after(|_| Some(ms(5000)));
    let results = run(batch.task_timeout(ms(1000)).timer(sleep)).await;
    assert_eq!((&results[..8], &results[8..]), (&[TIMED_OUT; 8][..], &all_ok(16)[8..]));
    assert_eq!((lab.attempts_in(1000..=1000).len(), lab.now()), (8, 1000 + LATENCY));
}

#[tokio::test(start_paused = true)]
async fn every_attempt_keeps_to_a_rate_even_after_a_hold_or_giving_up() {
    for up_from in [5000, YEAR] {
        let lab = Lab::new(|a| busy_if(a.at < up_from || a.at % 700 == 0));
        let results = run(batch!(lab, 40, 8).rate_limit(Rate::per_second(10))).await;
        assert_eq!(results, if up_from == YEAR { vec![REFUSED; 40] } else { all_ok(40) });
        assert_eq!(gaps(&lab.attempts()).iter().min(), Some(&100));
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_attempt_pays_its_cost_each_time() {
    let lab = Lab::new(|a| busy_if(a.number <= 2));
    assert_eq!(run(batch!(lab, 1, 8).rate_limit_by(Rate::per_second(10), |_| 5)).await, all_ok(1));
    assert_eq!(lab.starts_of(0), [0, 500, 1000]);
}

#[tokio::test(start_paused = true)]
async fn a_rate_that_is_slower_than_the_patience_loses_nothing() {
    let lab = Lab::new(|a| busy_if(a.number == 1 && a.task % 3 == 0));
    let batch = batch!(lab, 12, 8, ms(1000)).rate_limit(Rate::per_minute(1));
    assert_eq!(run(batch).await, all_ok(12));
}

#[tokio::test(start_paused = true)]
async fn a_hold_neither_keeps_a_permit_nor_asks_for_one() {
    let lab = Lab::new(|a| if a.at == 0 { busy_for(5000) } else { OK });
    let (permits, asked_at) = (Semaphore::new(4), RefCell::new(Vec::new()));
    let batch = batch!(lab, 20, 8).with_permit(|| {
        asked_at.borrow_mut().push(lab.now());
        permits.acquire()
    });
    let free_midway = sleep(ms(2500)).map(|()| permits.available_permits());
    assert_eq!(tokio::join!(run(batch), free_midway), (all_ok(20), 4));
    assert!(asked_at.borrow().iter().all(|at| !(1..5000).contains(at)), "{asked_at:?}");
    // One for each attempt, and the fifth, which was awaited when the refusals came.
    assert_eq!((asked_at.borrow().len(), most_at_once(&lab.attempts())), (24 + 1, 4));
}

#[tokio::test(start_paused = true)]
async fn a_permit_that_arrives_during_a_hold_starts_nothing_and_is_given_back() {
    let lab = Lab::new(|a| if (a.task, a.number) == (0, 1) { busy_for(5000) } else { OK });
    let permits = Semaphore::new(1);
    let batch = batch!(lab, 10, 8).with_permit(|| permits.acquire());
    let free_midway = sleep(ms(2500)).map(|()| permits.available_permits());
    assert_eq!(tokio::join!(run(batch), free_midway), (all_ok(10), 1));
    assert_eq!(lab.attempts_in(1..)[0].at, LATENCY + 5000);
}

#[tokio::test(start_paused = true)]
async fn a_backlog_lets_new_tasks_pass_refused_ones_up_to_its_size() {
    let lab = Lab::new(|a| busy_if(a.at < 30_000));
    assert_eq!(run(batch!(lab, 100, 2).backlog(3)).await, all_ok(100));
    assert_eq!(lab.attempts_in(..30_000).iter().map(|attempt| attempt.task).max(), Some(4));
    assert_eq!(most_at_once(&lab.attempts()), 2);
}

#[tokio::test(start_paused = true)]
async fn it_takes_the_place_of_adaptive_unless_it_is_off() {
    let (alone, both) = (Lab::with_capacity(5), || Lab::with_capacity(5));
    run(batch!(alone, 300, 32)).await;
    let lab = both();
    run(batch!(lab, 300, 32).adaptive(Error::is_busy)).await;
    assert_eq!(lab.attempts(), alone.attempts());

    let alone = both();
    let batch = (0..300).map_task(|task| alone.call(task)).settle_bounded(32).retries(3);
    run(batch.adaptive(Error::is_busy)).await;
    let lab = both();
    run(batch!(lab, 300, 32, None).retries(3).adaptive(Error::is_busy)).await;
    // A paced batch may start the same attempts in another order.
    let figures = |lab: &Lab| (lab.attempts_in(..1).len(), lab.attempts().len());
    assert_eq!(figures(&lab), figures(&alone));
}

#[tokio::test(start_paused = true)]
async fn a_policy_gives_its_delay_and_keeps_its_retries_and_budget() {
    let policy = RetryPolicy::new(1).retry_after(Error::delay).retry_budget(1, 0.0);
    let policy = policy.retry_if(|error| !error.is_busy());
    let lab = Lab::new(|a| [busy_for(900), BUSY, BROKEN, OK][a.number as usize - 1].clone());
    let batch = (0..1).map_task(|task| lab.call(task)).settle_bounded(8).retry_with(&policy);
    assert_eq!(run(batch.wait_out(Error::is_busy, PATIENCE).timer(sleep)).await, all_ok(1));
    assert_eq!(lab.starts_of(0)[1], LATENCY + 900);
}

#[tokio::test(start_paused = true)]
async fn with_items_hands_back_the_item_of_a_task_that_is_given_up() {
    let lab = Lab::new(|a| busy_if(a.task == 1 || a.number == 1));
    let results = run(batch!(lab, 3, 8).with_items()).await;
    assert_eq!(results, [Ok((0, 0)), Err((1, Error::Busy(None))), Ok((2, 2))]);
}

#[tokio::test(start_paused = true)]
async fn priority_orders_the_new_tasks_and_the_refused_ones() {
    let lab = Lab::new(|a| if a.at == 0 { busy_for(1000) } else { OK });
    assert_eq!(run(batch!(lab, 20, 8).priority_by(|index| index)).await, all_ok(20));
    let order_of = |number| {
        Vec::from_iter(lab.attempts().iter().filter(|a| a.number == number).map(|a| a.task))
    };
    assert_eq!(order_of(1), Vec::from_iter((0..20).rev()));
    assert_eq!(order_of(2), Vec::from_iter((12..20).rev()));
}

#[tokio::test(start_paused = true)]
async fn after_a_hold_ordinary_retries_go_before_new_tasks() {
    let lab = Lab::new(|a| match (a.task, a.number) {
        (0, 1) => busy_for(1000),
        (1..4, 1) => BROKEN.after(50 - a.task as u64),
        _ => OK,
    });
    assert_eq!(run(batch!(lab, 8, 4).backlog(4).retries(1)).await, all_ok(8));
    let others = lab.attempts_in(1..).into_iter().map(|a| a.task).filter(|task| *task != 0);
    // The probe is a task that was never refused.
    assert_eq!(Vec::from_iter(others), [4, 1, 2, 3, 5, 6, 7]);
}

#[cfg(feature = "std")]
#[tokio::test(start_paused = true)]
async fn a_probe_that_panics_costs_only_its_own_task() {
    let panicked = Cell::new(false);
    let lab = Lab::new(|a| {
        assert!(a.at < 1000 || panicked.replace(true), "the probe panics");
        busy_if(a.at < 1000)
    });
    let results = run(batch!(lab, 50, 8).catch_panics()).await;
    assert_eq!(results.iter().filter(|result| result.is_ok()).count(), 49);
    assert!(lab.now() < 3000, "{}", lab.now());
}
