//! When patience runs out, and what follows.

use crate::lab::*;

#[tokio::test(start_paused = true)]
async fn on_a_dead_server_one_last_attempt_is_made_and_the_rest_get_one_each() {
    let lab = Lab::new(|_| BUSY);
    assert_eq!(run(batch!(lab, 50, 8)).await, vec![REFUSED; 50]);
    let late = lab.attempts_in(RUNS_OUT..);
    assert_eq!(late[0].at, RUNS_OUT);
    assert!(late[1..].iter().all(|attempt| attempt.number == 1), "{late:?}");
    assert_eq!(gaps(&late), vec![LATENCY; late.len() - 1]);
    assert_eq!(late.last().unwrap().task, 49);
}

#[tokio::test(start_paused = true)]
async fn refused_tasks_settle_together_each_with_its_own_last_refusal() {
    let lab = Lab::new(|a| busy_for(a.task as u64 * 100 + u64::from(a.number)));
    let mut settled_at = Vec::new();
    let results = run(batch!(lab, 4, 8).on_progress(|_| settled_at.push(lab.now()))).await;
    let last = |task| ms((task * 100 + lab.starts_of(task).len()) as u64);
    assert_eq!(results, Vec::from_iter((0..4).map(|task| Err(Error::Busy(Some(last(task)))))));
    assert_eq!(settled_at, [lab.now(); 4]);
    // Each delay restarts the stopwatch, which may lose a tick.
    let last_probe = lab.attempts().last().unwrap().at;
    assert!((RUNS_OUT..RUNS_OUT + 400).contains(&last_probe), "{last_probe}");
    assert_eq!(lab.now(), last_probe + LATENCY);
}

#[tokio::test(start_paused = true)]
async fn a_refusal_that_is_given_up_gets_no_ordinary_retry_and_is_not_cut_short() {
    let lab = Lab::new(|_| BUSY);
    let mut retries = 0;
    let batch = batch!(lab, 1, 8).retries(5).on_retry(|_| retries += 1);
    let settled: Vec<_> = run(batch.into_stream().collect()).await;
    assert_eq!((&settled[0].result, settled[0].cut_short), (&REFUSED, false));
    assert_eq!((lab.now(), retries), (RUNS_OUT + LATENCY, lab.attempts().len() - 1));
}

#[tokio::test(start_paused = true)]
async fn an_answer_to_the_last_attempt_saves_every_task() {
    let lab = Lab::new(|a| busy_if(a.at < RUNS_OUT));
    assert_eq!(run(batch!(lab, 200, 8)).await, all_ok(200));
}

#[tokio::test(start_paused = true)]
async fn an_answer_after_giving_up_restores_the_pace_and_the_patience() {
    let is_down = |at| at < RUNS_OUT + 100 || (RUNS_OUT + 1000..RUNS_OUT + 30_000).contains(&at);
    let lab = Lab::new(|a| busy_if(is_down(a.at)));
    let results = run(batch!(lab, 1500, 8)).await;
    let answered = lab.attempts_in(RUNS_OUT + 100..)[0].task;
    assert!(answered > 8 && lab.now() > RUNS_OUT + 30_000);
    assert_eq!(results[..answered], vec![REFUSED; answered]);
    assert_eq!(results[answered..], all_ok(1500)[answered..]);
    assert_eq!(most_at_once(&lab.attempts_in(RUNS_OUT..RUNS_OUT + 1000)), 8);
}

