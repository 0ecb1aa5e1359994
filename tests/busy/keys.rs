//! With `limit_per_key`, each key has a pace, a circuit and a patience of its own.

use crate::lab::*;

/// Even tasks have the key that is in trouble.
fn key(task: &usize) -> usize {
    task % 2
}

#[tokio::test(start_paused = true)]
async fn a_key_in_trouble_does_not_slow_another() {
    let odd_starts = async |trouble: Reply| {
        let lab = Lab::new(|a| if key(&a.task) == 0 { trouble.clone() } else { OK });
        let results = run(batch!(lab, 400, 16).limit_per_key(8, key)).await;
        assert!(results.iter().skip(1).step_by(2).all(Result::is_ok));
        Vec::from_iter(lab.attempts().iter().filter(|a| key(&a.task) == 1).map(|a| a.at))
    };
    let undisturbed = odd_starts(OK).await;
    for trouble in [BUSY, busy_for(5000), busy_for(YEAR)] {
        assert_eq!(odd_starts(trouble).await, undisturbed);
    }
}

#[tokio::test(start_paused = true)]
async fn each_key_begins_at_its_limit() {
    let lab = Lab::new(|_| OK);
    run(batch!(lab, 300, 100).limit_per_key(20, |task| task % 3)).await;
    assert_eq!((lab.attempts_in(..1).len(), most_at_once(&lab.attempts())), (60, 60));
}

#[tokio::test(start_paused = true)]
async fn answers_for_another_key_do_not_renew_a_keys_patience() {
    let lab = Lab::new(|a| if key(&a.task) == 0 { busy_for(YEAR) } else { OK.after(1000) });
    run(batch!(lab, 200, 8).limit_per_key(1, key)).await;
    let second = lab.attempts_in(1..).into_iter().find(|a| key(&a.task) == 0).unwrap();
    // A tick of the stopwatch is shorter than the other key's answers take.
    assert!((RUNS_OUT..RUNS_OUT + 1000).contains(&second.at), "{second:?}");
    assert_eq!(lab.now(), 100_000);
}

#[tokio::test(start_paused = true)]
async fn answers_for_another_key_do_not_count_against_a_refused_task() {
    let lab = Lab::new(|a| busy_if(a.task == 0 && a.at < 20_000));
    let batch = batch!(lab, 2500, 8).limit_per_key(1, |task| *task == 0);
    assert_eq!(run(batch).await, all_ok(2500));
    assert!(lab.starts_of(0).len() > 15);
}

#[tokio::test(start_paused = true)]
async fn giving_up_on_one_key_leaves_another_waiting() {
    let lab = Lab::new(|a| match key(&a.task) {
        0 => BUSY,
        _ => busy_if((30_000..80_000).contains(&a.at)).after(1000),
    });
    let expected = (0..200).map(|task| if key(&task) == 0 { REFUSED } else { Ok(task) });
    assert_eq!(run(batch!(lab, 200, 8).limit_per_key(2, key)).await, Vec::from_iter(expected));
}

#[tokio::test(start_paused = true)]
async fn a_refused_task_frees_its_place_under_its_key() {
    let lab = Lab::new(|a| busy_if(a.task == 0));
    let results = run(batch!(lab, 100, 8).limit_per_key(1, |_| "host")).await;
    assert_eq!(results[1..], all_ok(100)[1..]);
    assert!(lab.starts_of(1)[0] < *lab.starts_of(0).last().unwrap());
    assert_eq!(most_at_once(&lab.attempts()), 1);
}

#[tokio::test(start_paused = true)]
async fn a_refused_task_waits_for_the_place_that_a_task_in_backoff_keeps() {
    let lab = Lab::new(|a| match (a.task, a.number) {
        (0, _) => busy_if(a.at < 1000),
        (1, 1) => BROKEN,
        _ => OK,
    });
    let batch = batch!(lab, 2, 8).retries(1).backoff(Backoff::constant(ms(5000)));
    assert_eq!(run(batch.limit_per_key(1, |_| "host")).await, all_ok(2));
    let in_backoff = lab.starts_of(1);
    assert_eq!(lab.attempts_in(in_backoff[0] + 1..in_backoff[1]), []);
}

#[tokio::test(start_paused = true)]
async fn a_retry_of_a_refusal_keeps_to_the_rate_of_its_key() {
    let lab = Lab::new(|a| busy_if(a.number <= 2));
    let batch = batch!(lab, 10, 8).limit_per_key(4, key).rate_limit_per_key(Rate::per_second(2));
    assert_eq!(run(batch).await, all_ok(10));
    let (even, odd): (Vec<_>, Vec<_>) = lab.attempts().into_iter().partition(|a| key(&a.task) == 0);
    assert!([gaps(&even), gaps(&odd)].concat().iter().all(|gap| *gap >= 500));
    assert_eq!([even[0].at, odd[0].at], [0, 0]);
}

#[tokio::test(start_paused = true)]
async fn many_dead_keys_wait_out_one_patience_together() {
    let lab = Lab::new(|_| BUSY);
    let results = run(batch!(lab, 200, 16).limit_per_key(2, |task| task % 50)).await;
    assert_eq!(results, vec![REFUSED; 200]);
    assert!((60_000..62_000).contains(&lab.now()), "{}", lab.now());
}

#[tokio::test(start_paused = true)]
async fn a_key_remembers_between_its_tasks_that_it_gave_up() {
    let lab = Lab::new(|_| BUSY);
    let input = arriving([0, 0, 0, 0, 65_000, 70_000, 75_000]);
    run(batch!(lab, from input, 8, PATIENCE).limit_per_key(4, |_| "host")).await;
    assert_eq!([4, 5, 6].map(|task| lab.starts_of(task)), [[65_000], [70_000], [75_000]]);
}

#[tokio::test(start_paused = true)]
async fn a_key_remembers_a_delay_whose_task_has_timed_out() {
    let lab = Lab::new(|a| if a.at == 0 { busy_for(30_000) } else { OK });
    let batch = batch!(lab, from arriving([0, 10_000]), 8, PATIENCE).task_timeout(ms(1000));
    run(batch.limit_per_key(4, |_| "host")).await;
    assert_eq!(lab.starts_of(1), [LATENCY + 30_000]);
}

#[tokio::test(start_paused = true)]
async fn a_key_that_gave_up_is_dropped_once_its_outage_is_forgotten() {
    let (lab, host) = (Lab::new(|a| busy_if(a.task < 4)), std::rc::Rc::new("host"));
    let batch = batch!(lab, from arriving([0, 0, 0, 0, 200_000]), 8, PATIENCE);
    let batch = batch.limit_per_key(4, |_| host.clone());
    let is_kept_at = |at| sleep(ms(at)).map(|()| std::rc::Rc::strong_count(&host) > 1);
    let (_, early, late) = tokio::join!(run(batch), is_kept_at(65_000), is_kept_at(130_000));
    assert_eq!((early, late), (true, false));
}
