use crate::support::*;

/// The delays that `on_retry` reports, after checking that the timer got the same, but for zeros.
fn delays(backoff: Backoff, retries: u32) -> Vec<Duration> {
    let (mut reported, mut slept) = (Vec::new(), Vec::new());
    let batch =
        [|| ready(failed(1))].into_iter().settle_bounded(1).retries(retries).backoff(backoff);
    let batch = batch.on_retry(|retry| reported.push(retry.delay)).timer(|delay| {
        slept.push(delay);
        ready(())
    });
    assert!(Hand::default().run(pin!(batch)).is_ready());
    assert!(reported.iter().filter(|delay| !delay.is_zero()).eq(&slept));
    reported
}

#[tokio::test(start_paused = true)]
async fn there_are_up_to_n_more_attempts_and_the_last_error_is_the_result() {
    for (retries, results, attempts) in
        [(0, [failed(1), failed(1)], 2), (1, [Ok(0), failed(2)], 4), (3, [Ok(0), failed(4)], 6)]
    {
        let lab = Lab::new();
        assert_eq!(
            lab.tasks([(10, 1), (10, FOREVER)]).settle_bounded(2).retries(retries).await,
            results
        );
        assert_eq!((lab.starts().len(), lab.polls.get()), (attempts, 2 * attempts));
        lab.assert_all_dropped();
    }
}

#[tokio::test(start_paused = true)]
async fn a_waiting_task_keeps_its_slot_and_no_wait_follows_the_last_attempt() {
    let lab = Lab::new();
    let batch = lab.tasks([(10, FOREVER), (10, 1)]).settle_bounded(1).retries(2);
    assert_eq!(batch.backoff(Backoff::linear(ms(100))).timer(sleep).await, [failed(3), Ok(1)]);
    assert_eq!(lab.starts(), [(0, 0), (0, 110), (0, 320), (1, 330), (1, 440)]);
}

#[tokio::test(start_paused = true)]
async fn try_all_fails_only_once_the_retries_are_spent() {
    let lab = Lab::new();
    let all =
        lab.tasks([(10, 2), (15, FOREVER), (500, 0), (0, 0)]).try_all_bounded(2).retries(2).await;
    assert_eq!((all, lab.now(), lab.taken.get()), (Err(TaskError::Failed(3)), 45, 3));
}

#[test]
fn a_failed_attempt_and_its_error_are_dropped_before_the_wait() {
    let dropped = &Cell::new(0);
    let batch = [|| ready(Err::<(), _>(Tracked(dropped)))].into_iter().settle_bounded(1).retries(1);
    let mut batch = pin!(batch.backoff(Backoff::constant(ms(1))).timer(|_| pending::<()>()));
    assert!(Hand::default().run(&mut batch).is_pending());
    assert_eq!(dropped.get(), 1);
}

#[test]
fn backoffs_follow_their_formulas() {
    assert_eq!(delays(Backoff::constant(ms(7)), 3), [7, 7, 7].map(ms));
    assert_eq!(delays(Backoff::linear(ms(700)), 4), [700, 1400, 2100, 2800].map(ms));
    assert_eq!(delays(Backoff::exponential(ms(7)), 4), [7, 14, 28, 56].map(ms));
    assert_eq!(delays(Backoff::linear(ms(7)).max_delay(ms(15)), 3), [7, 14, 15].map(ms));
    assert_eq!(
        delays(Backoff::exponential(Duration::from_nanos(1)), 41)[40],
        Duration::from_nanos(1 << 40)
    );
}

#[test]
fn backoffs_saturate() {
    assert_eq!(delays(Backoff::exponential(ms(1)).max_delay(ms(64)), 1000)[6..], [ms(64); 994]);
    assert_eq!(delays(Backoff::exponential(ms(1)), 1000)[999], Duration::MAX);
    assert_eq!(delays(Backoff::linear(Duration::MAX), 3), [Duration::MAX; 3]);
    assert_eq!(
        delays(Backoff::exponential(Duration::ZERO).jitter_with_seed(1), 200),
        [Duration::ZERO; 200]
    );
    assert!(
        delays(Backoff::constant(Duration::MAX).jitter_with_seed(1), 9)
            .iter()
            .all(|&d| d >= Duration::MAX / 2)
    );
}

#[test]
fn jitter_fills_the_upper_half_and_respects_the_cap() {
    let backoff = Backoff::exponential(ms(100)).jitter_with_seed(3).max_delay(ms(100));
    let drawn = delays(backoff.clone(), 1000);
    let (least, most) = (*drawn.iter().min().unwrap(), *drawn.iter().max().unwrap());
    assert!((ms(50)..ms(51)).contains(&least) && (ms(99)..=ms(100)).contains(&most));
    assert_eq!(drawn, delays(backoff.clone(), 1000));
    assert_ne!(drawn, delays(backoff.jitter_with_seed(4), 1000));
}

#[cfg(feature = "std")]
#[test]
fn unseeded_jitter_differs_from_batch_to_batch() {
    let backoff = Backoff::constant(ms(100)).jitter();
    assert_ne!(delays(backoff.clone(), 8), delays(backoff, 8));
}

