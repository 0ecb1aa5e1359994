use super::*;

#[test]
fn probes_go_one_at_a_time_ever_more_rarely_up_to_the_longest_wait() {
    let mut owner = Owner::on_hold();
    let mut waits = Vec::new();
    for _ in 0..50 {
        waits.push(owner.wait_for(&History::default()));
        let mut probe = owner.start_new();
        assert!(owner.start_all().is_empty());
        owner.refuse(&mut probe, NO_DELAY);
    }
    assert!(waits[0] == GRAIN && waits[..25].is_sorted(), "{waits:?}");
    assert!(waits[30..].iter().all(|wait| (LONGEST_WAIT * 3 / 4..=LONGEST_WAIT).contains(wait)));
    assert_ne!(waits[48], waits[49]);
    owner.succeed();
    assert_eq!((owner.pace.is_holding(), owner.pace.outage()), (false, None));
}

#[test]
fn an_outage_runs_from_the_first_refusal_and_knows_the_latest_attempt() {
    let mut owner = Owner::on_hold();
    owner.now = ms(5000);
    let mut probe = owner.start_new();
    owner.now += LATENCY;
    owner.refuse(&mut probe, NO_DELAY);
    assert_eq!(owner.pace.outage(), Some(Outage { since: ms(1000), last_tried: ms(5000) }));
}

#[test]
fn the_delay_that_ends_last_holds_though_an_earlier_attempt_is_answered() {
    let mut owner = Owner::new(Pace::cautious);
    let mut tasks = owner.start_all();
    owner.refuse(&mut tasks[0], ms(9000));
    owner.refuse(&mut tasks[1], ms(5000));
    owner.answer(tasks[2]);
    assert_eq!((owner.pace.delay_ends(), owner.pace.outage()), (ms(10_000), None));
    assert_eq!((owner.wait_for(&tasks[0]), owner.pace.is_holding()), (ms(9000), true));
}

#[test]
fn hurrying_allows_one_probe_within_a_delay() {
    let mut owner = Owner::new(Pace::trusting);
    let mut task = owner.start_new();
    owner.refuse(&mut task, Duration::MAX);
    owner.pace.hurry();
    assert_eq!(owner.start_all().len(), 1);
    owner.pace.hurry();
    assert!(owner.start_all().is_empty());
}

#[test]
fn a_forgotten_outage_holds_nothing() {
    let mut owner = Owner::on_hold();
    owner.pace.forget_outage();
    assert_eq!((owner.pace.outage(), owner.start_all().len()), (None, FIRST_WIDTH));
}
