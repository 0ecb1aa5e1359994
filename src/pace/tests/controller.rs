use super::*;

#[test]
fn a_cautious_pace_widens_with_each_answer_and_in_a_silence() {
    let mut owner = Owner::new(Pace::cautious);
    let first = owner.start_all();
    owner.answer(first[0]);
    assert_eq!((first.len(), owner.start_all().len()), (4, 2));
    owner.now += ms(249);
    assert!(owner.start_all().is_empty());
    owner.now += ms(1);
    assert_eq!(owner.start_all().len(), 5);
}

#[test]
fn a_trusting_pace_holds_nothing_back_until_a_refusal() {
    let mut owner = Owner::new(Pace::trusting);
    (0..5).for_each(|_| owner.succeed());
    let mut tasks = owner.start_all();
    assert_eq!(tasks.len(), 1000);
    owner.refuse(&mut tasks[999], NO_DELAY);
    assert!(owner.start_all().is_empty());
}

#[test]
fn stray_refusals_leave_the_pace_alone() {
    let mut owner = Owner::new(Pace::cautious);
    owner.run(1000, |_, attempt, _| attempt % 10 == 5);
    assert!(!owner.pace.is_at_a_limit(owner.now));
}

/// A server that takes a request every 100 ms, and two together.
fn limited() -> impl FnMut(usize, usize, Duration) -> bool {
    let mut full_at = Duration::ZERO;
    move |_, _, now| {
        let refused = full_at > now + ms(100);
        if !refused {
            full_at = full_at.max(now) + ms(100);
        }
        refused
    }
}

#[test]
fn it_finds_a_rate_and_rises_once_that_is_lifted() {
    let mut owner = Owner::new(Pace::cautious);
    assert_eq!(owner.run(500, limited()), []);
    assert!((ms(60)..ms(140)).contains(&owner.gap()), "{:?}", owner.gap());
    owner.run(300, |_, _, _| false);
    assert!(owner.gap() < LATENCY);
}

#[test]
fn refusals_that_come_at_any_pace_do_not_slow_it_without_end() {
    for every in [3, 4, 5] {
        let mut owner = Owner::new(Pace::cautious);
        assert_eq!(owner.run(3000, |_, attempt, _| attempt % every == 1), []);
        assert!(owner.now < 3000 * 3 * LATENCY, "{:?}", owner.now);
    }
}

#[test]
fn a_second_hold_cuts_the_pace_unless_the_first_is_forgotten() {
    for is_soon in [true, false] {
        let mut owner = Owner::new(Pace::cautious);
        let hold = |_, attempt, _| (10..30).contains(&attempt);
        owner.run(40, hold);
        let gap = owner.gap();
        assert!(gap < LATENCY);
        owner.now += if is_soon { LONGEST_WAIT } else { owner.pace.memory() };
        owner.run(40, hold);
        assert_eq!(owner.gap() > gap, is_soon);
    }
}
