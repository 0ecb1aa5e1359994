pub use futures::{FutureExt, Stream, StreamExt, stream};
pub use futures_settle::{Backoff, Interrupted, IteratorExt, TaskError, TaskStreamExt};
pub use std::cell::{Cell, RefCell};
pub use std::future::{pending, poll_fn, ready};
pub use std::pin::{Pin, pin};
pub use std::task::{Context, Poll};
pub use std::time::Duration;
pub use tokio::time::sleep;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use tokio::time::Instant;

/// A failure holds the number of the attempt, from 1.
pub type Error = TaskError<u32>;
pub type Outcome = Result<usize, Error>;

pub const CANCELLED: Outcome = Err(TaskError::Interrupted(Interrupted::Cancelled));
pub const TIMED_OUT: Outcome = Err(TaskError::Interrupted(Interrupted::TimedOut));
pub const FOREVER: u32 = u32::MAX;
/// The most attempts that one poll may run, and the most results that a stream may be ahead.
pub const A_FEW_HUNDRED: usize = 600;

pub fn failed(attempt: u32) -> Outcome {
    Err(TaskError::Failed(attempt))
}

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub fn bump(count: &Cell<usize>) {
    count.set(count.get() + 1);
}

/// Counts its own drop.
pub struct Tracked<'a>(pub &'a Cell<usize>);

impl Drop for Tracked<'_> {
    fn drop(&mut self) {
        bump(self.0);
    }
}

/// Makes tasks, and counts what happens to them.
pub struct Lab {
    began: Instant,
    starts: RefCell<Vec<(usize, u64)>>,
    pub taken: Cell<usize>,
    pub polls: Cell<usize>,
    pub attempts_dropped: Cell<usize>,
    pub factories_dropped: Cell<usize>,
    pub most_running: Cell<usize>,
}

impl Lab {
    pub fn new() -> Self {
        Self {
            began: Instant::now(),
            starts: RefCell::default(),
            taken: Cell::new(0),
            polls: Cell::new(0),
            attempts_dropped: Cell::new(0),
            factories_dropped: Cell::new(0),
            most_running: Cell::new(0),
        }
    }

    pub fn now(&self) -> u64 {
        self.began.elapsed().as_millis() as u64
    }

    /// The task and the millisecond of each attempt.
    pub fn starts(&self) -> Vec<(usize, u64)> {
        self.starts.borrow().clone()
    }

    pub fn running(&self) -> usize {
        self.starts.borrow().len() - self.attempts_dropped.get()
    }

    /// A factory whose attempts take `millis`, and of which the first `failures` fail.
    pub fn task<'a>(
        &'a self,
        id: usize,
        millis: u64,
        failures: u32,
    ) -> impl FnMut() -> Attempt<'a> {
        bump(&self.taken);
        let (tracked, mut attempt) = (Tracked(&self.factories_dropped), 0);
        move || {
            let _owned = &tracked;
            attempt += 1;
            self.starts.borrow_mut().push((id, self.now()));
            self.most_running.set(self.most_running.get().max(self.running()));
            Attempt {
                polls: &self.polls,
                timer: (millis > 0).then(|| Box::pin(sleep(ms(millis)))),
                outcome: Some(if attempt <= failures { failed(attempt) } else { Ok(id) }),
                _tracked: Tracked(&self.attempts_dropped),
            }
        }
    }

    /// A task for each `(millis, failures)`.
    pub fn tasks<'a>(
        &'a self,
        plan: impl IntoIterator<Item = (u64, u32)>,
    ) -> impl Iterator<Item = impl FnMut() -> Attempt<'a>> {
        plan.into_iter().enumerate().map(|(id, (millis, failures))| self.task(id, millis, failures))
    }

    #[track_caller]
    pub fn assert_all_dropped(&self) {
        assert_eq!((self.running(), self.factories_dropped.get()), (0, self.taken.get()));
    }
}

pub struct Attempt<'a> {
    polls: &'a Cell<usize>,
    timer: Option<Pin<Box<tokio::time::Sleep>>>,
    outcome: Option<Outcome>,
    _tracked: Tracked<'a>,
}

impl Future for Attempt<'_> {
    type Output = Outcome;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Outcome> {
        bump(self.polls);
        if let Some(timer) = &mut self.timer {
            std::task::ready!(timer.poll_unpin(cx));
        }
        Poll::Ready(self.outcome.take().expect("polled after it completed"))
    }
}

/// Polls by hand, and counts the wakes that it gets.
#[derive(Default)]
pub struct Hand(Arc<Wakes>);

#[derive(Default)]
struct Wakes(AtomicUsize);

impl std::task::Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

impl Hand {
    pub fn poll<F: Future + Unpin>(&self, mut future: F) -> Poll<F::Output> {
        self.0.0.store(0, SeqCst);
        future.poll_unpin(&mut Context::from_waker(&self.0.clone().into()))
    }

    pub fn was_woken(&self) -> bool {
        self.0.0.load(SeqCst) > 0
    }

    /// Polls until `future` completes or stops waking itself.
    pub fn run<F: Future + Unpin>(&self, mut future: F) -> Poll<F::Output> {
        for _ in 0..100_000 {
            let polled = self.poll(&mut future);
            if polled.is_ready() || !self.was_woken() {
                return polled;
            }
        }
        panic!("it spins");
    }
}

#[track_caller]
pub fn panic_message<R>(run: impl FnOnce() -> R) -> String {
    let payload = catch_unwind(AssertUnwindSafe(run)).map(drop).expect_err("it should panic");
    payload
        .downcast_ref::<&str>()
        .map_or_else(|| payload.downcast_ref::<String>().unwrap().clone(), |&text| text.into())
}

/// An iterator with a `size_hint` of its own choosing, which must not be asked after its end.
pub struct Claims<I>(pub Option<I>, pub (usize, Option<usize>));

impl<I: Iterator> Iterator for Claims<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        let next = self.0.as_mut().expect("asked again after its end").next();
        self.0.take_if(|_| next.is_none());
        next
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.1
    }
}

pub const FALSE_HINTS: [(usize, Option<usize>); 5] =
    [(usize::MAX, None), (usize::MAX, Some(usize::MAX)), (0, Some(0)), (1, Some(1)), (9, Some(2))];
