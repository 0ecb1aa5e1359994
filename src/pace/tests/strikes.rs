use super::*;

/// Has the task refused after each of so many answers. Gives the wait before each of its attempts.
fn strike(owner: &mut Owner, task: &mut History, times: usize) -> Vec<Duration> {
    let once = |_| {
        owner.succeed();
        let wait = owner.wait_for(task);
        *task = owner.start(*task);
        assert!(owner.refuse(task, NO_DELAY));
        wait
    };
    (0..times).map(once).collect()
}

#[test]
fn the_last_chance_comes_after_the_longest_lull_and_with_nothing_running() {
    let (mut owner, mut task) = (Owner::new(Pace::cautious), History::default());
    let waits = strike(&mut owner, &mut task, 10);
    let other = owner.start_new();
    assert_eq!(owner.wait_for(&task), ms(10_000), "it waits until the other is taken to hang");
    owner.answer(other);
    let last_wait = owner.wait_for(&task);
    assert!(last_wait > 90 * LATENCY && waits.iter().all(|wait| *wait < last_wait), "{waits:?}");
    task = owner.start(task);
    assert!(!owner.refuse(&mut task, NO_DELAY));
}

#[test]
fn a_task_that_gets_through_only_after_many_strikes_cuts_the_pace() {
    for (strikes, cuts) in [(3, false), (4, true)] {
        let (mut owner, mut task) = (Owner::new(Pace::cautious), History::default());
        strike(&mut owner, &mut task, strikes);
        task = owner.start(task);
        owner.answer(task);
        assert_eq!(owner.pace.is_at_a_limit(owner.now), cuts);
    }
}

#[test]
fn refusals_with_no_answer_in_between_are_one_strike() {
    let (mut owner, mut task) = (Owner::new(Pace::cautious), History::default());
    for _ in 0..30 {
        task = owner.start(task);
        assert!(owner.refuse(&mut task, NO_DELAY));
    }
    assert_eq!(task.strikes(), 1);
}

#[test]
fn on_a_server_without_a_limit_only_the_first_bad_task_is_given_lulls() {
    let mut owner = Owner::new(Pace::cautious);
    let lost = owner.run(3000, |task, _, _| task % 100 == 5);
    assert!(lost.len() > 25 && lost.iter().all(|task| task % 100 == 5), "{lost:?}");
    assert!(owner.now < 3300 * LATENCY + ms(1000), "{:?}", owner.now);
}

#[test]
fn no_task_is_lost_when_half_the_attempts_are_refused() {
    let mut rng = fastrand::Rng::with_seed(1);
    assert_eq!(Owner::new(Pace::cautious).run(20_000, |_, _, _| rng.bool()), []);
}
