use super::{counts, entered, existing};
use crate::support::*;
use futures_settle::Scheduler;

#[test]
fn a_job_counts_once_whether_it_runs_waits_or_was_never_polled() {
    let scheduler = Scheduler::new(1);
    let _running = entered(scheduler.run(pending::<()>()).weight(5));
    let _queued = entered(scheduler.try_run(async {}, 2).unwrap());
    let _unpolled = scheduler.acquire();
    assert_eq!(counts(&scheduler), (1, 1));
    let admits = |max_jobs| scheduler.try_run(async {}, max_jobs).is_ok();
    assert_eq!([0, 3, 4, usize::MAX].map(admits), [false, false, true, true]);
}

#[test]
fn a_job_stops_counting_when_it_ends_panics_or_is_dropped() {
    let scheduler = Scheduler::new(1);
    let mut ends = pin!(scheduler.run(async {}));
    let mut panics = pin!(scheduler.run(async { panic!("task") }));
    let unpolled = scheduler.run(async {});
    ends.as_mut().now_or_never().unwrap();
    assert_eq!(existing(&scheduler), 2);
    assert_eq!(panic_message(|| panics.as_mut().now_or_never()), "task");
    assert_eq!(existing(&scheduler), 1);
    drop(unpolled);

    let [running, granted, queued] = [(); 3].map(|()| entered(scheduler.run(pending::<()>())));
    for (job, left) in [(queued, 2), (running, 1), (granted, 0)] {
        drop(job);
        assert_eq!(existing(&scheduler), left);
    }
}

#[test]
fn a_cancelled_job_stops_counting_at_once_and_only_once() {
    for (is_queued, is_dropped) in [(false, false), (false, true), (true, false), (true, true)] {
        let scheduler = Scheduler::new(1);
        let _running = entered(scheduler.run(pending::<()>()));
        let (job, handle) = scheduler.run(async {}).cancellable();
        let mut job = Some(if is_queued { entered(job).0 } else { Box::pin(job) });
        job.take_if(|_| is_dropped);
        assert!(handle.cancel() && handle.cancel());
        assert_eq!(existing(&scheduler), 1);
        drop(job);
        assert_eq!((existing(&scheduler), counts(&scheduler)), (1, (1, 0)));
    }
}

#[test]
fn a_refused_task_comes_back_untouched_in_an_error() {
    let (scheduler, calls) = (Scheduler::new(1), Cell::new(0));
    let full = scheduler.try_run(|| ready(calls.replace(1)), 0).unwrap_err();
    let error: &dyn std::error::Error = &full;
    assert_eq!(format!("{error}: {error:?}"), "the scheduler is full: SchedulerFull { .. }");
    assert_eq!((calls.get(), existing(&scheduler)), (0, 0));
    assert_eq!((scheduler.run(full.into_task()).now_or_never(), calls.get()), (Some(0), 1));
}

#[test]
fn try_run_allocates_nothing_unless_the_job_waits() {
    let scheduler = Scheduler::new(1);
    // On some systems a mutex allocates when it is first locked.
    scheduler.running();
    let run = |max_jobs| scheduler.try_run(async { 7 }, max_jobs).ok()?.now_or_never();
    let memory = allocation_counter::measure(|| assert_eq!([0, 1].map(run), [None, Some(7)]));
    assert_eq!(memory.count_total, 0);
}

/// Rustc checks `Send` here with the lifetimes erased.
#[tokio::test]
async fn jobs_that_borrow_can_be_admitted_and_joined_in_a_spawned_task() {
    let spawned = tokio::spawn(async {
        let (scheduler, words) = (Scheduler::new(1), [String::from("a"), String::from("bc")]);
        let lengths = words.iter().map(|word| async move { word.len() }).join_bounded(2);
        let first = scheduler.try_run(lengths, 2).unwrap();
        let second = scheduler.try_run(|| async { words[1].len() }, 2).unwrap();
        let refused = scheduler.try_run(|| async { words[0].len() }, 2);
        let permit = async { drop(scheduler.acquire().await) };
        let (first, second, (), ()) = tokio::join!(first, second, permit, scheduler.idle());
        (first, second, refused.is_err())
    });
    assert_eq!(spawned.await.unwrap(), (vec![1, 2], 2, true));
}