#[tokio::test(start_paused = true)]
async fn a_delay_of_a_year_or_for_ever_costs_one_patience() {
    for delay in [ms(YEAR), Duration::MAX] {
        let lab = Lab::new(|_| BUSY);
        assert_eq!(run(batch!(lab, 20, 8).retry_after(|_| Some(delay))).await, vec![REFUSED; 20]);
        let late = lab.attempts_in(1..);
        assert_eq!((late[0].at, lab.now()), (RUNS_OUT, RUNS_OUT + late.len() as u64 * LATENCY));
        assert_eq!(late.len(), 1 + (20 - 8), "{late:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_delay_that_patience_cut_off_is_forgotten() {
    let lab = Lab::new(|a| match (a.at, a.task, a.number) {
        (0, ..) => busy_for(YEAR),
        (_, 50, 1) => busy_for(100),
        _ => OK,
    });
    assert_eq!(run(batch!(lab, 100, 8)).await, all_ok(100));
    assert!(lab.now() < RUNS_OUT + 10_000, "{}", lab.now());
}

#[tokio::test(start_paused = true)]
async fn an_answer_to_an_earlier_attempt_does_not_end_an_outage() {
    let lab = Lab::new(|a| if a.task == 0 { OK.after(900) } else { busy_for(YEAR) });
    run(batch!(lab, 4, 8)).await;
    assert_eq!(lab.attempts_in(1..)[0].at, RUNS_OUT);
}

#[tokio::test(start_paused = true)]
async fn patience_counts_from_a_refusal_and_not_from_the_last_answer() {
    let lab = Lab::new(|a| if a.task == 0 { OK } else { busy_for(YEAR).after(5000) });
    run(batch!(lab, 2, 1, ms(1000))).await;
    assert_eq!(lab.starts_of(1), [LATENCY, LATENCY + 6000]);
}

#[tokio::test(start_paused = true)]
async fn outages_do_not_add_up() {
    let lab = Lab::new(|a| busy_if(a.at % 50_000 < 40_000).after(1000));
    assert_eq!(run(batch!(lab, 100, 4)).await, all_ok(100));
    assert!(ms(lab.now()) > 2 * PATIENCE);
}

#[tokio::test(start_paused = true)]
async fn an_attempt_that_hangs_does_not_put_off_the_last_attempt() {
    let lab = Lab::new(|a| if a.task == 0 { OK.after(500_000) } else { busy_for(YEAR) });
    let mut settled_at = Vec::new();
    let results = run(batch!(lab, 3, 8).on_progress(|_| settled_at.push(lab.now()))).await;
    assert_eq!(results[0], Ok(0));
    assert_eq!(lab.attempts_in(1..)[0].at, RUNS_OUT);
    // The batch gives up only once that attempt has ended, and then waits for no delay.
    assert_eq!(settled_at[0], 500_000);
    assert!(lab.now() <= 500_000 + RUNS_OUT + LATENCY, "{settled_at:?}");
}

#[tokio::test(start_paused = true)]
async fn a_task_that_may_not_give_up_yet_still_backs_off() {
    let lab = Lab::new(|a| if a.task == 0 { OK.after(500_000) } else { BUSY.after(0) });
    assert_eq!(run(batch!(lab, 2, 8)).await, [Ok(0), REFUSED]);
    let gaps = gaps(&lab.attempts_in(1000..500_000));
    assert!(gaps.iter().all(|gap| *gap > 0), "{gaps:?}");
}

#[tokio::test(start_paused = true)]
async fn a_patience_that_is_shorter_than_the_answers_take_loses_nothing() {
    for (room, limit) in [(1, 8), (2, 16), (5, 16), (12, 64)] {
        let lab = Lab::new(|a| if a.beside < room { OK.after(20_000) } else { BUSY.after(0) });
        assert_eq!(run(batch!(lab, 100, limit, ms(10_000))).await, all_ok(100), "room for {room}");
        assert!(lab.attempts().len() > 100);
    }
}

#[tokio::test(start_paused = true)]
async fn fewer_than_four_tasks_make_no_outage_and_each_wait_out_their_own_patience() {
    let lab = Lab::new(|_| BUSY);
    assert_eq!(run(batch!(lab, 3, 1)).await, vec![REFUSED; 3]);
    for starts in (0..3).map(|task| lab.starts_of(task)) {
        assert!(ms(starts.last().unwrap() - starts[0]) >= PATIENCE, "{starts:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn no_patience_still_makes_the_last_attempt() {
    for (refusals, expected) in [(1, Ok(0)), (2, REFUSED)] {
        let lab = Lab::new(|a| busy_if(a.number <= refusals));
        assert_eq!(run(batch!(lab, 1, 8, Duration::ZERO)).await, [expected]);
        assert_eq!(lab.starts_of(0), [0, LATENCY]);
    }
}

#[tokio::test(start_paused = true)]
async fn no_patience_never_waits_on_a_dead_server() {
    let lab = Lab::new(|_| busy_for(5000).after(0));
    let results = run(batch!(lab, 2000, 8, Duration::ZERO)).await;
    assert_eq!(results, vec![Err(Error::Busy(Some(ms(5000)))); 2000]);
    assert!(lab.now() == 0 && lab.attempts().len() <= 2001);
}

#[tokio::test(start_paused = true)]
async fn the_greatest_patience_outlasts_a_day_and_notices_its_end() {
    const DAY: u64 = 24 * 3_600_000;
    for patience in [Duration::MAX, Duration::MAX - ms(1)] {
        let lab = Lab::new(|a| busy_if(a.at < DAY));
        assert_eq!(run(batch!(lab, 50, 8, patience)).await, all_ok(50));
        assert!(lab.now() < DAY * 3 / 2);
    }
}

#[tokio::test(start_paused = true)]
async fn a_delay_counts_for_an_hour_at_a_time() {
    const HOUR: u64 = 3_600_000;
    let lab = Lab::new(|a| if a.at < 2 * HOUR { busy_for(YEAR) } else { OK });
    assert_eq!(run(batch!(lab, 9, 8, Duration::MAX)).await, all_ok(9));
    let probes = lab.attempts_in(1..);
    assert_eq!([probes[0].at / HOUR, probes[1].at / HOUR], [1, 2]);
    assert!(lab.now() < 2 * HOUR + 1000, "{}", lab.now());
}

#[tokio::test(start_paused = true)]
async fn giving_up_is_forgotten_when_no_task_comes_for_a_while() {
    for (next, expected) in [(RUNS_OUT + 5000, REFUSED), (2 * RUNS_OUT, Ok(4))] {
        let lab = Lab::new(|a| busy_if(a.at < next + 2000));
        let results = run(batch!(lab, from arriving([0, 0, 0, 0, next]), 8, PATIENCE)).await;
        assert_eq!(results, [REFUSED, REFUSED, REFUSED, REFUSED, expected]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_last_attempt_that_nobody_came_to_make_is_forgotten_too() {
    let lab = Lab::new(|a| busy_if(a.at < 3 * RUNS_OUT + 500));
    let batch = batch!(lab, from arriving([0, 3 * RUNS_OUT]), 8, PATIENCE);
    assert!(matches!(run(batch.task_timeout(ms(2000))).await[..], [Err(_), Ok(1)]));
}

#[tokio::test(start_paused = true)]
async fn a_dead_server_ends_a_batch_whose_rate_is_slower_than_the_patience() {
    let lab = Lab::new(|_| BUSY);
    let batch = batch!(lab, 5, 8, ms(1000)).rate_limit(Rate::per_minute(1));
    assert_eq!(run(batch).await, vec![REFUSED; 5]);
}
