//! `map_task` and `with_items`.

use crate::prelude::*;

/// Counts its clones.
struct Counted<'a>(&'a Cell<usize>);

impl Clone for Counted<'_> {
    fn clone(&self) -> Self {
        bump(self.0);
        Self(self.0)
    }
}

fn by_id(results: Vec<Result<(Job, usize), (Job, Error)>>) -> Vec<(usize, Outcome)> {
    let split = |result| match result {
        Ok((Job { id, .. }, value)) => (id, Ok(value)),
        Err((Job { id, .. }, error)) => (id, Err(error)),
    };
    results.into_iter().map(split).collect()
}

#[test]
fn each_attempt_gets_a_fresh_item_and_a_fresh_function() {
    let (seen, mut suffix) = (&RefCell::new(Vec::new()), String::from("-"));
    let tasks = [String::from("a"), String::from("b")].into_iter().map_task(move |mut item| {
        suffix.push('x');
        item.extend(suffix.into_bytes().into_iter().map(char::from));
        seen.borrow_mut().push(item);
        ready(failed(1))
    });
    let results = tasks.settle_bounded(1).retries(1).with_items().now_or_never().unwrap();
    assert_eq!(*seen.borrow(), ["a-x", "a-x", "b-x", "b-x"]);
    assert!(results.into_iter().map(|result| result.unwrap_err().0).eq(["a", "b"]));
}

#[test]
fn an_item_is_cloned_at_most_once_an_attempt_and_never_without_need() {
    let clones = &Cell::new(0);
    let tasks = || (0..10).map(|_| Counted(clones)).map_task(|_| ready(failed(1)));

    tasks().settle_bounded(2).limit_per_key(1, |_| 0).now_or_never().unwrap();
    assert_eq!(clones.take(), 0);
    tasks().settle_bounded(2).retries(2).with_items().now_or_never().unwrap();
    assert_eq!(clones.take(), 30);
}

#[test]
fn map_task_is_lazy_and_keeps_the_size_hint() {
    let work = |_: u8| -> std::future::Ready<()> { panic!("no batch has started it") };
    for hint in FALSE_HINTS {
        assert_eq!(Claims(Some(0..3), hint).map_task(work).size_hint(), hint);
        assert_eq!(stream::iter(Claims(Some(0..3), hint)).map_task(work).size_hint(), hint);
    }
    assert_eq!((0..3).map_task(work).count(), 3);
}

#[tokio::test(start_paused = true)]
async fn an_item_comes_back_however_its_task_ended() {
    let service = Service::new();
    let (backing_off, running, unstarted) = (job(1).failing(9), job(45), job(1));
    let jobs = [job(1), job(1).failing(9), job(99), backing_off, running, unstarted];
    let batch = plan(jobs).map_task(service.work()).settle_bounded(6).with_items().retries(1);
    let batch = batch.backoff(constant(40)).retry_if(|error| Err(error.clone()) != TIMED_OUT);
    let batch = batch.attempt_timeout(ms(50)).rate_limit(every(30)).timer(EXACT);
    let partial = batch.cancel_on(sleep(ms(155))).await;

    assert_eq!(service.starts(), [(0, 0), (1, 30), (2, 60), (1, 90), (3, 120), (4, 150)]);
    let expected = [Ok(0), failed(2), TIMED_OUT, CANCELLED, CANCELLED, CANCELLED];
    assert_eq!(by_id(partial.results), Vec::from_iter(expected.into_iter().enumerate()));
}

#[tokio::test(start_paused = true)]
async fn at_whatever_moment_a_batch_stops_each_item_is_in_the_results_or_in_the_input() {
    for moment in (0..400).step_by(7) {
        let service = Service::new();
        let mut jobs = plan((0..20).map(|n| job(n * 3).failing(n as u32 % 3)));
        let batch = jobs.by_ref().map_task(service.work()).settle_bounded(3).with_items();
        let batch = batch.retries(1).backoff(constant(25)).limit_per_key(2, key_of).backlog(4);
        let batch = batch.stop_on(sleep(ms(moment))).cancel_on(sleep(ms(moment + 5)));
        let returned = by_id(batch.timer(EXACT).await.results).into_iter().map(|(id, _)| id);
        assert!(returned.chain(jobs.map(|job| job.id)).eq(0..20), "at {moment} ms");
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancel_under_priorities_returns_every_item_in_input_order() {
    let service = Service::new();
    let batch = plan([job(10); 4]).map_task(service.work()).settle_bounded(1).with_items();
    let partial = batch.priority_by(|index| index).cancel_on(sleep(ms(15))).await;
    assert_eq!(
        by_id(partial.results),
        [(0, CANCELLED), (1, CANCELLED), (2, CANCELLED), (3, Ok(3))]
    );
}

#[tokio::test(start_paused = true)]
async fn a_stream_from_a_stream_yields_items_too() {
    let service = Service::new();
    let jobs = arriving([(0, job(50)), (10, job(5).failing(1))]);
    let results = jobs.map_task(service.work()).settle_bounded(2).with_items().into_stream();
    let results = results.map(|settled| settled.result).collect().await;
    assert_eq!(by_id(results), [(1, failed(1)), (0, Ok(0))]);
}

#[cfg(feature = "std")]
#[test]
fn an_item_comes_back_from_a_panic_in_the_function_or_in_its_future() {
    let tasks = ["function", "future"].into_iter().map_task(|place| {
        assert_ne!(place, "function");
        poll_fn(|_| -> Poll<Outcome> { panic!() })
    });
    let results = tasks.settle_bounded(2).catch_panics().with_items().now_or_never().unwrap();
    assert!(matches!(
        results[..],
        [
            Err(("function", TaskError::Interrupted(Interrupted::Panicked { .. }))),
            Err(("future", TaskError::Interrupted(Interrupted::Panicked { .. })))
        ]
    ));
}

#[tokio::test(start_paused = true)]
async fn tasks_keep_the_length_the_clone_and_the_back_of_their_items() {
    let service = Service::new();
    let mut tasks = plan([job(0); 3]).map_task(service.work());
    assert_eq!(tasks.clone().rev().join_bounded(1).await, [Ok(2), Ok(1), Ok(0)]);
    tasks.next();
    assert_eq!(tasks.len(), 2);
    assert_eq!(plan([job(0); 3]).map(Ok::<_, Error>).try_map_task(service.work()).clone().len(), 3);
}

/// `Peekable` stores its iterator's item type, which rustc must work out with lifetimes erased.
#[tokio::test]
async fn tasks_that_are_held_across_an_await_are_send() {
    let spawned = tokio::spawn(async {
        let words = [String::from("a"), String::from("bc")];
        let lengths = words.iter().map(|word| word.as_str()).filter(|word| !word.is_empty());
        let tasks = lengths.map_task(|word| async move { Outcome::Ok(word.len()) }).peekable();
        let rows = words.iter().map(|word| Ok::<_, Error>(word.as_str()));
        let rows = rows.try_map_task(|word| async move { Outcome::Ok(word.len()) });
        tokio::task::yield_now().await;
        let (all, with_items) = tokio::join!(
            tasks.try_all_bounded(2).retries(1),
            rows.settle_bounded(2).retries(1).with_items()
        );
        (all, with_items == [Ok(("a", 1)), Ok(("bc", 2))])
    });
    assert_eq!(spawned.await.unwrap(), (Ok(vec![1, 2]), true));
}
