use crate::support::*;
use std::panic::panic_any;

fn messages<T>(results: Vec<Result<T, Error>>) -> Vec<String> {
    results
        .into_iter()
        .map(|result| result.map_or_else(|error| error.to_string(), |_| "ok".into()))
        .collect()
}

#[test]
fn a_caught_panic_carries_its_message() {
    let dropped = &Cell::new(0);
    let tasks = (0..5).map(|id| {
        let tracked = Tracked(dropped);
        move || {
            assert!(id != 0, "in the factory");
            async move {
                let _owned = tracked;
                match id {
                    1 => panic!("plain"),
                    2 => panic!("task {id}"),
                    3 => panic_any(id),
                    _ => Ok(()),
                }
            }
        }
    });
    let results = messages(tasks.settle_bounded(2).catch_panics().now_or_never().unwrap());
    let panics = ["in the factory", "plain", "task 2", "the payload is not a string"];
    assert_eq!(results[..4], panics.map(|message| format!("panicked: {message}")));
    assert_eq!((results[4].as_str(), dropped.get()), ("ok", 5));
}

#[tokio::test(start_paused = true)]
async fn a_caught_panic_is_retried_like_any_error() {
    let (lab, mut calls, mut seen) = (Lab::new(), 0, Vec::new());
    let mut task = lab.task(0, 10, 0);
    let factory = move || {
        calls += 1;
        assert!(calls != 1, "first");
        let panics = calls == 2;
        task().inspect(move |_| assert!(!panics, "second"))
    };
    let batch =
        [factory].into_iter().settle_bounded(1).catch_panics().retries(2).attempt_timeout(ms(15));
    assert_eq!(
        batch.timer(sleep).on_retry(|retry| seen.push(retry.error.to_string())).await,
        [Ok(0)]
    );
    assert_eq!(seen, ["panicked: first", "panicked: second"]);
    lab.assert_all_dropped();
}

#[test]
fn a_panic_in_an_attempts_destructor_is_caught_too() {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("in drop");
        }
    }
    let tasks = [Poll::Ready(Ok(0)), Poll::Pending].into_iter().map(|polled: Poll<Outcome>| {
        let bomb = Bomb;
        poll_fn(move |_| (&bomb, polled.clone()).1)
    });
    let batch = tasks.settle_bounded(1).catch_panics().attempt_timeout(Duration::ZERO).timer(sleep);
    assert_eq!(messages(batch.now_or_never().unwrap()), ["panicked: in drop"; 2]);
}

#[test]
fn a_panic_in_a_callback_is_not_caught() {
    let batch = [ready(failed(1))]
        .into_iter()
        .settle_bounded(1)
        .catch_panics()
        .on_progress(|_| panic!("mine"));
    assert_eq!(panic_message(|| batch.now_or_never()), "mine");
}
