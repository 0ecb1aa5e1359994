//! Timers that are late, coarse, or begin only when they are first polled.

use crate::lab::*;

#[tokio::test(start_paused = true)]
async fn a_lazy_timer_changes_nothing() {
    let script = |a: Attempt| match a.at {
        300..320 => busy_for(2000),
        2500..6000 | 7000.. => BUSY,
        _ => busy_if(a.beside >= 5),
    };
    let eager = Lab::new(script);
    let expected = run(batch!(eager, 1500, 16)).await;
    let lazy = Lab::new(script);
    let results = run(batch!(lazy, 1500, 16).timer(|time| async move { sleep(time).await })).await;
    assert_eq!((results, lazy.attempts()), (expected, eager.attempts()));
    assert!(ms(lazy.now()) > PATIENCE);
}

#[tokio::test(start_paused = true)]
async fn a_late_timer_loses_nothing() {
    for most_lateness in [1, 16, 200] {
        let (lab, mut rng) = (Lab::with_capacity(6), fastrand::Rng::with_seed(most_lateness));
        let batch = batch!(lab, 600, 32).timer(|time| sleep(time + ms(rng.u64(..=most_lateness))));
        assert_eq!(run(batch).await, all_ok(600));
        assert!(lab.attempts().len() <= 600 * 13 / 10, "{}", lab.attempts().len());
    }
}

#[tokio::test(start_paused = true)]
async fn a_timer_with_a_coarse_grain_does_not_slow_a_server_that_refuses_nothing() {
    let lab = Lab::new(|_| OK);
    let to_grain = |time: Duration| ms((time.as_millis() as u64).next_multiple_of(15));
    run(batch!(lab, 3200, 32).timer(|time| sleep(to_grain(time)))).await;
    assert!(lab.now() <= 100 * LATENCY * 135 / 100, "{}", lab.now());
}

#[tokio::test(start_paused = true)]
async fn a_late_timer_lengthens_the_patience_by_no_more_than_its_lateness() {
    for tasks in [1, 8] {
        let (lab, mut lateness) = (Lab::new(|_| BUSY), 0);
        let batch = batch!(lab, tasks, 8).timer(|time| {
            lateness += 50;
            sleep(time + ms(50))
        });
        assert_eq!(run(batch).await, vec![REFUSED; tasks]);
        assert!((RUNS_OUT..RUNS_OUT + lateness).contains(&lab.now()), "{}", lab.now());
    }
}

#[tokio::test(start_paused = true)]
async fn a_long_hold_makes_few_sleeps() {
    let (lab, mut sleeps) = (Lab::new(|_| busy_for(YEAR)), 0);
    let batch = batch!(lab, 4, 8, ms(3_600_000)).timer(|time| {
        sleeps += 1;
        sleep(time)
    });
    run(batch).await;
    assert!(sleeps < 100, "{sleeps}");
}

#[tokio::test(start_paused = true)]
async fn one_call_to_a_healthy_server_never_touches_the_timer() {
    let (lab, mut sleeps) = (Lab::new(|_| OK.after(200)), 0);
    let batch = batch!(lab, 1, 8).timer(|time| {
        sleeps += 1;
        sleep(time)
    });
    assert_eq!(run(batch).await, all_ok(1));
    assert_eq!(sleeps, 0);
}
