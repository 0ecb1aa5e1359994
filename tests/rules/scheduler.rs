mod idle;
mod large_futures;
mod permits;
mod shedding;

use crate::support::*;
use futures::future::{FusedFuture, join, join_all};
use futures_settle::Scheduler;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::Waker;

fn counts(scheduler: &Scheduler) -> (usize, usize) {
    (scheduler.running(), scheduler.queued())
}

/// How many jobs exist, which is the greatest `max_jobs` that `try_run` refuses.
fn existing(scheduler: &Scheduler) -> usize {
    (1..100).take_while(|&max_jobs| scheduler.try_run(async {}, max_jobs).is_err()).count()
}

/// A job that has been polled once, and the hand that it will wake.
fn entered<F: Future>(job: F) -> (Pin<Box<F>>, Hand) {
    let (mut job, hand) = (Box::pin(job), Hand::default());
    assert!(hand.poll(&mut job).is_pending());
    (job, hand)
}

#[tokio::test(start_paused = true)]
async fn priority_goes_first_and_ties_follow_the_calls_to_run_and_not_the_polls() {
    let (lab, scheduler) = (Lab::new(), Scheduler::new(0));
    let priorities = [0, i32::MIN, i32::MAX, 0, 0];
    let jobs = lab
        .tasks([(10, 0); 5])
        .zip(priorities)
        .map(|(task, priority)| scheduler.run(task).priority(priority));
    join_all(jobs.collect::<Vec<_>>().into_iter().rev()).await;
    assert_eq!(lab.starts(), [(4, 0), (2, 10), (0, 20), (3, 30), (1, 40)]);
    assert_eq!((lab.polls.get() >= 10, counts(&scheduler)), (true, (0, 0)));
    lab.assert_all_dropped();
}

#[tokio::test(start_paused = true)]
async fn only_the_head_may_start_and_one_over_the_limit_runs_alone() {
    let (lab, scheduler) = (Lab::new(), Scheduler::new(3));
    let plan = [(2, 0), (2, 0), (0, 0), (1, 9), (usize::MAX, 0), (0, 0), (0, 0), (0, 0), (0, 0)];
    let jobs = lab.tasks([(10, 0); 9]).zip(plan);
    join_all(
        jobs.map(|(task, (weight, priority))| {
            scheduler.run(task).weight(weight).priority(priority)
        }),
    )
    .await;
    assert_eq!(
        lab.starts(),
        [(0, 0), (3, 0), (1, 10), (2, 10), (4, 20), (5, 30), (6, 30), (7, 30), (8, 40)]
    );
}

#[tokio::test(start_paused = true)]
async fn lowering_the_limit_or_pausing_interrupts_nothing() {
    let (lab, scheduler) = (Lab::new(), Scheduler::new(2));
    let jobs = join_all(
        lab.tasks([(10, 0), (20, 0), (10, 0), (10, 0), (10, 0), (10, 0)])
            .map(|task| scheduler.run(task)),
    );
    let control = async {
        scheduler.set_limit(0);
        sleep(ms(25)).await;
        scheduler.pause();
        scheduler.set_limit(2);
        sleep(ms(25)).await;
        assert_eq!(counts(&scheduler), (0, 3));
        scheduler.resume();
        scheduler.set_limit(3);
    };
    join(jobs, control).await;
    assert_eq!(lab.starts(), [(0, 0), (1, 0), (2, 20), (3, 50), (4, 50), (5, 50)]);
}

#[test]
fn limit_and_is_paused_say_what_was_set() {
    let scheduler = Scheduler::new(0);
    let settings = || (scheduler.limit(), scheduler.is_paused());
    assert_eq!(settings(), (1, false));
    scheduler.set_limit(5);
    scheduler.pause();
    assert_eq!(settings(), (5, true));
    scheduler.set_limit(0);
    scheduler.resume();
    assert_eq!(settings(), (1, false));
}

