//! A destructor that panics leaks nothing else, whatever the input, the output and the ending.

use crate::support::*;
use futures::future::LocalBoxFuture;
use futures_settle::{Rate, compose};
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Part {
    Factory,
    Attempt,
    /// A value or an error.
    Result,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    Finish,
    Drop,
    Error,
    Timeout,
    Stop,
    Cancel,
}

/// When a batch is ended early. Its slow tasks take twice as long.
const MIDWAY: Duration = Duration::from_millis(50);

/// One batch, in which the destructor of one part of one task panics.
struct Case {
    limit: usize,
    ending: Ending,
    /// Taken when it goes off, since a second panic would abort.
    bomb: Cell<Option<(Part, usize)>>,
    alive: RefCell<HashMap<(Part, usize), usize>>,
}

struct Token<'a>(&'a Case, Part, usize);

impl Drop for Token<'_> {
    fn drop(&mut self) {
        let Self(case, part, id) = *self;
        *case.alive.borrow_mut().get_mut(&(part, id)).unwrap() -= 1;
        if case.bomb.get() == Some((part, id)) {
            case.bomb.set(None);
            resume_unwind(Box::new(()));
        }
    }
}

struct Failure<'a> {
    is_final: bool,
    _token: Option<Token<'a>>,
}

impl From<Interrupted> for Failure<'_> {
    fn from(_: Interrupted) -> Self {
        Self { is_final: true, _token: None }
    }
}

type Tokens<'a> = Result<Token<'a>, Failure<'a>>;

impl Case {
    fn new(limit: usize, ending: Ending, bomb: (Part, usize)) -> Self {
        Self { limit, ending, bomb: Cell::new(Some(bomb)), alive: RefCell::default() }
    }

    fn leaked(&self) -> Vec<(Part, usize)> {
        self.alive.borrow().iter().filter(|(_, count)| **count > 0).map(|(part, _)| *part).collect()
    }

    fn token(&self, part: Part, id: usize) -> Token<'_> {
        *self.alive.borrow_mut().entry((part, id)).or_default() += 1;
        Token(self, part, id)
    }

    /// Midway, a third of the tasks run, a third have a value, and a third wait to retry.
    fn attempt(&self, id: usize, is_first: bool) -> LocalBoxFuture<'_, Tokens<'_>> {
        let is_final = id == 3 && self.ending == Ending::Error;
        let mut work = Box::pin(async move {
            if id % 3 == 0 {
                sleep(if is_final { MIDWAY } else { 2 * MIDWAY }).await;
            }
            if is_final {
                return Err(Failure { is_final, _token: None });
            }
            let (token, fails) = (self.token(Part::Result, id), id % 3 == 2 && is_first);
            if fails { Err(Failure { is_final, _token: Some(token) }) } else { Ok(token) }
        });
        // Outside the `async` block, so that it is the batch that drops it.
        let token = self.token(Part::Attempt, id);
        poll_fn(move |cx| (&token, work.as_mut().poll(cx)).1).boxed_local()
    }

    fn tasks<'a>(&'a self) -> impl Iterator<Item = impl FnMut() -> LocalBoxFuture<'a, Tokens<'a>>> {
        (0..2 * self.limit).map(move |id| {
            let (token, mut is_first) = (self.token(Part::Factory, id), true);
            move || self.attempt(token.id(), std::mem::take(&mut is_first))
        })
    }

    fn time_of(&self, ending: Ending) -> Duration {
        if self.ending == ending { MIDWAY } else { 1000 * MIDWAY }
    }
}

impl Token<'_> {
    fn id(&self) -> usize {
        self.2
    }
}

async fn assert_no_leak(name: &str, batch: impl Fn(&Case) -> LocalBoxFuture<'_, ()>) {
    use Ending::*;
    for limit in [6, 150] {
        for ending in [Finish, Drop, Error, Timeout, Stop, Cancel] {
            let ids = [0, 1, 2, limit - 3, limit - 2, limit - 1];
            let parts = [Part::Factory, Part::Attempt, Part::Result];
            for bomb in parts.into_iter().flat_map(|part| ids.map(|id| (part, id))) {
                let case = Case::new(limit, ending, bomb);
                let run = async { tokio::time::timeout(case.time_of(Drop), batch(&case)).await };
                let panicked = AssertUnwindSafe(run).catch_unwind().await.is_err();
                let about = format!("{name}, limit {limit}, {ending:?}, {bomb:?}");
                // When a closure's destructor panics, Rust itself leaks what its last call returned.
                let leaked = case.leaked();
                assert!(leaked.iter().all(|&(_, id)| id == bomb.1), "leaked {leaked:?}: {about}");
                assert_eq!(panicked, case.bomb.get().is_none(), "the panic: {about}");
                assert!(panicked || bomb != (Part::Attempt, 0), "no panic: {about}");
            }
        }
    }
}

/// Adds what the endings need, apart from a stop, which not every chain can have.
macro_rules! with_options {
    ($case:ident, $batch:expr) => {
        $batch
            .retries(1)
            .retry_if(|failure| !failure.is_final)
            .backoff(Backoff::constant(2 * MIDWAY))
            .attempt_timeout($case.time_of(Ending::Timeout))
            .cancel_on(sleep($case.time_of(Ending::Cancel)))
            .timer(sleep)
    };
}

