//! A batch does bounded work in one poll, starves nobody, and rests when it is blocked.

use crate::support::*;
use futures::channel::oneshot;

fn spin_until(done: impl Fn() -> bool, polls: &Cell<usize>) -> impl Future<Output = ()> {
    poll_fn(move |cx| {
        bump(polls);
        if done() {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
}

#[test]
fn a_million_ready_tasks_yield() {
    let (hand, done) = (Hand::default(), &Cell::new(0));
    let mut batch = pin!((0..1_000_000).map(|_| async { bump(done) }).join_bounded(usize::MAX));
    assert!(hand.poll(&mut batch).is_pending() && hand.was_woken());
    assert!((1..=A_FEW_HUNDRED).contains(&done.get()), "{done:?}");
    assert_eq!(hand.run(&mut batch).map(|all| all.len()), Poll::Ready(1_000_000));
}

#[test]
fn an_unlimited_batch_of_endless_waiting_tasks_yields() {
    let (hand, taken) = (Hand::default(), &Cell::new(0));
    let mut batch =
        pin!((0..).inspect(|_| bump(taken)).map(|_| pending::<()>()).join_bounded(usize::MAX));
    assert!(hand.poll(&mut batch).is_pending() && hand.was_woken());
    assert!((1..=A_FEW_HUNDRED).contains(&taken.get()), "{taken:?}");
}

#[test]
fn endless_instant_retries_yield_and_let_the_other_tasks_run() {
    let (lab, hand, done) = (Lab::new(), Hand::default(), &Cell::new(0));
    let tasks = lab.tasks([(0, FOREVER), (0, FOREVER), (0, 0), (0, 2), (0, 0)]);
    let mut batch = pin!(tasks.settle_bounded(3).retries(u32::MAX).on_progress(|_| bump(done)));
    for _ in 0..10 {
        let before = lab.polls.get();
        assert!(hand.poll(&mut batch).is_pending() && hand.was_woken());
        assert!(lab.polls.get() - before <= A_FEW_HUNDRED);
    }
    assert_eq!(done.get(), 3);
}

#[test]
fn a_stream_of_ready_tasks_yields() {
    for limit in [1, 16, 4096] {
        let (hand, seen) = (Hand::default(), &Cell::new(0));
        let results =
            (0..20_000).map(|id| ready(Outcome::Ok(id))).settle_bounded(limit).into_stream();
        let mut consumer = results.map(|_| bump(seen)).collect::<()>();
        assert!(hand.poll(&mut consumer).is_pending() && hand.was_woken());
        assert!(seen.get() <= A_FEW_HUNDRED);
        assert_eq!((hand.run(&mut consumer), seen.get()), (Poll::Ready(()), 20_000));
    }
}

#[test]
fn a_blocked_batch_rests_and_polls_only_what_was_woken() {
    let (hand, polls) = (Hand::default(), &Cell::new(0));
    let (mut senders, receivers): (Vec<_>, Vec<_>) =
        (0..1000).map(|_| oneshot::channel::<()>()).unzip();
    let counted = |mut receiver: oneshot::Receiver<()>| {
        poll_fn(move |cx| {
            bump(polls);
            receiver.poll_unpin(cx)
        })
    };
    let mut batch = pin!(receivers.into_iter().map(counted).join_bounded(1000));
    assert!(hand.run(&mut batch).is_pending());
    assert!(hand.run(&mut batch).is_pending());
    assert_eq!(polls.get(), 1000);

    senders.swap_remove(500).send(()).unwrap();
    assert!(hand.was_woken() && hand.run(&mut batch).is_pending());
    assert_eq!(polls.get(), 1001);

    drop(senders);
    assert!(hand.poll(&mut batch).is_pending() && hand.was_woken());
    assert!((1..=A_FEW_HUNDRED).contains(&(polls.get() - 1001)), "{polls:?}");
    assert!(hand.run(&mut batch).is_ready());
    assert_eq!(polls.get(), 2000);
}

#[test]
fn tasks_that_keep_waking_themselves_all_get_started_in_linear_work() {
    for count in [2, 130, 258, 5000] {
        let (started, polls) = (&Cell::new(0), &Cell::new(0));
        let tasks = (0..count)
            .inspect(|_| bump(started))
            .map(|_| spin_until(move || started.get() == count, polls));
        assert!(Hand::default().run(pin!(tasks.join_bounded(count))).is_ready());
        assert!(polls.get() <= 6 * count, "{} polls for {count}", polls.get());
    }
}

#[tokio::test(start_paused = true)]
async fn forty_thousand_tokio_timers_take_at_most_six_polls_each() {
    let lab = Lab::new();
    let results = lab.tasks(vec![(10, 0); 40_000]).try_all_bounded(usize::MAX).await;
    assert_eq!((results.unwrap().len(), lab.now()), (40_000, 10));
    assert!(lab.polls.get() <= 6 * 40_000, "{} polls", lab.polls.get());
}

#[test]
fn a_burst_of_input_after_a_lull_is_started_over_several_polls() {
    let (hand, polls, lull) = (Hand::default(), &Cell::new(0), &Cell::new(false));
    let (sender, input) = futures::channel::mpsc::unbounded();
    let mut batch = pin!(input.join_bounded(usize::MAX));
    let burst = |ends: bool| {
        for _ in 0..5000 {
            sender.unbounded_send(spin_until(move || ends && lull.get(), polls)).unwrap();
        }
    };
    burst(true);
    (0..200).for_each(|_| assert!(hand.poll(&mut batch).is_pending()));
    lull.set(true);
    assert!(hand.run(&mut batch).is_pending());

    burst(false);
    polls.set(0);
    assert!(hand.poll(&mut batch).is_pending() && hand.was_woken());
    assert!((1..=A_FEW_HUNDRED).contains(&polls.get()), "{polls:?}");
}

#[test]
fn a_task_that_arrives_after_a_lull_is_polled_only_when_it_is_woken() {
    let (hand, polls) = (Hand::default(), &Cell::new(0));
    let (sender, input) = futures::channel::mpsc::unbounded();
    let mut batch = pin!(input.join_bounded(8));
    for arrived in 0..8 {
        assert!(hand.run(&mut batch).is_pending());
        assert_eq!(polls.get(), arrived);
        let rests = poll_fn(|_| {
            bump(polls);
            Poll::<()>::Pending
        });
        sender.unbounded_send(rests).unwrap();
    }
}

#[test]
fn a_task_that_retries_at_once_lets_every_other_task_end() {
    const TASKS: usize = 40;
    let forms = ["awaited", "stream", "ordered", "input stream", "priority", "adaptive", "refused"];
    for (form, limit) in forms.into_iter().flat_map(|form| [(form, 2), (form, 5), (form, 100)]) {
        // How often the hot task's attempts yield, and how often those of the others do.
        for (hot_yields, yields) in [(0, 0), (0, 1), (0, 3), (1, 0), (1, 1)] {
            let (done, tries) = (&Cell::new(0), &Cell::new(0));
            let attempt = move |id| async move {
                for _ in 0..if id == 4 { hot_yields } else { yields } {
                    smol::future::yield_now().await;
                }
                bump(if id == 4 { tries } else { done });
                if id == 4 && done.get() < TASKS - 1 { failed(1) } else { Ok(id) }
            };
            let tasks = (0..TASKS).map(|id| move || attempt(id));
            let input = stream::iter(tasks.clone());
            let batch = tasks.settle_bounded(limit).retries(100_000);
            let batch = match form {
                "awaited" => batch.map(drop).boxed_local(),
                "stream" => batch.into_stream().count().map(drop).boxed_local(),
                "ordered" => batch.into_ordered_stream(TASKS).count().map(drop).boxed_local(),
                "priority" => batch.priority_by(|index| index == 4).map(drop).boxed_local(),
                "input stream" => {
                    input.settle_bounded(limit).retries(100_000).map(drop).boxed_local()
                }
                _ => batch.adaptive(|_| form == "refused").map(drop).boxed_local(),
            };
            smol::block_on(batch);
            assert!(
                tries.get() <= A_FEW_HUNDRED * TASKS,
                "{tries:?}: {form}, limit {limit}, yields {hot_yields} and {yields}"
            );
        }
    }
}

#[test]
fn a_consumer_that_does_ready_work_alongside_yields() {
    for (limit, window) in [(1, None), (8, None), (4096, None), (8, Some(8)), (8, Some(4096))] {
        let (hand, seen) = (Hand::default(), &Cell::new(0));
        let batch = (0..20_000).map(|id| ready(Outcome::Ok(id))).settle_bounded(limit);
        let mut results = match window {
            Some(window) => batch.into_ordered_stream(window),
            None => batch.into_stream(),
        };
        let mut consumer = pin!(async {
            while results.next().await.is_some() {
                results.alongside(async { bump(seen) }).await;
            }
        });
        let mut total = 0;
        loop {
            let polled = hand.poll(&mut consumer);
            assert!(seen.get() <= A_FEW_HUNDRED, "{seen:?} at limit {limit}, window {window:?}");
            total += seen.take();
            if polled.is_ready() {
                break;
            }
            assert!(hand.was_woken());
        }
        assert_eq!(total, 20_000);
    }
}

#[test]
fn ready_tasks_do_not_starve_a_task_that_retries_at_once() {
    let lab = Lab::new();
    let tasks = lab.tasks((0..100_000).map(|id| (0, if id == 0 { FOREVER } else { 0 })));
    let all = Hand::default().run(pin!(tasks.try_all_bounded(4).retries(100)));
    assert_eq!(all, Poll::Ready(Err(TaskError::Failed(101))));
    assert!(lab.taken.get() <= 100, "{:?}", lab.taken);
}
