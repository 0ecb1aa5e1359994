use super::entered;
use crate::support::*;
use futures::future::FusedFuture;
use futures_settle::Scheduler;

#[test]
fn idle_is_ready_at_once_without_jobs_and_outlives_the_scheduler() {
    let mut idle = Scheduler::new(1).idle();
    assert_eq!((format!("{idle:?}").as_str(), idle.is_terminated()), ("Idle { .. }", false));
    assert_eq!((Hand::default().poll(&mut idle), idle.is_terminated()), (Poll::Ready(()), true));
}

#[test]
fn every_watcher_is_woken_by_the_last_job_however_it_leaves() {
    for last in 0..4 {
        let scheduler = Scheduler::new(2);
        let permit = scheduler.acquire().now_or_never().unwrap();
        let (ends, unpolled) = (scheduler.run(async {}), scheduler.run(async {}));
        let (_kept, handle) = scheduler.run(async {}).cancellable();
        let mut exits: Vec<Box<dyn FnOnce()>> = vec![
            Box::new(|| drop(permit)),
            Box::new(|| ends.now_or_never().unwrap()),
            Box::new(|| drop(unpolled)),
            Box::new(|| assert!(handle.cancel())),
        ];
        let mut watchers = [(); 3].map(|()| entered(scheduler.idle()));

        let last = exits.remove(last);
        exits.into_iter().for_each(|exit| exit());
        for (idle, hand) in &mut watchers {
            assert!(!hand.was_woken() && hand.poll(idle).is_pending());
        }
        last();
        for (idle, hand) in &mut watchers {
            assert!(hand.was_woken() && hand.poll(idle).is_ready());
        }
    }
}

#[test]
fn a_moment_without_jobs_counts_only_after_the_first_poll() {
    let scheduler = Scheduler::new(1);
    let first = scheduler.run(async {});
    let ((polled, _), unpolled) = (entered(scheduler.idle()), scheduler.idle());
    drop(first);
    let _second = scheduler.run(async {});
    let _newcomer = entered(scheduler.idle());
    assert_eq!((polled.now_or_never(), unpolled.now_or_never()), (Some(()), None));
}

#[test]
fn a_watcher_that_moved_to_another_task_wakes_that_one_and_a_dropped_one_wakes_none() {
    let scheduler = Scheduler::new(1);
    let job = scheduler.run(async {});
    let (idle, earlier) = entered(scheduler.idle());
    let (_idle, later) = entered(idle);
    let (abandoned, gone) = entered(scheduler.idle());
    drop((abandoned, job));
    assert_eq!([earlier, later, gone].map(|hand| hand.was_woken()), [false, true, false]);
}

#[test]
fn dropped_watchers_leave_no_memory_behind() {
    let scheduler = Scheduler::new(1);
    let _job = scheduler.run(async {});
    let memory = allocation_counter::measure(|| {
        drop((0..1000).map(|_| entered(scheduler.idle())).collect::<Vec<_>>());
    });
    assert_eq!(memory.bytes_current, 0);
}
