//! What becomes of a refused task.

use crate::lab::*;

#[tokio::test(start_paused = true)]
async fn a_refusal_ignores_retries_retry_if_backoff_and_the_budget() {
    let lab = Lab::new(|a| busy_if(a.number <= 3));
    let batch = batch!(lab, 1, 8).retry_if(|_| panic!("a refusal isn't put to `retry_if`"));
    let batch = batch.backoff(Backoff::constant(PATIENCE)).retry_budget(0, 0.0);
    assert_eq!(run(batch).await, all_ok(1));
    assert!(ms(lab.now()) < PATIENCE);
}

#[tokio::test(start_paused = true)]
async fn a_refusal_uses_up_no_retry_and_restores_none() {
    let lab = Lab::new(|a| if a.number % 2 == 1 { BUSY } else { BROKEN });
    assert_eq!(run(batch!(lab, 1, 8).retries(2)).await, [Err(Error::Broken)]);
    assert_eq!(lab.attempts().len(), 6);
}

#[tokio::test(start_paused = true)]
async fn a_refusal_takes_nothing_from_the_budget_and_adds_nothing() {
    let lab = Lab::new(|a| if a.number <= 5 || a.number == 7 { BUSY } else { BROKEN });
    let results = run(batch!(lab, 1, 8).retries(9).retry_budget(2, 1.0)).await;
    assert_eq!((results, lab.attempts().len()), (vec![Err(Error::Broken)], 9));
}

#[tokio::test(start_paused = true)]
async fn a_refusal_does_not_advance_the_backoff() {
    let lab = Lab::new(|a| [BUSY, BUSY, BROKEN, BUSY, BROKEN, OK][a.number as usize - 1].clone());
    run(batch!(lab, 1, 8).retries(2).backoff(Backoff::exponential(ms(5000)))).await;
    let gaps = gaps(&lab.attempts());
    assert_eq!([gaps[2], gaps[4]], [LATENCY + 5000, LATENCY + 10_000]);
}

#[tokio::test(start_paused = true)]
async fn on_retry_sees_a_refusal_and_attempts_counts_it() {
    let lab = Lab::new(|a| [BUSY, busy_for(700), OK][a.number as usize - 1].clone());
    let (mut retries, mut progress) = (Vec::new(), Vec::new());
    let batch = batch!(lab, 1, 8)
        .on_retry(|retry| retries.push((retry.attempt, retry.error.delay(), retry.delay)))
        .on_progress(|settled| progress.push((settled.attempts, settled.done, settled.failed)));
    let settled: Vec<_> = run(batch.into_stream().collect()).await;
    assert_eq!(settled[0].attempts, 3);
    assert_eq!(retries, [(1, None, ms(0)), (2, Some(ms(700)), ms(700))]);
    assert_eq!(progress, [(3, 1, 0)]);
}

#[tokio::test(start_paused = true)]
async fn any_other_error_is_an_answer_and_slows_nothing() {
    let took = async |reply: Reply| {
        let lab = Lab::new(|_| reply.clone());
        run(batch!(lab, 300, 16)).await;
        (lab.attempts().len(), lab.now())
    };
    assert_eq!(took(BROKEN).await, took(OK).await);
}

#[tokio::test(start_paused = true)]
async fn a_refused_task_is_still_unsettled() {
    let lab = Lab::new(|a| busy_if(a.at < 5000));
    assert_eq!(run(batch!(lab, 50, 6)).await, all_ok(50));
    assert!(lab.attempts_in(..5000).iter().all(|attempt| attempt.task < 6));
}

#[tokio::test(start_paused = true)]
async fn a_task_that_is_always_refused_settles_after_about_ten_refusals() {
    // The others must outlast its backoffs, since only refusals amid answers count.
    let lab = Lab::new(|a| busy_if(a.task == 20).after(100));
    let mut expected = all_ok(2000);
    expected[20] = REFUSED;
    assert_eq!(run(batch!(lab, 2000, 8)).await, expected);
    let starts = lab.starts_of(20);
    assert!((7..=15).contains(&starts.len()), "{starts:?}");
    assert!(lab.starts_of(40)[0] < *starts.last().unwrap(), "new tasks go ahead of it");
    assert!(lab.now() <= 2000 / 8 * 100 * 3 / 2, "{}", lab.now());
}

#[tokio::test(start_paused = true)]
async fn refusals_with_no_answer_in_between_do_not_count_against_a_task() {
    let lab = Lab::new(|a| busy_if(a.task == 1 && a.number <= 25));
    assert_eq!(run(batch!(lab, 2, 1, ms(3_600_000))).await, all_ok(2));
}

#[tokio::test(start_paused = true)]
async fn always_refused_tasks_are_the_only_ones_lost_wherever_they_stand() {
    for (refused, limit) in [(0..4, 16), (0..1, 1), (100..140, 16), (100..102, 2), (295..300, 16)] {
        let lab = Lab::new(|a| busy_if(refused.contains(&a.task)));
        let expected =
            (0..300).map(|task| if refused.contains(&task) { REFUSED } else { Ok(task) });
        assert_eq!(run(batch!(lab, 300, limit)).await, Vec::from_iter(expected), "{refused:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_is_no_failure_until_its_task_settles() {
    let lab = Lab::with_capacity(3);
    let partial = run(batch!(lab, 100, 16).stop_after_failures(1)).await;
    assert_eq!((partial.results, partial.stopped), (all_ok(100), false));
    assert!(lab.attempts().len() > 100);
}

#[tokio::test(start_paused = true)]
async fn none_makes_a_refusal_an_ordinary_error() {
    let lab = Lab::new(|a| if a.task == 0 { busy_for(500) } else { OK });
    let results = run(batch!(lab, 40, 16, None).retries(2)).await;
    assert_eq!(results[0], Err(Error::Busy(Some(ms(500)))));
    assert_eq!(lab.starts_of(0), [0, 510, 1020]);
    assert_eq!((lab.attempts_in(..1).len(), lab.starts_of(39)), (16, vec![20]));
}
