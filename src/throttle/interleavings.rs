//! Loom runs each of these in the orders in which its threads can take the throttle's lock.

use super::caller::GaveUp;
use super::{Caller, Origin, Throttle};
use crate::limiter::{Ending, Verdict};
use crate::rate::Rate;
use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::task::Wake;
use alloc::vec::Vec;
use core::future::poll_fn;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use core::task::{Context, Poll, Waker};
use core::time::Duration;
use loom::thread::spawn;
use std::sync::Mutex;

const SECOND: Duration = Duration::from_secs(1);

/// A clock that moves only when told. Its lock isn't loom's, so it adds no interleavings.
#[derive(Clone, Default)]
struct Time(Arc<Mutex<(Duration, Vec<(Duration, Waker)>)>>);

impl Time {
    fn now(&self) -> Duration {
        self.0.lock().unwrap().0
    }

    fn throttle(&self, limit: usize) -> Throttle {
        let (reads, sleeps) = (self.clone(), self.clone());
        let sleep = move |length| {
            let (time, until) = (sleeps.clone(), sleeps.now() + length);
            poll_fn(move |cx| {
                if time.now() >= until {
                    return Poll::Ready(());
                }
                time.0.lock().unwrap().1.push((until, cx.waker().clone()));
                Poll::Pending
            })
        };
        Throttle::with_clock(limit, move || reads.now(), sleep)
    }

    /// Gives whether there was a sleep to end.
    fn end_next_sleep(&self) -> bool {
        let mut time = self.0.lock().unwrap();
        time.1.sort_by_key(|(until, _)| core::cmp::Reverse(*until));
        let Some((until, waker)) = time.1.pop() else { return false };
        time.0 = time.0.max(until);
        drop(time);
        waker.wake();
        true
    }
}

struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

fn poll_once(caller: &mut Caller) -> Poll<Result<(), GaveUp>> {
    caller.poll_permit(&mut Context::from_waker(Waker::noop()))
}

fn running(throttle: &Throttle) -> Caller {
    let mut caller = Caller::new(throttle.clone(), Some(Duration::MAX));
    assert_eq!(poll_once(&mut caller), Poll::Ready(Ok(())));
    caller
}

/// It is never polled again, unless the test does so.
fn waiting(throttle: &Throttle) -> Caller {
    let mut caller = Caller::new(throttle.clone(), Some(Duration::MAX));
    assert!(poll_once(&mut caller).is_pending());
    caller
}

/// What two threads do while a caller of low priority asks for its turn. They give back what is to
/// outlive it.
type Race = [Box<dyn FnOnce() -> Option<Caller>>; 2];

fn race<A, B>(first: A, second: B) -> Race
where
    A: FnOnce() -> Option<Caller> + 'static,
    B: FnOnce() -> Option<Caller> + 'static,
{
    [Box::new(first), Box::new(second)]
}

fn drops(caller: Caller) -> impl FnOnce() -> Option<Caller> {
    move || {
        drop(caller);
        None
    }
}

fn ends_a_sleep(time: &Time) -> impl FnOnce() -> Option<Caller> + use<> {
    let time = time.clone();
    move || {
        assert!(time.end_next_sleep());
        None
    }
}

/// That caller is polled only when woken. It must get `outcome`, and nothing may be left behind.
fn explore(limit: usize, outcome: Result<(), GaveUp>, prepare: fn(&Throttle, &Time) -> Race) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(3);
    builder.check(move || {
        let time = Time::default();
        let throttle = time.throttle(limit);
        let threads = prepare(&throttle, &time).map(spawn);

        let mut last = Caller::new(throttle.with_priority(-1), Some(60 * SECOND));
        let woken = Arc::new(Woken(AtomicBool::new(false)));
        let waker = Waker::from(woken.clone());
        let mut turn = last.poll_permit(&mut Context::from_waker(&waker));
        if turn.is_ready() {
            last.release(Ending::Dropped, Origin::Anywhere);
        }
        let kept = threads.map(|thread| thread.join().unwrap());
        while turn.is_pending() {
            while !woken.0.swap(false, Relaxed) {
                assert!(time.end_next_sleep(), "a wake was lost");
            }
            turn = last.poll_permit(&mut Context::from_waker(&waker));
        }
        assert_eq!(turn.map(|turn| turn == outcome), Poll::Ready(true));

        assert!(time.now() < 60 * SECOND, "it waited for a sleep that was no longer needed");

        drop((last, kept));
        let status = throttle.status();
        assert_eq!((status.running, status.queued), (0, 0));
    });
}

