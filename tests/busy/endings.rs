//! A stop or a cancel, whatever the refused tasks wait for.

use crate::lab::*;

const SIGNAL: u64 = 5005;

type Script = fn(Attempt) -> Reply;

/// In each, nothing runs at the signal, and some task has been refused and waits.
const HOLDS: [(&str, Script); 5] = [
    ("an outage from the start", |_| BUSY.after(0)),
    ("a later outage", |a| if a.task < 10 { OK } else { BUSY.after(0) }),
    ("a delay", |a| if a.task == 10 { busy_for(30_000) } else { OK }),
    ("a delay past the patience", |_| busy_for(YEAR)),
    ("a slow pace", |a| {
        busy_if(a.at % 1000 > 50 || a.beside > 0)
            .after((a.task as u64 % 2 + 60).min(SIGNAL - 1 - a.at))
    }),
];

/// Checks each result against the record of attempts. `refused` is what a refused task should give.
#[track_caller]
fn check(lab: &Lab, results: &[Outcome], cut_short: &[usize], refused: fn(&Outcome) -> bool) {
    assert_eq!((lab.now(), lab.attempts_in(SIGNAL..)), (SIGNAL, vec![]));
    let unfinished = Vec::from_iter((0..results.len()).filter(|task| results[*task].is_err()));
    assert_eq!(cut_short, unfinished);
    let (unstarted, tried): (Vec<_>, Vec<_>) =
        unfinished.into_iter().partition(|task| lab.starts_of(*task).is_empty());
    assert!(!tried.is_empty() && tried.iter().all(|task| refused(&results[*task])), "{results:?}");
    assert!(unstarted.iter().all(|task| results[*task] == CANCELLED), "{results:?}");
}

#[tokio::test(start_paused = true)]
async fn a_stop_ends_every_hold_and_a_refused_task_keeps_its_refusal() {
    for (hold, script) in HOLDS {
        println!("{hold}");
        let lab = Lab::new(script);
        let partial = run(batch!(lab, 100, 8).stop_on(sleep(ms(SIGNAL)))).await;
        assert!(partial.stopped);
        check(&lab, &partial.results, &partial.cut_short, |r| matches!(r, Err(Error::Busy(_))));
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancel_ends_every_hold() {
    for (hold, script) in HOLDS {
        println!("{hold}");
        let lab = Lab::new(script);
        let partial = run(batch!(lab, 100, 8).cancel_on(sleep(ms(SIGNAL)))).await;
        assert!(partial.stopped);
        check(&lab, &partial.results, &partial.cut_short, |result| *result == CANCELLED);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stop_ends_the_holds_of_all_keys() {
    for (hold, script) in HOLDS {
        println!("{hold}");
        let lab = Lab::new(script);
        let batch = batch!(lab, 100, 8).limit_per_key(4, |task| task % 3);
        let partial = run(batch.stop_on(sleep(ms(SIGNAL)))).await;
        check(&lab, &partial.results, &partial.cut_short, |r| matches!(r, Err(Error::Busy(_))));
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_that_a_hold_kept_from_starting_is_cancelled_with_no_attempts() {
    let lab = Lab::new(|_| busy_for(YEAR));
    let batch = batch!(lab, 100, 8).backlog(1).stop_on(sleep(ms(SIGNAL))).into_ordered_stream(100);
    let settled: Vec<_> = run(batch.map(|s| (s.attempts, s.cut_short, s.result)).collect()).await;
    assert_eq!(settled[..8], vec![(1, true, Err(Error::Busy(Some(ms(YEAR))))); 8]);
    assert_eq!(settled[8..], [(0, true, CANCELLED)]);
}

/// The slow attempt is a probe, the last attempt, or one after giving up.
#[tokio::test(start_paused = true)]
async fn a_stop_lets_a_lone_attempt_finish_and_a_cancel_drops_it() {
    for slow_from in [1000, 60_010, 60_050] {
        for (reply, expected) in [(OK, None), (BUSY, Some(REFUSED))] {
            let script =
                |a: Attempt| if a.at < slow_from { BUSY } else { reply.clone().after(900) };
            let lab = Lab::new(script);
            run(batch!(lab, 30, 8)).await;
            let slow = lab.attempts_in(slow_from..)[0];

            let lab = Lab::new(script);
            let partial = run(batch!(lab, 30, 8).stop_on(sleep(ms(slow.at + 5)))).await;
            assert_eq!((lab.now(), lab.attempts().pop()), (slow.at + 900, Some(slow)));
            assert_eq!(partial.results[slow.task], expected.unwrap_or(Ok(slow.task)));

            let lab = Lab::new(script);
            let partial = run(batch!(lab, 30, 8).cancel_on(sleep(ms(slow.at + 5)))).await;
            assert_eq!((lab.now(), &partial.results[slow.task]), (slow.at + 5, &CANCELLED));
            assert!(partial.cut_short.contains(&slow.task));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_that_comes_after_a_stop_is_cut_short_and_not_announced() {
    let lab = Lab::new(|_| busy_for(5000));
    let batch = batch!(lab, 2, 8).on_retry(|_| panic!("no retry follows"));
    let partial = run(batch.stop_on(sleep(ms(5)))).await;
    assert_eq!((lab.now(), partial.cut_short), (LATENCY, vec![0, 1]));
}

#[tokio::test(start_paused = true)]
async fn a_failure_that_stops_the_batch_ends_a_hold() {
    let lab = Lab::new(|a| if a.task == 0 { BROKEN.after(500) } else { busy_for(YEAR) });
    let partial = run(batch!(lab, 4, 8).stop_after_failures(1)).await;
    assert_eq!((lab.now(), partial.cut_short), (500, vec![1, 2, 3]));
}

#[tokio::test(start_paused = true)]
async fn tasks_that_are_given_up_count_as_failures() {
    let lab = Lab::new(|_| BUSY);
    let partial = run(batch!(lab, 1000, 8).stop_after_failures(20)).await;
    assert_eq!(partial.results.iter().filter(|result| **result == REFUSED).count(), 20);
    assert!(partial.stopped && partial.cut_short.iter().all(|task| *task >= 20));
}
