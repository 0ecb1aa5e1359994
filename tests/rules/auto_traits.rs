//! Which of `Send`, `Sync`, `Unpin` and `Debug` each public type has. Those that they lack are in
//! `tests/misuse`.

use crate::support::*;
use futures_settle::{
    Failures, Partial, Progress, Rate, RetryPolicy, Retrying, Settled, compose, single,
};
use std::fmt::Debug;

fn shared(value: impl Send + Sync + Debug) -> String {
    format!("{value:?}")
}

fn plain<T: Send + Sync + Unpin + Debug>() {}

const _: [fn(); 9] = [
    plain::<Backoff>,
    plain::<Failures<u8>>,
    plain::<Interrupted>,
    plain::<Partial<u8, u8>>,
    plain::<Progress>,
    plain::<Rate>,
    plain::<Retrying<u8>>,
    plain::<Settled<u8, u8>>,
    plain::<TaskError<u8>>,
];

async fn length(word: &str) -> Outcome {
    Ok(word.len())
}

#[test]
fn futures_and_streams_are_send_sync_and_debug_whatever_the_tasks_are() {
    let tasks = || ["a"].into_iter().map(length);
    assert_eq!(
        shared(tasks().join_bounded(2)),
        "Batch(Some(Tasks { limit: 2, taken: 0, unsettled: 0, .. }))"
    );
    assert_eq!(shared(compose::batch(tasks(), 2)), "Pool { .. }");

    let mut results = stream::iter(["a"])
        .then(|word| async move { word })
        .map(length)
        .settle_bounded(2)
        .into_stream();
    assert_eq!(shared(results.alongside(async {})), "Alongside { .. }");
    // `by_ref` and `now_or_never` need `Unpin`, which neither the input nor the tasks are.
    assert_eq!(results.by_ref().count().now_or_never(), Some(1));
    assert_eq!(shared(results), "BatchStream(None)");
}

#[cfg(feature = "std")]
#[test]
fn the_scheduler_and_its_jobs_are_send_sync_and_debug() {
    plain::<futures_settle::Scheduler>();
    plain::<futures_settle::CancelHandle>();
    let scheduler = futures_settle::Scheduler::new(2);
    let (job, handle) = scheduler.run(length("a")).priority(5).weight(3).cancellable();
    assert_eq!(shared(job), "CancellableJob(Job { priority: 5, weight: 3, .. })");
    assert_eq!(shared(handle), "CancelHandle { .. }");
    assert_eq!(shared(scheduler), "Scheduler { limit: 2, paused: false, running: 0, queued: 0 }");
}

/// Rustc checks `Send` here with the lifetimes erased, which trips up many combinators.
#[tokio::test]
async fn every_chain_over_a_borrowing_iterator_can_be_spawned() {
    let spawned = tokio::spawn(async {
        let words = [String::from("a"), String::from("bc")];
        let tasks = || words.iter().map(|word| || length(word));
        let mut sum = 0;

        let all = tasks()
            .try_all_bounded(2)
            .retries(1)
            .backoff(Backoff::constant(ms(1)))
            .retry_if(|error| matches!(error, TaskError::Failed(_)))
            .retry_after(|_| None)
            .retry_budget(1, 0.5)
            .adaptive(|_| false)
            .on_retry(|retry| println!("{}", words[retry.index]))
            .on_progress(|progress| println!("{}", words[progress.index]))
            .attempt_timeout(ms(60_000))
            .cancel_on(pending::<()>())
            .priority_by(|index| &words[index])
            .timer(sleep);
        #[cfg(feature = "std")]
        let all = all.catch_panics();
        sum += all.await.unwrap().len();

        sum += words
            .iter()
            .filter(|word| !word.is_empty())
            .map(|word| length(word))
            .join_bounded(2)
            .await
            .len();
        sum += stream::iter(&words)
            .map(|word| length(word))
            .settle_bounded(2)
            .stop_on(pending::<()>())
            .await
            .results
            .len();
        sum += compose::serial(tasks()).await.len() + compose::parallel(tasks()).await.len();
        sum += compose::batch(words.iter().map(|word| length(word)), 2).await.len();

        let mut results =
            tasks().settle_bounded(2).retries(1).stop_after_failures(1).into_ordered_stream(4);
        while let Some(settled) = results.next().await {
            sum += results.alongside(length(&words[settled.index][..1])).await.unwrap();
        }

        #[cfg(feature = "std")]
        {
            let scheduler = futures_settle::Scheduler::new(1);
            let jobs = words.iter().map(|word| || scheduler.run(|| length(word)).cancellable().0);
            assert_eq!(jobs.try_all_bounded(2).retries(1).await, Ok(vec![Ok(1), Ok(2)]));
        }
        sum
    });
    assert_eq!(spawned.await.unwrap(), 14);
}