#[test]
fn a_job_that_is_dropped_at_any_stage_passes_its_slot_on() {
    let scheduler = Scheduler::new(1);
    let [running, queued, granted, last] =
        [(); 4].map(|()| entered(scheduler.run(pending::<()>())));
    drop(scheduler.run(async {}));
    drop(queued);
    assert_eq!((counts(&scheduler), granted.1.was_woken()), ((1, 2), false));
    drop(running);
    assert_eq!(
        (counts(&scheduler), granted.1.was_woken(), last.1.was_woken()),
        ((1, 1), true, false)
    );
    drop(granted);
    assert_eq!((counts(&scheduler), last.1.was_woken()), ((1, 0), true));
    drop(last);
    assert_eq!(counts(&scheduler), (0, 0));
}

#[test]
fn a_heavy_head_that_leaves_lets_the_jobs_behind_it_in() {
    for cancels in [false, true] {
        let scheduler = Scheduler::new(2);
        let _running = entered(scheduler.run(pending::<()>()));
        let (heavy, handle) = scheduler.run(async {}).weight(2).cancellable();
        let (heavy, light) = (entered(heavy), entered(scheduler.run(async {})));
        if cancels {
            assert!(handle.cancel())
        } else {
            drop(heavy)
        }
        assert_eq!((counts(&scheduler), light.1.was_woken()), ((2, 0), true));
    }
}

#[test]
fn a_job_that_ends_or_panics_and_is_kept_holds_nothing() {
    for place in ["nowhere", "factory", "future"] {
        let (scheduler, hand, dropped) = (Scheduler::new(1), Hand::default(), &Cell::new(0));
        let tracked = Tracked(dropped);
        let mut job = pin!(scheduler.run(move || {
            assert!(place != "factory", "factory");
            poll_fn(move |_| {
                let _owned = &tracked;
                assert!(place != "future", "future");
                Poll::Ready(())
            })
        }));
        assert_eq!((job.is_terminated(), dropped.get()), (false, 0));
        match place {
            "nowhere" => assert!(hand.poll(&mut job).is_ready()),
            _ => assert_eq!(panic_message(|| hand.poll(&mut job)), place),
        }
        assert_eq!((counts(&scheduler), job.is_terminated(), dropped.get()), ((0, 0), true, 1));
        assert_eq!(
            panic_message(|| hand.poll(&mut job)),
            "`Job` polled after it completed or panicked"
        );
    }
}

#[test]
fn the_task_is_dropped_before_its_slot_is_passed_on() {
    struct Check<'a>(&'a Scheduler, &'a Cell<usize>);
    impl Drop for Check<'_> {
        fn drop(&mut self) {
            self.1.set(self.0.running());
        }
    }
    for polled in [Poll::Ready(()), Poll::Pending] {
        let (scheduler, running_then) = (Scheduler::new(1), Cell::new(0));
        let check = Check(&scheduler, &running_then);
        scheduler.run(poll_fn(move |_| (&check, polled).1)).now_or_never();
        assert_eq!((running_then.get(), scheduler.running()), (1, 0));
    }
}

#[test]
fn cancel_is_true_until_the_job_has_its_slot() {
    let (lab, scheduler) = (Lab::new(), Scheduler::new(1));
    let holder = entered(scheduler.run(pending::<()>()));
    let [early, queued, granted] =
        [0, 1, 2].map(|id| scheduler.run(lab.task(id, 0, 0)).cancellable());
    let cancelled = Poll::Ready(Err(Interrupted::Cancelled));

    assert!(early.1.cancel());
    assert_eq!(Hand::default().poll(pin!(early.0)), cancelled);

    let (mut job, hand) = entered(queued.0);
    assert!(queued.1.cancel() && hand.was_woken() && queued.1.clone().cancel());
    assert_eq!((counts(&scheduler), job.is_terminated()), ((1, 0), false));
    assert_eq!(
        (hand.poll(&mut job), job.is_terminated(), lab.factories_dropped.get()),
        (cancelled, true, 2)
    );

    let (mut job, hand) = entered(granted.0);
    drop(holder);
    assert!(!granted.1.cancel());
    assert_eq!((hand.poll(&mut job), granted.1.cancel()), (Poll::Ready(Ok(Ok(2))), false));
    assert_eq!((lab.starts().len(), counts(&scheduler)), (1, (0, 0)));
}

