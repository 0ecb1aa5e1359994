use super::*;

#[test]
fn gaps_add_up_exactly_though_each_rest_is_in_whole_grains() {
    for (gap, total) in [(0.00025, 250), (0.0015, 1500), (0.004, 4000)] {
        let (mut pacer, mut now) = (Pacer::default(), Duration::ZERO);
        for _ in 0..1000 {
            pacer.leave_gap(now, gap);
            now = now.max(pacer.until);
            assert_eq!(now, in_grains(now));
        }
        assert_eq!(now, ms(total));
    }
}

#[test]
fn a_late_start_earns_no_shorter_gap() {
    let mut pacer = Pacer::default();
    pacer.leave_gap(ms(0), 0.1);
    pacer.leave_gap(ms(900), 0.1);
    assert_eq!(pacer.until, ms(1000));
}

#[test]
fn a_rest_is_never_shortened_and_saturates() {
    let mut pacer = Pacer::default();
    pacer.rest(ms(0), ms(500));
    pacer.rest(ms(100), ms(100));
    assert_eq!(pacer.until, ms(500));
    pacer.rest(ms(100), Duration::MAX);
    assert_eq!(pacer.until, Duration::MAX);
}