/// `join` stores its futures' outputs, so there rustc must also prove that they are futures.
#[tokio::test]
async fn chains_over_a_borrowing_iterator_can_be_joined_and_nested_in_a_spawned_task() {
    let spawned = tokio::spawn(async {
        let words = [String::from("a"), String::from("bc")];
        let batch = || words.iter().map(|word| || length(word)).try_all_bounded(2).retries(1);
        let both = (Ok(vec![1, 2]), Ok(vec![1, 2]));

        assert_eq!(tokio::join!(batch(), batch()), both);
        assert_eq!(tokio::time::timeout(ms(60_000), batch()).await.unwrap(), both.0);
        assert_eq!(words.iter().map(|_| batch()).join_bounded(2).await, [both.0, both.1]);
        tokio::select! {
            lengths = batch() => assert!(lengths.is_ok()),
            () = pending() => {}
        }

        #[cfg(feature = "std")]
        {
            let scheduler = futures_settle::Scheduler::new(1);
            let first = scheduler.run(async { length(&words[0]).await });
            let second = scheduler.run(|| length(&words[1])).cancellable().0;
            assert_eq!(tokio::join!(first, second), (Ok(1), Ok(Ok(2))));
        }
    });
    spawned.await.unwrap();
}

/// Not `Clone`, `Debug`, `Send` or `Sync`.
struct Bare(#[expect(dead_code)] *const ());

#[test]
fn a_policy_is_clone_send_sync_and_debug_whatever_its_error_is() {
    let policy = RetryPolicy::<Bare>::new(3).retry_if(|_| true).retry_budget(1, 0.1);
    assert_eq!(shared(policy.clone()), "RetryPolicy { retries: 3, backoff: None, .. }");
}

#[tokio::test(start_paused = true)]
async fn items_keys_and_permits_may_borrow_in_a_spawned_task() {
    let spawned = tokio::spawn(async {
        let words = [String::from("a"), String::from("bc")];
        let (semaphore, rate) = (tokio::sync::Semaphore::new(1), Rate::per_second(10));
        let policy = RetryPolicy::new(1);
        let batch = || {
            (words.iter().filter(|word| !word.is_empty()))
                .map_task(|word| length(word))
                .settle_bounded(2)
                .with_items()
                .retry_with(&policy)
                .wait_out(|_| false, ms(60_000))
                .task_timeout(ms(60_000))
                .rate_limit(rate)
                .rate_limit_by(rate, |word| word.len() as u32)
                .limit_per_key(1, |word| &word[..1])
                .rate_limit_per_key(rate)
                .backlog(9)
                .with_permit(|| semaphore.acquire())
                .with_permit(|| async { words.first() })
                .timer(sleep)
        };
        let expected = vec![Ok((&words[0], 1)), Ok((&words[1], 2))];

        assert_eq!(batch().priority_by(|index| &words[index]).await, expected);
        let (whole, partial) = tokio::join!(batch(), batch().stop_on(pending::<()>()));
        assert_eq!((&whole, &partial.results), (&expected, &expected));
        let mut results = batch().into_ordered_stream(2);
        while let Some(settled) = results.next().await {
            assert_eq!(settled.result, expected[settled.index]);
        }
    });
    spawned.await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn map_task_and_single_may_borrow_in_a_spawned_task() {
    let spawned = tokio::spawn(async {
        let words = [String::from("a"), String::from("bc")];
        let policy = RetryPolicy::new(1);
        let both = (Ok(vec![1, 2]), Ok(vec![1, 2]));

        let mut tasks = words.iter().map_task(|word| length(word)).peekable();
        assert!(tasks.peek().is_some());
        let peeked = tasks.by_ref().try_all_bounded(2).retries(1);
        let streamed = stream::iter(&words).map_task(|word| length(word)).peekable();
        let streamed = streamed.try_all_bounded(2).limit_per_key(1, |word| word.as_str());
        assert_eq!(tokio::join!(peeked, streamed), both);

        let call = |word| single(move || length(word)).retry_with(&policy).timer(sleep);
        let once = single(length(&words[1])).task_timeout(ms(60_000)).timer(sleep);
        assert_eq!(tokio::join!(call(&words[0]), once), (Ok(1), Ok(2)));

        let nested = words.iter().map_task(|word| single(|| length(word)).retries(1));
        let nested = nested.join_bounded(2).rate_limit(Rate::per_second(10)).timer(sleep);
        assert_eq!(nested.await, [Ok(1), Ok(2)]);
    });
    spawned.await.unwrap();
}

#[test]
fn a_factory_that_is_used_up_at_once_need_not_be_send() {
    let factory = |word| Box::new(move || length(word)) as Box<dyn FnOnce() -> _>;
    let batch = ["a"].into_iter().map(factory).settle_bounded(2).adaptive(|_| true);
    assert!(shared(batch).starts_with("Batch"));
}
