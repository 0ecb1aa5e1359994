//! `with_permit`.

use crate::prelude::*;
use tokio::sync::Semaphore;

#[tokio::test(start_paused = true)]
async fn batches_share_a_semaphore() {
    let (service, semaphore) = (Service::new(), Semaphore::new(3));
    let batch = || {
        let tasks = plan([job(10); 6]).map_task(service.work());
        tasks.join_bounded(9).with_permit(|| semaphore.acquire())
    };
    tokio::join!(batch(), batch());
    assert_eq!((service.most_running.get(), service.now()), (3, 40));
}

#[cfg(feature = "std")]
#[tokio::test(start_paused = true)]
async fn a_batch_shares_a_scheduler_with_its_jobs() {
    let (service, scheduler) = (Service::new(), futures_settle::Scheduler::new(2));
    let batch = plan([job(10); 3]).map_task(service.work()).join_bounded(9);
    tokio::join!(scheduler.run(sleep(ms(15))), batch.with_permit(|| scheduler.acquire()));
    assert_eq!(service.times(), [0, 10, 15]);
}

#[tokio::test(start_paused = true)]
async fn a_permit_is_free_during_a_backoff_and_after_a_timeout() {
    let (service, semaphore) = (Service::new(), Semaphore::new(1));
    let batch = plan([job(10).failing(1), job(99)]).map_task(service.work()).settle_bounded(2);
    let batch = batch.retries(1).backoff(constant(100)).attempt_timeout(ms(20)).timer(EXACT);
    assert_eq!(batch.with_permit(|| semaphore.acquire()).await, [Ok(0), TIMED_OUT]);
    assert_eq!(service.starts(), [(0, 0), (1, 10), (0, 110), (1, 130)]);
}

#[tokio::test(start_paused = true)]
async fn a_permit_outlives_its_attempt_but_not_an_unyielded_result() {
    struct Noisy<'a>(&'a RefCell<Vec<&'static str>>, &'static str);
    impl Drop for Noisy<'_> {
        fn drop(&mut self) {
            self.0.borrow_mut().push(self.1);
        }
    }
    let log = &RefCell::new(Vec::new());
    let tasks = (0..2).map_task(|n| {
        let attempt = Noisy(log, "attempt");
        poll_fn(move |_| {
            let _owned = &attempt;
            if n == 0 { Poll::Pending } else { Poll::Ready(failed(1)) }
        })
    });
    let batch = tasks.settle_bounded(2).with_permit(|| ready(Err::<(), _>(Noisy(log, "permit"))));
    let mut results = batch.into_ordered_stream(2);
    assert!(Hand::default().run(results.next()).is_pending());
    assert_eq!(log.take(), ["attempt", "permit"]);
    drop(results);
    assert_eq!(log.take(), ["attempt", "permit"]);
}

#[tokio::test(start_paused = true)]
async fn one_is_awaited_at_a_time_and_only_when_an_attempt_is_otherwise_ready() {
    let (service, asked) = (Service::new(), RefCell::new(Vec::new()));
    let jobs = [job(0), job(500), job(0), job(0).on('b')];
    let batch = plan(jobs).map_task(service.work()).join_bounded(9).with_permit(|| {
        asked.borrow_mut().push(service.now());
        sleep(ms(10))
    });
    batch.rate_limit(every(100)).limit_per_key(1, key_of).timer(EXACT).await;
    assert_eq!(*asked.borrow(), [0, 110, 220, 620]);
    assert_eq!(service.starts(), [(0, 10), (1, 120), (3, 230), (2, 630)]);
}

#[tokio::test(start_paused = true)]
async fn none_is_asked_for_while_the_input_has_nothing() {
    let (service, asked) = (Service::new(), RefCell::new(Vec::new()));
    let tasks = arriving([(50, job(0)), (200, job(0))]).map_task(service.work());
    tasks.join_bounded(9).with_permit(|| async { asked.borrow_mut().push(service.now()) }).await;
    assert_eq!(*asked.borrow(), [50, 200]);
}

#[tokio::test(start_paused = true)]
async fn it_goes_to_the_task_that_is_first_when_it_arrives() {
    let service = Service::new();
    let batch = plan([job(10).failing(1), job(10)]).map_task(service.work()).settle_bounded(2);
    batch.retries(1).with_permit(|| sleep(ms(100))).await;
    assert_eq!(service.starts(), [(0, 100), (0, 200), (1, 300)]);
}

#[tokio::test(start_paused = true)]
async fn given_twice_the_first_is_held_while_the_second_is_awaited() {
    let (service, first, free) = (Service::new(), Semaphore::new(2), RefCell::new(Vec::new()));
    let batch = plan([job(100); 3]).map_task(service.work()).join_bounded(9);
    let batch = batch.with_permit(|| first.acquire()).with_permit(|| {
        free.borrow_mut().push(first.available_permits());
        sleep(ms(10))
    });
    batch.await;
    assert_eq!((service.times(), free.take()), (vec![10, 20, 120], vec![1, 0, 0]));
}

#[tokio::test(start_paused = true)]
async fn a_stop_gives_back_what_was_awaited_while_attempts_still_run() {
    let (service, first, second) = (Service::new(), Semaphore::new(2), Semaphore::new(1));
    let batch = plan([job(100); 3]).map_task(service.work()).settle_bounded(9);
    let batch = batch.with_permit(|| first.acquire()).with_permit(|| second.acquire());
    let other_user = async {
        sleep(ms(10)).await;
        drop(first.acquire().await);
        service.now()
    };
    let (partial, served_at) = tokio::join!(batch.stop_on(sleep(ms(50))), other_user);
    assert_eq!((partial.results, served_at), (vec![Ok(0), CANCELLED], 50));
}

/// A fair semaphore hands a permit to a waiter that nobody polls, and it is then lost to all.
#[tokio::test(start_paused = true)]
async fn the_wait_is_given_up_when_its_task_times_out() {
    let (service, semaphore) = (Service::new(), Semaphore::new(2));
    let late_input = arriving([(0, job(10).failing(9)), (900, job(0))]);
    let batch = late_input.map_task(service.work()).settle_bounded(1).retries(1);
    let batch = batch.with_permit(|| semaphore.acquire_many(2)).task_timeout(ms(50));
    let other_user = async {
        sleep(ms(5)).await;
        let held = semaphore.acquire().await;
        sleep(ms(100)).await;
        drop(held);
        semaphore.available_permits()
    };
    assert_eq!(tokio::join!(batch.timer(EXACT), other_user), (vec![failed(1), Ok(1)], 2));
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_a_permit_drops_the_attempts_and_their_permits() {
    let (service, semaphore) = (Service::new(), Semaphore::new(2));
    let batch = plan([job(10); 3]).map_task(service.work()).join_bounded(9);
    let mut batch =
        pin!(batch.with_permit(|| async {
            semaphore.try_acquire().unwrap_or_else(|_| panic!("none left"))
        }));
    assert_eq!(panic_message(|| Hand::default().run(&mut batch)), "none left");
    assert_eq!((service.running(), semaphore.available_permits()), (0, 2));
}

#[cfg(feature = "std")]
#[test]
fn a_caught_panic_frees_its_permit_and_its_key() {
    let semaphore = Semaphore::new(1);
    let tasks = (0..3).map_task(|_| -> std::future::Ready<Outcome> { panic!() });
    let batch = tasks.settle_bounded(3).catch_panics().limit_per_key(1, |_| 0);
    assert_eq!(batch.with_permit(|| semaphore.acquire()).now_or_never().unwrap().len(), 3);
}
