use super::{counts, entered, existing};
use crate::support::*;
use futures::future::FusedFuture;
use futures_settle::{Permit, Scheduler};

fn permit_of(scheduler: &Scheduler) -> Permit {
    scheduler.acquire().now_or_never().expect("a slot should be free")
}

#[test]
fn a_permit_outlives_its_job_and_holds_its_weight_until_it_is_dropped() {
    let scheduler = Scheduler::new(3);
    let mut acquire = Box::pin(scheduler.acquire().weight(3));
    let permit = acquire.as_mut().now_or_never().unwrap();
    assert!(acquire.is_terminated());
    drop(acquire);
    assert_eq!(format!("{permit:?}"), "Permit { weight: 3, .. }");

    let (_next, hand) = entered(scheduler.run(async {}));
    assert_eq!((counts(&scheduler), existing(&scheduler)), ((1, 1), 2));
    drop(permit);
    assert_eq!((counts(&scheduler), existing(&scheduler), hand.was_woken()), ((1, 0), 1, true));
}

#[test]
fn permits_wait_in_one_queue_with_other_jobs() {
    let scheduler = Scheduler::new(1);
    let held = permit_of(&scheduler);
    let (mut job, job_hand) = entered(scheduler.run(async {}));
    let (_late, late_hand) = entered(scheduler.acquire());
    let (mut urgent, urgent_hand) = entered(scheduler.acquire().priority(1));
    let woken = || [&urgent_hand, &job_hand, &late_hand].map(Hand::was_woken);

    drop(held);
    let permit = urgent.as_mut().now_or_never().unwrap();
    assert_eq!(woken(), [true, false, false]);
    drop(permit);
    assert_eq!(woken(), [true, true, false]);
    job.as_mut().now_or_never().unwrap();
    assert_eq!(woken(), [true, true, true]);
}

#[test]
fn a_cancel_ends_the_wait_for_a_permit_and_spares_one_that_was_given() {
    let scheduler = Scheduler::new(1);
    let [(given, too_late), (waiting, in_time)] =
        [(); 2].map(|()| scheduler.acquire().cancellable());
    let permit = given.now_or_never().unwrap().unwrap();
    let (waiting, _) = entered(waiting);
    assert_eq!((too_late.cancel(), in_time.cancel()), (false, true));
    assert_eq!(waiting.now_or_never().unwrap().unwrap_err(), Interrupted::Cancelled);
    assert_eq!((counts(&scheduler), existing(&scheduler)), ((1, 0), 1));
    drop(permit);
    assert_eq!((too_late.cancel(), existing(&scheduler)), (false, 0));
}

#[test]
fn a_permit_that_is_dropped_by_a_panic_on_another_thread_passes_its_slot_on() {
    let scheduler = Scheduler::new(1);
    let permit = permit_of(&scheduler);
    let (next, hand) = entered(scheduler.run(async { 7 }));
    let thread = std::thread::spawn(move || {
        let _held = permit;
        panic!("while it holds a permit");
    });
    assert!(thread.join().is_err() && hand.was_woken());
    assert_eq!((next.now_or_never(), counts(&scheduler)), (Some(7), (0, 0)));
}

#[test]
fn a_permit_and_its_job_are_send_and_sync_and_outlive_the_scheduler() {
    fn owned<T: Send + Sync + 'static>(value: T) -> T {
        value
    }
    let [first, second] = {
        let scheduler = Scheduler::new(1);
        [(); 2].map(|()| owned(scheduler.acquire()))
    };
    let permit = owned(first.now_or_never().unwrap());
    let (second, _) = entered(second);
    drop(permit);
    assert!(second.now_or_never().is_some());
}

#[test]
fn a_permit_that_need_not_be_waited_for_allocates_nothing() {
    let scheduler = Scheduler::new(1);
    // On some systems a mutex allocates when it is first locked.
    scheduler.running();
    assert_eq!(allocation_counter::measure(|| drop(permit_of(&scheduler))).count_total, 0);
}
