//! `RetryPolicy` and `retry_with`.

use crate::prelude::*;
use std::sync::Barrier;

type Policy = RetryPolicy<Error>;

/// The times at which a call is attempted under `policy`.
async fn times(policy: &Policy, failures: u32) -> Vec<u64> {
    let service = Service::new();
    let tasks = plan([job(0).failing(failures)]).map_task(service.work());
    tasks.settle_bounded(1).retry_with(policy).timer(EXACT).await;
    service.times()
}

fn is(attempt: u32) -> impl Fn(&Error) -> bool {
    move |error| *error == TaskError::Failed(attempt)
}

#[tokio::test(start_paused = true)]
async fn its_methods_mean_what_they_do_on_a_batch() {
    assert_eq!(times(&Policy::new(0), 9).await, [0]);
    assert_eq!(times(&Policy::new(2), 9).await, [0, 0, 0]);

    let policy = Policy::new(9).backoff(Backoff::linear(ms(10))).retry_if(|error| !is(4)(error));
    let policy = policy.retry_after(|error| is(2)(error).then_some(ms(100)));
    for _each_use in 0..2 {
        assert_eq!(times(&policy, 9).await, [0, 10, 110, 140]);
    }
}

#[tokio::test(start_paused = true)]
async fn given_twice_a_value_replaces_and_closures_all_act() {
    let policy = Policy::new(9).backoff(constant(500)).backoff(None);
    let policy = policy.retry_budget(0, 0.0).retry_budget(99, 0.0);
    let policy = policy.retry_after(|_| Some(ms(7))).retry_after(|_| Some(ms(3)));
    assert_eq!(times(&policy, 1).await, [0, 7]);
    for (first, second) in [(2, 3), (3, 2)] {
        let both = policy.clone().retry_if(move |error| !is(first)(error));
        assert_eq!(times(&both.retry_if(move |error| !is(second)(error)), 9).await, [0, 7]);
    }
    assert_eq!(times(&policy, 3).await.len(), 4, "a clone's closures are its own");
}

#[tokio::test(start_paused = true)]
async fn options_that_follow_act_as_if_given_twice_for_that_batch_alone() {
    let policy = Policy::new(1).backoff(constant(10)).retry_budget(1, 0.0);
    let policy = policy.retry_if(|error| !is(4)(error));
    let service = Service::new();
    let call = single(|| service.call(job(0).failing(9))).retry_with(&policy).retries(9);
    let call = call.backoff(constant(3)).retry_budget(9, 0.0).retry_if(|_| true);
    assert_eq!(call.timer(EXACT).await, failed(4));
    assert_eq!(service.times(), [0, 3, 6, 9]);
    assert_eq!(times(&policy, 9).await, [0, 10]);
}

#[tokio::test(start_paused = true)]
async fn it_replaces_only_the_earlier_options_that_it_has() {
    let silent = Policy::new(3);
    let explicit = Policy::new(3).backoff(None).retry_budget(9, 0.0);
    for (policy, expected) in [(silent, vec![0, 5, 10]), (explicit, vec![0; 4])] {
        let service = Service::new();
        let call = single(|| service.call(job(0).failing(9))).retries(1).backoff(constant(5));
        call.retry_budget(2, 0.0).retry_with(&policy).timer(EXACT).await.unwrap_err();
        assert_eq!(service.times(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn clones_and_uses_drain_and_refill_one_budget() {
    let policy = Policy::new(9).retry_budget(3, 0.5);
    let changed_clone = policy.clone().backoff(None).retry_if(|_| true);
    assert_eq!(times(&policy, 99).await.len(), 4);
    assert_eq!(times(&changed_clone, 99).await.len(), 1);

    for _success in 0..3 {
        times(&changed_clone, 0).await;
    }
    assert_eq!(times(&policy, 99).await.len(), 2);

    for _success in 0..100 {
        times(&policy, 0).await;
    }
    assert_eq!(times(&policy, 99).await.len(), 4, "it never exceeds its burst");
}

#[test]
fn a_shared_budget_is_exact_across_threads() {
    const THREADS: usize = 4;
    let policy = Policy::new(FOREVER).retry_budget(200_000, 0.0);
    let together = Barrier::new(THREADS);
    let drain = || {
        let mut retries = 0;
        let call = single(|| ready(failed(1))).retry_with(&policy).on_retry(|_| retries += 1);
        together.wait();
        futures::executor::block_on(call.timer(UNUSED)).unwrap_err();
        retries
    };
    let retries: u32 = std::thread::scope(|scope| {
        let threads = [(); THREADS].map(|()| scope.spawn(drain));
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    assert_eq!(retries, 200_000);
}

#[tokio::test]
async fn a_batch_outlives_its_policy() {
    let policy = Policy::new(9).retry_if(|error| !is(3)(error)).retry_budget(9, 0.0);
    let mut attempt = 0;
    let call = single(move || {
        attempt += 1;
        ready(failed(attempt))
    });
    let call = call.retry_with(&policy).timer(UNUSED);
    drop(policy);
    assert_eq!(tokio::spawn(call).await.unwrap(), failed(3));
}

#[cfg(feature = "std")]
#[tokio::test(start_paused = true)]
async fn each_use_draws_its_own_jitter() {
    let policy = Policy::new(8).backoff(constant(100_000).jitter());
    assert_ne!(times(&policy, 9).await, times(&policy, 9).await);
}

#[tokio::test(start_paused = true)]
async fn each_use_of_a_seeded_policy_draws_its_own_delays_and_a_run_repeats() {
    let run = async |seed| {
        let policy = Policy::new(1).backoff(constant(1_000_000).jitter_with_seed(seed));
        let mut delays = Vec::new();
        for clone in vec![policy; 10] {
            delays.extend([times(&clone, 1).await[1], times(&clone, 1).await[1]]);
        }
        delays
    };
    let (first, neighbour) = (run(7).await, run(8).await);
    assert_eq!(first, run(7).await);
    assert_eq!(std::collections::BTreeSet::from_iter([first, neighbour].concat()).len(), 40);
}