/// Every output over one input.
macro_rules! assert_no_output_leaks {
    (|$case:ident| $input:expr) => {
        assert_no_leak("join", |$case| $input.join_bounded($case.limit).map(drop).boxed_local())
            .await;
        assert_no_leak("try_all", |$case| {
            with_options!($case, $input.try_all_bounded($case.limit)).map(drop).boxed_local()
        })
        .await;
        for output in ["settle", "stream", "ordered stream"] {
            assert_no_leak(output, |$case| {
                let batch = with_options!($case, $input.settle_bounded($case.limit));
                let batch = batch.stop_on(sleep($case.time_of(Ending::Stop)));
                match output {
                    "settle" => batch.map(drop).boxed_local(),
                    "stream" => batch.into_stream().count().map(drop).boxed_local(),
                    _ => batch.into_ordered_stream(usize::MAX).count().map(drop).boxed_local(),
                }
            })
            .await;
        }
    };
}

#[tokio::test(start_paused = true)]
async fn over_an_iterator() {
    assert_no_output_leaks!(|case| case.tasks());
}

#[tokio::test(start_paused = true)]
async fn over_a_stream() {
    assert_no_output_leaks!(|case| stream::iter(case.tasks()));
}

#[tokio::test(start_paused = true)]
async fn by_priority() {
    assert_no_leak("settle", |case| {
        let batch = case.tasks().settle_bounded(case.limit).priority_by(std::cmp::Reverse);
        with_options!(case, batch).map(drop).boxed_local()
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn while_tasks_wait_for_a_rate_or_a_key() {
    for output in ["settle", "stream"] {
        assert_no_leak(output, |case| {
            // An item is cloned for each attempt, so it shares its token.
            let items = (0..2 * case.limit).map(|id| Rc::new(case.token(Part::Factory, id)));
            let tasks = items.map_task(|item| case.attempt(item.id(), true));
            let batch = with_options!(case, tasks.settle_bounded(case.limit))
                .limit_per_key(case.limit / 6, |item| item.id() % 3)
                .rate_limit(Rate::new(case.limit as u32, MIDWAY).burst(u32::MAX))
                .with_permit(|| ready(case.token(Part::Attempt, usize::MAX)))
                .stop_on(sleep(case.time_of(Ending::Stop)))
                .with_items();
            match output {
                "settle" => batch.map(drop).boxed_local(),
                _ => batch.into_stream().count().map(drop).boxed_local(),
            }
        })
        .await;
    }
}

#[test]
fn a_factory_that_panics_in_its_destructor_leaks_not_even_its_own_result() {
    let case = Case::new(1, Ending::Finish, (Part::Factory, 1));
    let batch = case.tasks().skip(1).settle_bounded(1).retries(1);
    assert!(AssertUnwindSafe(batch).catch_unwind().now_or_never().unwrap().is_err());
    assert_eq!(case.leaked(), []);
}

#[test]
fn a_value_that_panics_in_its_destructor_does_not_leak_the_error_of_try_all() {
    let case = Case::new(1, Ending::Error, (Part::Result, 0));
    let results = [Ok(case.token(Part::Result, 0)), Err(case.token(Part::Result, 1))];
    let batch = results.into_iter().map(ready).try_all_bounded(1);
    assert!(AssertUnwindSafe(batch).catch_unwind().now_or_never().unwrap().is_err());
    assert_eq!(case.leaked(), []);
}

#[tokio::test(start_paused = true)]
async fn in_compose() {
    assert_no_leak("parallel", |case| compose::parallel(case.tasks()).map(drop).boxed_local())
        .await;
    assert_no_leak("batch", |case| {
        compose::batch(case.tasks(), case.limit).map(drop).boxed_local()
    })
    .await;
}

#[cfg(feature = "std")]
#[tokio::test(start_paused = true)]
async fn the_other_tasks_give_their_scheduler_its_slots_back() {
    for id in [0, 3, 147] {
        let case = Case::new(150, Ending::Drop, (Part::Attempt, id));
        let scheduler = futures_settle::Scheduler::new(case.limit);
        let jobs = case.tasks().map(|task| scheduler.run(task));
        let run = async { tokio::time::timeout(MIDWAY, jobs.join_bounded(case.limit)).await };
        assert!(AssertUnwindSafe(run).catch_unwind().await.is_err());
        assert_eq!((scheduler.running(), case.leaked()), (0, vec![]));
    }
}

#[cfg(feature = "std")]
#[test]
fn many_destructors_that_panic_end_in_one_panic() {
    struct Bomb<'a>(&'a Cell<usize>);
    impl Drop for Bomb<'_> {
        fn drop(&mut self) {
            bump(self.0);
            resume_unwind(Box::new(()));
        }
    }
    for cancels in [false, true] {
        let (dropped, (cancel, signal)) = (&Cell::new(0), futures::channel::oneshot::channel());
        let factory = |bomb| move || (&bomb, pending::<Outcome>()).1;
        let batch = (0..3).map(|_| factory(Bomb(dropped))).settle_bounded(3).retries(1);
        let mut batch = Box::pin(batch.cancel_on(signal));
        assert!(Hand::default().run(&mut batch).is_pending());
        cancel.send(()).unwrap();
        let end = AssertUnwindSafe(|| cancels.then(|| batch.now_or_never()));
        assert!(std::panic::catch_unwind(end).is_err());
        assert_eq!(dropped.get(), 3);
    }
}
