//! Loom runs each of these in the orders in which its threads can take the scheduler's lock. A lost
//! wake-up shows as a deadlock.

use super::Scheduler;
use alloc::boxed::Box;
use core::future::pending;
use core::pin::Pin;
use core::task::{Context, Waker};
use futures::FutureExt;
use loom::future::block_on;
use loom::thread::{JoinHandle, spawn};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// Tries every interleaving with up to three preemptions. With no bound, some take minutes.
fn explore(scenario: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(3);
    builder.check(scenario);
}

/// Polls once with a waker that does nothing, as a task that the job then leaves.
fn entered<F: Future>(job: F) -> Pin<Box<F>> {
    let mut job = Box::pin(job);
    assert!(job.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    job
}

fn assert_empty(scheduler: &Scheduler) {
    let state = scheduler.shared.lock();
    let jobs = scheduler.shared.jobs(&state);
    let counts = (jobs, state.queue.running, state.queue.waiting.len(), state.idle_watchers.len());
    assert_eq!(counts, (0, 0, 0, 0));
}

/// Runs `race` on a scheduler whose only slot another thread is about to free. A job of low priority
/// must get through whatever happens, and nothing may be left behind.
fn while_the_slot_is_freed<S>(prepare: fn(&Scheduler) -> S, race: fn(S))
where
    S: 'static,
{
    explore(move || {
        let scheduler = Scheduler::new(1);
        let holder = entered(scheduler.run(pending::<()>()));
        let prepared = prepare(&scheduler);
        let last = entered(scheduler.run(async {}).priority(-1));
        let threads: [JoinHandle<()>; 2] =
            [spawn(move || drop(holder)), spawn(move || race(prepared))];
        block_on(last);
        for thread in threads {
            thread.join().unwrap();
        }
        assert_empty(&scheduler);
    });
}

#[test]
fn a_drop_races_with_the_grant() {
    while_the_slot_is_freed(|scheduler| entered(scheduler.run(async {})), drop);
}

#[test]
fn a_first_poll_races_with_the_release() {
    while_the_slot_is_freed(|scheduler| scheduler.run(async {}), block_on);
}

#[test]
fn a_move_to_another_task_races_with_the_grant() {
    while_the_slot_is_freed(|scheduler| entered(scheduler.run(async {})), block_on);
}

#[test]
fn a_job_that_panics_and_is_kept_passes_its_slot_on() {
    while_the_slot_is_freed(
        |scheduler| {
            (scheduler.clone(), entered(scheduler.run(async { resume_unwind(Box::new(())) })))
        },
        |(scheduler, mut job)| {
            let caught = core::future::poll_fn(|cx| {
                catch_unwind(AssertUnwindSafe(|| job.as_mut().poll(cx).map(|()| false)))
                    .unwrap_or(true.into())
            });
            assert!(block_on(caught));
            block_on(scheduler.run(async {}));
        },
    );
}

#[test]
fn a_pause_and_a_resume_race_with_the_release() {
    while_the_slot_is_freed(Scheduler::clone, |scheduler| {
        scheduler.pause();
        scheduler.resume();
    });
}

#[test]
fn a_cancel_races_with_the_grant() {
    while_the_slot_is_freed(
        |scheduler| {
            let (job, handle) = scheduler.run(async {}).cancellable();
            (entered(job), handle)
        },
        |(job, handle)| assert_eq!(handle.cancel(), block_on(job).is_err()),
    );
}

#[test]
fn a_cancel_races_with_the_jobs_own_polls_and_the_grant() {
    explore(|| {
        let scheduler = Scheduler::new(1);
        let holder = entered(scheduler.run(pending::<()>()));
        let (job, handle) = scheduler.run(async {}).cancellable();
        let (release, cancel) = (spawn(move || drop(holder)), spawn(move || handle.cancel()));
        assert_eq!(block_on(job).is_err(), cancel.join().unwrap());
        release.join().unwrap();
        assert_empty(&scheduler);
    });
}

#[test]
fn a_cancel_races_with_a_drop_and_the_grant() {
    explore(|| {
        let scheduler = Scheduler::new(1);
        let holder = entered(scheduler.run(pending::<()>()));
        let (job, handle) = scheduler.run(async {}).cancellable();
        let job = entered(job);
        let threads = [spawn(move || drop(holder)), spawn(move || drop(job))];
        handle.cancel();
        for thread in threads {
            thread.join().unwrap();
        }
        assert!(handle.cancel());
        assert_empty(&scheduler);
    });
}

#[test]
fn a_permit_is_acquired_and_dropped_while_the_slot_is_freed() {
    while_the_slot_is_freed(Scheduler::clone, |scheduler| {
        let _permit = block_on(scheduler.acquire());
        assert_eq!(scheduler.running(), 1);
    });
}

#[test]
fn a_cancel_races_with_the_grant_of_a_permit() {
    while_the_slot_is_freed(
        |scheduler| {
            let (job, handle) = scheduler.acquire().cancellable();
            (entered(job), handle)
        },
        |(job, handle)| assert_eq!(handle.cancel(), block_on(job).is_err()),
    );
}

#[test]
fn two_callers_race_for_the_last_place() {
    explore(|| {
        let scheduler = Scheduler::new(1);
        let callers = [scheduler.clone(), scheduler.clone()]
            .map(|scheduler| spawn(move || scheduler.try_run(async {}, 1).ok()));
        let jobs = callers.map(|caller| caller.join().unwrap());
        assert_eq!(jobs.iter().flatten().count(), 1);
        drop(jobs);
        assert_empty(&scheduler);
    });
}

#[test]
fn try_run_races_with_a_job_that_comes_and_goes() {
    explore(|| {
        let scheduler = Scheduler::new(1);
        let (held, other) = (scheduler.acquire(), scheduler.clone());
        let passing = spawn(move || drop(other.acquire()));
        assert!(scheduler.try_run(async {}, 1).is_err());
        assert!(scheduler.try_run(async {}, 3).is_ok());
        passing.join().unwrap();
        drop(held);
        assert_empty(&scheduler);
    });
}

#[test]
fn idle_races_with_the_ends_of_the_last_jobs() {
    while_the_slot_is_freed(Scheduler::clone, |scheduler| {
        scheduler.idle().now_or_never();
        block_on(scheduler.idle());
        assert_empty(&scheduler);
    });
}

#[test]
fn idle_sees_a_gap_between_two_jobs() {
    explore(|| {
        let scheduler = Scheduler::new(1);
        let (permit, other) = (block_on(scheduler.acquire()), scheduler.clone());
        let idle = entered(scheduler.idle());
        let next_job = spawn(move || {
            drop(permit);
            other.run(async {})
        });
        block_on(idle);
        drop(next_job.join().unwrap());
        assert_empty(&scheduler);
    });
}

#[test]
fn a_cancel_and_a_drop_race_to_end_a_job_that_was_never_polled() {
    explore(|| {
        let scheduler = Scheduler::new(1);
        let (job, handle) = scheduler.run(async {}).cancellable();
        let threads = [spawn(move || drop(job)), spawn(move || assert!(handle.cancel()))];
        block_on(scheduler.idle());
        for thread in threads {
            thread.join().unwrap();
        }
        assert_empty(&scheduler);
    });
}