#[tokio::test(start_paused = true)]
async fn every_retry_if_is_asked_and_must_agree_and_every_on_retry_acts() {
    let (lab, asked, mut first, mut second) = (Lab::new(), &Cell::new(0), Vec::new(), Vec::new());
    let results = lab
        .tasks([(0, 0), (10, FOREVER)])
        .settle_bounded(1)
        .retries(9)
        .on_retry(|retry| first.push((retry.index, retry.attempt, retry.error.clone(), lab.now())))
        .retry_if(|error| *error != TaskError::Failed(3))
        .retry_if(|_| {
            bump(asked);
            true
        })
        .backoff(Backoff::constant(ms(5)))
        .on_retry(|retry| second.push(retry.attempt))
        .timer(sleep)
        .await;
    assert_eq!((results, asked.get(), second), (vec![Ok(0), failed(3)], 3, vec![1, 2]));
    assert_eq!(first, [(1, 1, TaskError::Failed(1), 10), (1, 2, TaskError::Failed(2), 25)]);
}

#[tokio::test(start_paused = true)]
async fn a_value_given_twice_replaces_the_earlier_one_and_no_other() {
    let lab = Lab::new();
    let batch = lab.tasks([(0, FOREVER)]).settle_bounded(1).timer(|_| pending::<()>());
    let batch = batch.retries(9).backoff(Backoff::constant(ms(500))).retry_budget(0, 0.0);
    let batch =
        batch.backoff(Backoff::constant(ms(5))).retries(2).retry_budget(9, 0.0).timer(sleep);
    assert_eq!((batch.await, lab.now()), (vec![failed(3)], 10));

    let batch = lab.tasks([(0, FOREVER)]).settle_bounded(1).retries(9).retry_budget(1, 0.0);
    let batch = batch.backoff(Backoff::constant(ms(500))).backoff(None).timer(sleep);
    assert_eq!((batch.await, lab.now()), (vec![failed(2)], 10));
}

#[tokio::test(start_paused = true)]
async fn the_wait_is_the_longest_of_the_backoff_and_every_retry_after() {
    let lab = Lab::new();
    let asks = |attempt, millis| {
        move |error: &Error| (*error == TaskError::Failed(attempt)).then(|| ms(millis))
    };
    let batch = lab
        .tasks([(0, 4)])
        .settle_bounded(1)
        .retries(4)
        .retry_after(asks(1, 500))
        .retry_after(asks(2, 1));
    let batch =
        batch.backoff(Backoff::constant(ms(10)).max_delay(ms(10))).retry_after(asks(3, 200));
    assert_eq!(batch.timer(sleep).await, [Ok(0)]);
    assert_eq!(lab.starts(), [0, 500, 510, 710, 720].map(|at| (0, at)));
}

/// How many retries a task gets that always fails, after one has used the burst and `successes` have followed.
fn retries_earned(burst: u32, per_success: f64, successes: usize) -> u32 {
    let lab = Lab::new();
    let plan = [vec![(0, FOREVER)], vec![(0, 0); successes], vec![(0, FOREVER)]].concat();
    let batch = lab.tasks(plan).settle_bounded(1).retries(99).retry_budget(burst, per_success);
    let results = batch.now_or_never().unwrap();
    assert_eq!(results[0], failed(burst + 1));
    (lab.starts().len() - results.len()) as u32 - burst
}

#[test]
fn successes_refill_the_retry_budget_up_to_its_burst() {
    for (per_success, successes, earned) in [
        (0.1, 9, 0),
        (0.1, 10, 1),
        (1.0 / 3.0, 3, 1),
        (0.5, 5, 2),
        (0.999_999_999, 1, 0),
        (1.0, 50, 3),
        (f64::INFINITY, 2, 3),
        (f64::NAN, 50, 0),
        (-1.5, 50, 0),
    ] {
        assert_eq!(
            retries_earned(3, per_success, successes),
            earned,
            "{per_success} × {successes}"
        );
    }
    assert_eq!(retries_earned(0, 1.0, 5), 0);
}

#[test]
fn a_refused_retry_takes_nothing_from_the_budget() {
    let tasks = [1, 1, 2].into_iter().map(|code| move || ready(failed(code)));
    let mut attempts = Vec::new();
    let batch = tasks
        .settle_bounded(1)
        .retries(9)
        .retry_budget(2, 0.0)
        .retry_if(|e| *e == TaskError::Failed(2));
    batch.on_progress(|progress| attempts.push(progress.attempts)).now_or_never().unwrap();
    assert_eq!(attempts, [1, 1, 3]);
}

#[test]
fn jitter_after_a_servers_delay_respects_the_cap_unless_the_delay_does_not() {
    for (asked, range) in [(90, ms(90)..=ms(100)), (200, ms(200)..=ms(220))] {
        let backoff = Backoff::constant(ms(100)).max_delay(ms(100)).jitter_with_seed(3);
        let mut drawn = Vec::new();
        let call = futures_settle::single(|| async { Err::<(), _>(()) }).retries(200);
        let call = call.backoff(backoff).retry_after(|()| Some(ms(asked))).timer(|_| async {});
        assert!(smol::block_on(call.on_retry(|retry| drawn.push(retry.delay))).is_err());
        assert!(drawn.iter().all(|delay| range.contains(delay)) && drawn[0] != drawn[1]);
    }
}
