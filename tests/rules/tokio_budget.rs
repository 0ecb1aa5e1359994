//! Tokio gives each poll of a task a budget. Once that is spent its channels and sleeps stay
//! pending, though they are ready, and all attempts of a batch share it.

use crate::support::*;
use futures::future::LocalBoxFuture;
use tokio::task::{consume_budget, unconstrained, yield_now};
use tokio::time::{Instant, advance};

const TIMEOUT: Duration = Duration::from_millis(20);

/// Spends tokio's whole budget in every poll.
async fn hog() -> Outcome {
    loop {
        consume_budget().await;
    }
}

/// Waits for nothing but budget.
async fn result_is_there(id: usize) -> Outcome {
    let (sender, mut receiver) = tokio::sync::mpsc::unbounded_channel();
    (0..3).for_each(|_| sender.send(()).unwrap());
    for _ in 0..3 {
        receiver.recv().await;
    }
    Ok(id)
}

/// Tokio's sleep needs budget too. Those of other crates fall due without it.
fn timer(needs_budget: bool) -> impl Fn(Duration) -> LocalBoxFuture<'static, ()> + Copy {
    move |delay| match needs_budget {
        true => sleep(delay).boxed_local(),
        false => unconstrained(sleep(delay)).boxed_local(),
    }
}

/// Polls `batch` once in each turn of the executor, and lets `pause` go by in between.
async fn with_pauses<F: Future>(batch: F, pause: impl AsyncFn()) -> F::Output {
    let mut batch = pin!(batch);
    for _ in 0..20_000 {
        if let Poll::Ready(output) = futures::poll!(&mut batch) {
            return output;
        }
        pause().await;
    }
    panic!("it never ends");
}

/// Every attempt that needs a second poll is late by then.
async fn always_late<F: Future>(batch: F) -> F::Output {
    with_pauses(batch, async || advance(2 * TIMEOUT).await).await
}

fn failures(results: &[Outcome]) -> usize {
    results.iter().filter(|result| result.is_err()).count()
}

#[tokio::test(start_paused = true)]
async fn a_result_that_is_there_counts_however_late_it_is_polled() {
    for (limit, needs_budget) in [(60, true), (60, false), (1000, true), (1000, false)] {
        let (tasks, timer) = (|| (0..1000).map(result_is_there), timer(needs_budget));
        let batch = || tasks().settle_bounded(limit).attempt_timeout(TIMEOUT).timer(timer);
        assert_eq!(failures(&always_late(batch()).await), 0);

        for results in [batch().into_stream(), batch().into_ordered_stream(1000)] {
            let results = results.map(|settled| settled.result).collect::<Vec<_>>();
            assert_eq!(failures(&always_late(results).await), 0);
        }

        let all = stream::iter(tasks()).try_all_bounded(limit).attempt_timeout(TIMEOUT);
        assert_eq!(always_late(all.timer(timer)).await.err(), None);

        let whole = tasks().settle_bounded(limit).task_timeout(TIMEOUT).timer(timer);
        assert_eq!(failures(&always_late(whole).await), 0);

        let last_first = tasks().settle_bounded(limit).priority_by(|index| index);
        let last_first = last_first.attempt_timeout(TIMEOUT).timer(timer);
        assert_eq!(failures(&always_late(last_first).await), 0);
    }
}

#[cfg(feature = "async-io")]
#[tokio::test]
async fn a_result_that_is_there_counts_with_the_default_timer() {
    let batch = (0..1000).map(result_is_there).settle_bounded(1000).attempt_timeout(ms(1));
    let pause = async || {
        async_io::Timer::after(ms(2)).await;
        yield_now().await;
    };
    assert_eq!(failures(&with_pauses(batch, pause).await), 0);
}

#[tokio::test(start_paused = true)]
async fn a_result_that_is_there_counts_beside_attempts_that_spend_the_whole_budget() {
    for needs_budget in [true, false] {
        let task =
            |id| async move { if id % 10 == 0 { hog().await } else { result_is_there(id).await } };
        let batch = (0..300).map(task).settle_bounded(300).attempt_timeout(TIMEOUT);
        let results = always_late(batch.timer(timer(needs_budget))).await;
        let expected = (0..300).map(|id| if id % 10 == 0 { TIMED_OUT } else { Ok(id) });
        assert_eq!(results, Vec::from_iter(expected));
    }
}

