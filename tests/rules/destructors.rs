//! A destructor that panics leaks nothing else, whatever the input, the output and the ending.

use crate::support::*;
use futures::future::LocalBoxFuture;
use futures_settle::compose;
use std::panic::{AssertUnwindSafe, resume_unwind};

#[derive(Clone, Copy, Debug, PartialEq)]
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
    alive: Cell<usize>,
}

struct Token<'a>(&'a Case, Part, usize);

impl Drop for Token<'_> {
    fn drop(&mut self) {
        let Self(case, part, id) = *self;
        case.alive.set(case.alive.get() - 1);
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
    fn token(&self, part: Part, id: usize) -> Token<'_> {
        bump(&self.alive);
        Token(self, part, id)
    }

    /// Midway, a third of the tasks run, a third have a value, and a third wait to retry.
    fn attempt(&self, id: usize, is_first: bool) -> LocalBoxFuture<'_, Tokens<'_>> {
        let is_final = id == 3 && self.ending == Ending::Error;
        let mut work = Box::pin(async move {
            if id % 3 == 0 {
                sleep(if is_final { MIDWAY } else { 2 * MIDWAY }).await;
            }
            let token = self.token(Part::Result, id);
            let fails = is_final || (id % 3 == 2 && is_first);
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
                let case = Case { limit, ending, bomb: Cell::new(Some(bomb)), alive: Cell::new(0) };
                let run = async { tokio::time::timeout(case.time_of(Drop), batch(&case)).await };
                let panicked = AssertUnwindSafe(run).catch_unwind().await.is_err();
                let about = format!("{name}, limit {limit}, {ending:?}, {bomb:?}");
                assert_eq!(case.alive.get(), 0, "leaked: {about}");
                assert_eq!(panicked, case.bomb.get().is_none(), "the panic: {about}");
                assert!(panicked || bomb.0 == Part::Result, "no panic: {about}");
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
        let bomb = Cell::new(Some((Part::Attempt, id)));
        let case = Case { limit: 150, ending: Ending::Drop, bomb, alive: Cell::new(0) };
        let scheduler = futures_settle::Scheduler::new(case.limit);
        let jobs = case.tasks().map(|task| scheduler.run(task));
        let run = async { tokio::time::timeout(MIDWAY, jobs.join_bounded(case.limit)).await };
        assert!(AssertUnwindSafe(run).catch_unwind().await.is_err());
        assert_eq!((scheduler.running(), case.alive.get()), (0, 0));
    }
}