#[test]
fn a_job_that_moved_to_another_task_wakes_that_one() {
    let scheduler = Scheduler::new(1);
    let holder = entered(scheduler.run(pending::<()>()));
    let (job, earlier) = entered(scheduler.run(async {}));
    let (_job, later) = entered(job);
    drop(holder);
    assert_eq!((earlier.was_woken(), later.was_woken()), (false, true));
}

#[test]
fn a_waker_may_use_the_scheduler_when_it_is_woken_or_dropped() {
    struct Nosy(Scheduler, Arc<AtomicUsize>);
    impl std::task::Wake for Nosy {
        fn wake(self: Arc<Self>) {}
    }
    impl Drop for Nosy {
        fn drop(&mut self) {
            self.0.running();
            self.1.fetch_add(1, SeqCst);
        }
    }
    let (scheduler, dropped) = (Scheduler::new(1), Arc::new(AtomicUsize::new(0)));
    scheduler.pause();
    let [mut a, mut b, mut c] = [(); 3]
        .map(|()| scheduler.run(async {}).cancellable())
        .map(|(job, handle)| (Box::pin(job), handle));
    let (mut abandoned, mut idle) = (scheduler.idle(), scheduler.idle());
    let nosy = || Waker::from(Arc::new(Nosy(scheduler.clone(), dropped.clone())));
    for _ in 0..2 {
        for (job, _) in [&mut a, &mut b, &mut c] {
            assert!(job.poll_unpin(&mut Context::from_waker(&nosy())).is_pending());
        }
        for idle in [&mut abandoned, &mut idle] {
            assert!(idle.poll_unpin(&mut Context::from_waker(&nosy())).is_pending());
        }
    }
    drop((a, abandoned));
    b.1.cancel();
    scheduler.resume();
    drop(c);
    assert_eq!(dropped.load(SeqCst), 10);
}

/// Runs, cancels and abandons jobs at random, and checks the limit from inside them.
async fn churn(scheduler: Scheduler, slots_used: Arc<AtomicUsize>, seed: u64) {
    struct InUse(Arc<AtomicUsize>, usize);
    impl Drop for InUse {
        fn drop(&mut self) {
            self.0.fetch_sub(self.1, SeqCst);
        }
    }
    let mut rng = fastrand::Rng::with_seed(seed);
    for _ in 0..500 {
        let (weight, ran) = (rng.usize(1..=3), AtomicUsize::new(0));
        let task = async {
            assert!(slots_used.fetch_add(weight, SeqCst) + weight <= 4);
            let _in_use = InUse(slots_used.clone(), weight);
            ran.store(1, SeqCst);
            smol::future::yield_now().await;
        };
        let (job, handle) =
            scheduler.run(task).weight(weight).priority(rng.i32(0..3)).cancellable();
        let later = async { (smol::future::yield_now().await, handle.cancel()).1 };
        match rng.u8(0..3) {
            0 => job.await.unwrap(),
            1 => drop(futures::future::select(pin!(job), smol::future::yield_now()).await),
            _ => {
                let (result, cancelled) = join(job, later).await;
                assert_eq!(result.is_err(), cancelled);
            }
        }
        assert_eq!(handle.cancel(), ran.load(SeqCst) == 0);
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn threads_of_tokio_and_smol_share_one_limit() {
    let (scheduler, slots_used) = (Scheduler::new(4), Arc::new(AtomicUsize::new(0)));
    let churn = |seed| churn(scheduler.clone(), slots_used.clone(), seed);
    let on_tokio = (0..8).map(|seed| tokio::spawn(churn(seed)).map(Result::unwrap));
    let on_smol = (8..16).map(|seed| smol::spawn(churn(seed)));
    let on_threads = (16..20).map(churn).map(|churn| smol::unblock(|| smol::block_on(churn)));
    futures::join!(join_all(on_tokio), join_all(on_smol), join_all(on_threads));
    assert_eq!((counts(&scheduler), existing(&scheduler)), ((0, 0), 0));
}