#[cfg(feature = "std")]
#[tokio::test(start_paused = true)]
async fn a_result_that_is_there_counts_in_an_inner_batch() {
    for needs_budget in [true, false] {
        let inner = |_| {
            let batch = (0..30).map(result_is_there).settle_bounded(30);
            batch.attempt_timeout(TIMEOUT).timer(timer(needs_budget))
        };
        let results = always_late((0..30).map(inner).join_bounded(30)).await.concat();
        assert_eq!(failures(&results), 0, "the timer needs budget: {needs_budget}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_result_that_is_there_counts_if_the_attempt_is_a_batch() {
    for needs_budget in [true, false] {
        let inner = |id| (0..10).map(result_is_there).try_all_bounded(10).map(move |_| Ok(id));
        let batch = (0..100).map(inner).settle_bounded(100).attempt_timeout(TIMEOUT);
        assert_eq!(failures(&always_late(batch.timer(timer(needs_budget))).await), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_timeout_is_not_put_off_by_attempts_that_keep_the_budget_spent() {
    for needs_budget in [true, false] {
        let (began, longest) = (&RefCell::new(Vec::new()), &Cell::new(Duration::ZERO));
        let task = |id: usize| async move {
            began.borrow_mut().push(Instant::now());
            if id % 500 == 250 {
                pending::<()>().await;
            }
            for _ in 0..10 {
                consume_budget().await;
            }
            Outcome::Ok(id)
        };
        let batch = (0..5000).map(task).settle_bounded(256).attempt_timeout(TIMEOUT);
        let batch = batch.timer(timer(needs_budget)).on_progress(|progress| {
            if progress.index % 500 == 250 {
                longest.set(longest.get().max(began.borrow()[progress.index].elapsed()));
            }
        });
        let results = with_pauses(batch, async || advance(ms(1)).await).await;
        assert!(longest.get() <= 3 * TIMEOUT, "{longest:?}");
        assert_eq!(failures(&results), 10);
    }
}

#[tokio::test(start_paused = true)]
async fn a_thousand_attempts_that_hang_time_out_promptly_beside_some_that_spend_the_budget() {
    for (hogs, needs_budget) in [(0, true), (0, false), (10, true), (10, false)] {
        let task = |id| async move { if id < hogs { hog().await } else { pending().await } };
        let (began, batch) = (Instant::now(), (0..1000).map(task).settle_bounded(1000));
        let batch = batch.attempt_timeout(TIMEOUT).timer(timer(needs_budget));
        assert_eq!(failures(&with_pauses(batch, async || advance(ms(1)).await).await), 1000);
        assert!(began.elapsed() <= 5 * TIMEOUT, "{:?} beside {hogs}", began.elapsed());
    }
}

#[tokio::test(start_paused = true)]
async fn the_deadline_fires_for_attempts_that_spend_tokios_whole_budget() {
    let batch = [hog; 5].into_iter().settle_bounded(5).attempt_timeout(ms(50)).timer(sleep);
    let batch = tokio::spawn(batch);
    // A paused clock moves by itself only when every task rests.
    for _ in 0..100 {
        advance(ms(1)).await;
    }
    assert_eq!(batch.now_or_never().unwrap().unwrap(), [TIMED_OUT; 5]);
}

#[tokio::test(start_paused = true)]
async fn the_deadline_fires_while_other_attempts_spend_tokios_whole_budget() {
    for limit in [2, 9, 200] {
        // The input is endless, so whichever slot runs first always has another hog.
        let batch = std::iter::repeat(hog).settle_bounded(limit).attempt_timeout(ms(5));
        let first_ones =
            batch.timer(sleep).into_stream().filter(move |settled| ready(settled.index < limit));
        let count = tokio::spawn(first_ones.take(limit).count());
        let polls = async |polls| stream::iter(0..polls).for_each(|_| yield_now()).await;
        polls(limit).await;
        advance(ms(5)).await;
        // The last poll of each late attempt takes all of the budget.
        polls(3 * limit).await;
        assert_eq!(count.now_or_never().map(Result::unwrap), Some(limit));
    }
}

/// Without `std`, batches can't tell that they are nested.
#[cfg(feature = "std")]
#[tokio::test(start_paused = true)]
async fn nested_batches_take_at_most_ten_polls_a_task() {
    #[derive(Clone, Copy, Debug)]
    enum Form {
        Awaited,
        WithTimeout,
        Stream,
        Workers,
    }

    fn nest<'a>(lab: &'a Lab, form: Form, widths: &'a [usize]) -> LocalBoxFuture<'a, Outcome> {
        let [width, inner @ ..] = widths else { return lab.task(0, 5, 0)().boxed_local() };
        let tasks = (0..*width).map(move |_| nest(lab, form, inner));
        let batch = match form {
            Form::Awaited => tasks.join_bounded(*width).map(drop).boxed_local(),
            Form::WithTimeout => {
                let batch = tasks.try_all_bounded(*width).attempt_timeout(ms(1000)).timer(sleep);
                batch.map(|all| drop(all.unwrap())).boxed_local()
            }
            Form::Stream => {
                tasks.settle_bounded(*width).into_stream().count().map(drop).boxed_local()
            }
            Form::Workers => futures_settle::compose::batch(tasks, *width).map(drop).boxed_local(),
        };
        batch.map(|()| Ok(0)).boxed_local()
    }

    for form in [Form::Awaited, Form::WithTimeout, Form::Stream, Form::Workers] {
        for widths in [&[27, 27, 27][..], &[140, 140], &[6; 5], &[2000, 4]] {
            let lab = Lab::new();
            nest(&lab, form, widths).await.unwrap();
            let (tasks, polls) = (lab.taken.get(), lab.polls.get());
            assert_eq!((tasks, lab.now()), (widths.iter().product(), 5));
            assert!(polls <= 10 * tasks, "{} polls a task: {form:?}, {widths:?}", polls / tasks);
        }
    }
}
