use super::*;

#[test]
fn one_stuck_attempt_hardly_moves_the_latency() {
    let mut owner = Owner::new(Pace::cautious);
    (0..50).for_each(|_| owner.succeed());
    assert_eq!(owner.pace.latency(), LATENCY);
    let stuck = owner.start_new();
    owner.now += ms(3_600_000);
    owner.answer(stuck);
    assert!((LATENCY..2 * LATENCY).contains(&owner.pace.latency()));
}

#[test]
fn a_probe_that_hangs_is_written_off_and_may_still_end() {
    let mut owner = Owner::on_hold();
    let hung = owner.start_new();
    assert_eq!(owner.wait_for(&History::default()), ms(10_000));
    owner.start_new();
    owner.answer(hung);
    assert_eq!((owner.pace.running(), owner.pace.is_holding()), (1, false));
}

#[test]
fn an_abandoned_probe_frees_its_place_and_tells_nothing() {
    let mut owner = Owner::on_hold();
    let (outage, probe) = (owner.pace.outage(), owner.start_new());
    owner.pace.abandoned(&probe);
    assert_eq!((owner.pace.running(), owner.pace.outage()), (0, outage));
    assert_eq!(owner.start_all().len(), 1);
}