/// Gives the caller that makes the first probe.
fn begin_outage(throttle: &Throttle, time: &Time) -> Caller {
    assert_eq!(
        running(throttle).refused(SECOND, true, Origin::Poll),
        Verdict::Retry(Duration::ZERO)
    );
    let mut caller = waiting(throttle);
    while poll_once(&mut caller).is_pending() {
        assert!(time.end_next_sleep());
    }
    caller
}

#[test]
fn the_head_is_dropped_while_the_place_is_freed() {
    explore(1, Ok(()), |throttle, _| race(drops(running(throttle)), drops(waiting(throttle))));
}

#[test]
fn the_head_is_dropped_while_the_place_is_freed_under_a_rate() {
    explore(1, Ok(()), |throttle, _| {
        throttle.set_rates([Rate::per_second(1)]);
        race(drops(running(throttle)), drops(waiting(throttle)))
    });
}

#[test]
fn the_head_asks_again_and_leaves_while_the_place_is_freed() {
    explore(1, Ok(()), |throttle, _| {
        let (holder, mut head) = (running(throttle), waiting(throttle));
        race(drops(holder), move || {
            let _ = poll_once(&mut head);
            None
        })
    });
}

#[test]
fn the_head_is_dropped_as_its_sleep_ends() {
    explore(2, Ok(()), |throttle, time| {
        throttle.hold_for(SECOND);
        race(drops(waiting(throttle)), ends_a_sleep(time))
    });
}

#[test]
fn the_head_is_never_polled_again_as_its_sleep_ends() {
    explore(3, Ok(()), |throttle, time| {
        throttle.set_rates([Rate::per_second(1)]);
        let (holder, head) = (running(throttle), waiting(throttle));
        let ends_a_sleep = ends_a_sleep(time);
        race(drops(holder), move || ends_a_sleep().or(Some(head)))
    });
}

#[test]
fn two_places_are_freed_and_the_head_is_never_polled_again() {
    explore(2, Ok(()), |throttle, _| {
        throttle.set_rates([Rate::per_second(2).burst(2)]);
        let (first, mut second, head) = (running(throttle), running(throttle), waiting(throttle));
        race(drops(first), move || {
            second.release(Ending::Answered, Origin::Poll);
            Some(head)
        })
    });
}

#[test]
fn the_probe_and_the_head_are_dropped() {
    explore(4, Ok(()), |throttle, time| {
        race(drops(begin_outage(throttle, time)), drops(waiting(throttle)))
    });
}

#[test]
fn the_probe_is_answered_while_the_head_is_dropped() {
    explore(4, Ok(()), |throttle, time| {
        let mut probe = begin_outage(throttle, time);
        race(drops(waiting(throttle)), move || {
            probe.release(Ending::Answered, Origin::Poll);
            None
        })
    });
}

#[test]
fn a_long_delay_ends_the_wait_behind_a_head_that_is_never_polled_again() {
    explore(4, Err(GaveUp), |throttle, time| {
        let (mut probe, head) = (begin_outage(throttle, time), waiting(throttle));
        let refuse = move || {
            assert_eq!(
                probe.refused(3600 * SECOND, true, Origin::Poll),
                Verdict::Retry(Duration::ZERO)
            );
            Some(head)
        };
        race(drops(waiting(throttle)), refuse)
    });
}

#[test]
fn settings_change_while_a_caller_joins() {
    explore(1, Ok(()), |throttle, _| {
        throttle.set_rates([Rate::per_minute(1)]);
        let (holder, head) = (running(throttle), waiting(throttle));
        let (raises, lifts) = (throttle.clone(), throttle.clone());
        race(
            move || {
                raises.set_limit(3);
                Some(holder)
            },
            move || {
                lifts.set_rates(None);
                Some(head)
            },
        )
    });
}

#[test]
fn a_refund_opens_the_way_while_a_caller_joins_behind_a_head_that_is_never_polled_again() {
    explore(4, Ok(()), |throttle, _| {
        throttle.set_cost_rates([Rate::new(2, 3600 * SECOND).burst(2)]);
        let (holder, head) = (running(&throttle.with_cost(2)), waiting(throttle));
        let refunds = throttle.clone();
        let refund = move || {
            refunds.refund(2);
            Some(head)
        };
        race(refund, drops(holder))
    });
}

#[test]
fn a_permit_is_answered_and_dropped_while_another_is_refused() {
    explore(2, Ok(()), |throttle, _| {
        let (mut answered, mut refused) = (running(throttle), running(throttle));
        let answer = move || {
            answered.answered();
            None
        };
        race(answer, move || {
            refused.refused(Duration::ZERO, true, Origin::Anywhere);
            Some(refused)
        })
    });
}
