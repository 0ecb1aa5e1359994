//! The pace that a batch finds.

use crate::lab::*;

#[tokio::test(start_paused = true)]
async fn it_begins_at_the_limit_and_holds_nothing_back_until_a_refusal() {
    for (limit, latency) in [(40, 100), (200, 2000)] {
        let lab = Lab::new(|_| OK.after(latency));
        assert_eq!(run(batch!(lab, 5 * limit, limit)).await, all_ok(5 * limit));
        assert_eq!((lab.attempts_in(..1).len(), most_at_once(&lab.attempts())), (limit, limit));
        assert_eq!(lab.now(), 5 * latency);
    }
}

#[tokio::test(start_paused = true)]
async fn a_limit_under_four_is_kept_and_zero_means_one() {
    for limit in 0..4 {
        let lab = Lab::new(|a| busy_if(a.task % 10 == 5 && a.number == 1));
        assert_eq!(run(batch!(lab, 50, limit)).await, all_ok(50));
        assert_eq!(most_at_once(&lab.attempts()), limit.max(1));
    }
}

#[tokio::test(start_paused = true)]
async fn the_largest_limit_works() {
    let lab = Lab::with_capacity(10);
    assert_eq!(run(batch!(lab, 1000, usize::MAX).backlog(usize::MAX)).await, all_ok(1000));
    assert!((1001..=1150).contains(&lab.attempts().len()), "{}", lab.attempts().len());
}

#[tokio::test(start_paused = true)]
async fn it_follows_a_capacity_down_and_up_again() {
    let capacity = |at| if (5000..25_000).contains(&at) { 5 } else { 30 };
    let lab = Lab::new(|a| if a.beside < capacity(a.at) { OK.after(100) } else { BUSY.after(0) });
    assert_eq!(run(batch!(lab, 8000, 64)).await, all_ok(8000));
    for (from, possible) in [(20_000, 250), (35_000, 1500)] {
        let sent = lab.attempts_in(from..from + 5000).len();
        assert!(
            (possible * 100 / 135..=possible * 115 / 100).contains(&sent),
            "{sent} from {from}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn no_wait_follows_the_last_task() {
    let next_free = Cell::new(0);
    let lab = Lab::new(|a| {
        if a.at < next_free.get() {
            return BUSY;
        }
        next_free.set(a.at + 1000);
        OK
    });
    // The filter hides how many tasks there are.
    let batch = (0..30).filter(|_| true).map_task(|task| lab.call(task)).settle_bounded(8);
    let batch = batch.retries(0).wait_out(Error::is_busy, PATIENCE).timer(sleep);
    assert_eq!(run(batch).await, all_ok(30));
    assert_eq!(lab.now(), lab.attempts().last().unwrap().at + LATENCY);
}

#[tokio::test(start_paused = true)]
async fn a_task_may_wait_for_one_that_the_pace_holds_back() {
    let (lab, barrier) = (&Lab::new(|_| OK), &tokio::sync::Barrier::new(12));
    let batch = (0..12).map_task(|task| barrier.wait().then(move |_| lab.call(task)));
    let batch = batch.settle_bounded(12).retries(0).wait_out(Error::is_busy, PATIENCE);
    assert_eq!(run(batch.timer(sleep)).await, all_ok(12));
}

#[tokio::test(start_paused = true)]
async fn outages_that_are_far_apart_leave_the_pace_as_it_was() {
    const HOUR: u64 = 3_600_000;
    let burst_takes = async |outages: u64| {
        let lab = Lab::new(|a| busy_if(a.at < outages * HOUR && a.at % HOUR < 20_000).after(100));
        let input = arriving((0..4).flat_map(|hour| [hour * HOUR; 100]).chain([4 * HOUR; 2000]));
        assert_eq!(run(batch!(lab, from input, 32, PATIENCE)).await, all_ok(2400));
        lab.now() - 4 * HOUR
    };
    assert!(burst_takes(4).await <= burst_takes(0).await * 105 / 100);
}

#[tokio::test(start_paused = true)]
async fn it_pauses_twice_in_each_patience_only_while_there_is_little_room() {
    for (room, expected) in [(1, 3), (6, 0)] {
        let is_full = |a: Attempt| a.at < 100_000 && a.beside >= room;
        let lab = Lab::new(|a| if is_full(a) { BUSY.after(0) } else { OK.after(200) });
        assert_eq!(run(batch!(lab, 8000, 8)).await, all_ok(8000));
        let pauses = |span| gaps(&lab.attempts_in(span)).iter().filter(|gap| **gap >= 2500).count();
        assert_eq!((pauses(0..100_000), pauses(160_000..u64::MAX)), (expected, 0));
        assert!(lab.now() > 200_000, "{}", lab.now());
    }
}
