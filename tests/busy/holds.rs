//! The open circuit: when everything is refused, or a refusal asks for a delay.

use crate::lab::*;

#[tokio::test(start_paused = true)]
async fn an_outage_is_probed_one_attempt_at_a_time_and_ever_more_rarely() {
    let lab = Lab::new(|a| busy_if((200..20_000).contains(&a.at)));
    assert_eq!(run(batch!(lab, 1000, 16, ms(600_000))).await, all_ok(1000));
    let probes = lab.attempts_in(300..20_000);
    let gaps = gaps(&probes);
    assert_eq!(most_at_once(&probes), 1);
    assert!(probes.len() < 60 && gaps[gaps.len() - 1] > 10 * gaps[0], "{gaps:?}");
    let thirds = gaps.chunks_exact(gaps.len() / 3).map(|third| third.iter().sum::<u64>());
    assert!(thirds.is_sorted(), "{gaps:?}");
}

#[tokio::test(start_paused = true)]
async fn the_pace_comes_back_quickly_after_an_outage() {
    let lab = Lab::new(|a| busy_if((1000..9000).contains(&a.at)).after(100));
    assert_eq!(run(batch!(lab, 1000, 32)).await, all_ok(1000));
    let back = lab.attempts_in(9000..)[0].at;
    assert!(back < 13_000, "{back}");
    assert_eq!(most_at_once(&lab.attempts_in(back..back + 800)), 32);
}

#[tokio::test(start_paused = true)]
async fn a_slow_probe_is_not_joined_by_another() {
    let lab = Lab::new(|a| busy_if(a.at < 20_000).after(2000));
    assert_eq!(run(batch!(lab, 20, 8)).await, all_ok(20));
    assert_eq!(most_at_once(&lab.attempts_in(4001..20_000)), 1);
}

#[tokio::test(start_paused = true)]
async fn an_error_that_is_no_refusal_ends_a_hold() {
    let lab = Lab::new(|a| if a.at < 5000 { BUSY } else { BROKEN });
    assert_eq!(run(batch!(lab, 200, 8)).await, vec![Err(Error::Broken); 200]);
    assert_eq!(most_at_once(&lab.attempts_in(5000..)), 8);
}

#[tokio::test(start_paused = true)]
async fn a_delay_holds_new_tasks_and_ordinary_retries_though_others_are_answered() {
    let lab = Lab::new(|a| match (a.task, a.number) {
        (0, 1) => busy_for(5000),
        (1, 1) => BROKEN.after(20),
        _ => OK.after(30),
    });
    assert_eq!(run(batch!(lab, 50, 8).retries(1)).await, all_ok(50));
    assert_eq!(lab.attempts_in(1..)[0].at, LATENCY + 5000);
}

#[tokio::test(start_paused = true)]
async fn of_two_delays_the_one_that_ends_last_holds() {
    for (first, second) in [(5000, 1000), (1000, 5000), (5000, 4500), (5000, 5000)] {
        let lab = Lab::new(|a| match (a.task, a.number) {
            (0, 1) => busy_for(first).after(100),
            (1, 1) => busy_for(second).after(1050),
            _ => OK.after(200),
        });
        assert_eq!(run(batch!(lab, 20, 8)).await, all_ok(20));
        let (end, next) = ((100 + first).max(1050 + second), lab.attempts_in(1..)[0].at);
        // The stopwatch may lose a tick, which is a quarter of the time that nothing has happened.
        assert!((end..=end + 1050 / 4).contains(&next), "{next} for {end}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_delay_of_each_probe_is_heeded() {
    let lab = Lab::new(|a| if a.at < 10_000 { busy_for(2000) } else { OK });
    assert_eq!(run(batch!(lab, 20, 8)).await, all_ok(20));
    let gaps = gaps(&lab.attempts_in(1..=10_000));
    assert!(gaps.len() >= 2 && gaps.iter().all(|gap| *gap >= LATENCY + 2000), "{gaps:?}");
}

#[tokio::test(start_paused = true)]
async fn only_the_first_two_delays_of_an_always_refused_task_bind_the_others() {
    let lab = Lab::new(|a| if a.task == 5 { busy_for(300) } else { OK });
    let results = run(batch!(lab, 2000, 8)).await;
    assert_eq!(results.iter().filter(|result| result.is_err()).count(), 1);
    let starts = lab.starts_of(5);
    assert!(starts.windows(2).all(|pair| pair[1] >= pair[0] + LATENCY + 300), "{starts:?}");
    let binds_all = |at: &u64| lab.attempts_in(at + LATENCY + 1..at + LATENCY + 300).is_empty();
    assert_eq!(Vec::from_iter(starts[..4].iter().map(binds_all)), [true, true, false, false]);
}

#[tokio::test(start_paused = true)]
async fn a_delay_in_another_error_holds_only_its_own_task() {
    let lab = Lab::new(|a| if (a.task, a.number) == (0, 1) { BROKEN } else { OK });
    let batch = batch!(lab, 50, 8).retries(1).retry_after(|_| Some(ms(5000)));
    assert_eq!(run(batch).await, all_ok(50));
    assert_eq!(lab.attempts_in(1000..).len(), 1);
    assert_eq!(lab.starts_of(0), [0, LATENCY + 5000]);
}

#[tokio::test(start_paused = true)]
async fn a_delay_of_zero_does_not_make_the_batch_hammer_the_server() {
    let lab = Lab::new(|a| if a.at < 10_000 { busy_for(0).after(0) } else { OK });
    assert_eq!(run(batch!(lab, 20, 8)).await, all_ok(20));
    assert!(lab.attempts().len() < 100, "{}", lab.attempts().len());
}

#[tokio::test(start_paused = true)]
async fn jitter_spreads_the_retries_after_a_delay_and_brings_none_before_it() {
    for (backoff, spread) in [(100, 1000), (8000, 4000)] {
        let lab = Lab::new(|a| if a.number == 1 { busy_for(10_000) } else { OK });
        let backoff = Backoff::constant(ms(backoff));
        #[cfg(feature = "std")]
        let backoff = backoff.jitter();
        #[cfg(not(feature = "std"))]
        let backoff = backoff.jitter_with_seed(1);
        assert_eq!(run(batch!(lab, 200, 200, None).retries(1).backoff(backoff)).await, all_ok(200));

        let end = LATENCY + 10_000;
        assert_eq!(lab.attempts_in(end..=end + spread).len(), 200);
        for from in (end..end + spread).step_by(spread as usize / 4) {
            let retries = lab.attempts_in(from..from + spread / 4).len();
            assert!((25..=75).contains(&retries), "{retries} from {from}");
        }
    }
}
