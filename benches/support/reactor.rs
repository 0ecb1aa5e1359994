//! The batch benchmark's executor, and its kinds of task.

use fastrand::Rng;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::hint::black_box;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};

pub type Outcome = Result<u64, u32>;

/// Which of the waiting tasks are woken when the executor has nothing to do.
#[derive(Clone, Copy)]
pub enum Wakes {
    Oldest(usize),
    Random(usize),
}

/// Stands in for a reactor: it holds the wakers of waiting tasks.
pub struct Reactor {
    wakes: Wakes,
    waiting: RefCell<VecDeque<(usize, Waker)>>,
    /// By task, so that a spurious poll completes nothing.
    fired: Vec<Cell<bool>>,
}

impl Reactor {
    pub fn new(tasks: usize, wakes: Wakes) -> Self {
        Self { wakes, waiting: RefCell::default(), fired: vec![Cell::new(false); tasks] }
    }

    /// Completes once the reactor has woken task `id`.
    pub fn wait(&self, id: usize) -> Wait<'_> {
        Wait { reactor: self, id, registered: false }
    }

    /// Polls `future` whenever it is woken, and wakes waiting tasks whenever it is not.
    pub fn run<F: Future>(&self, future: F) -> F::Output {
        let woken = Arc::new(Flag(AtomicBool::new(false)));
        let waker = Waker::from(woken.clone());
        let mut rng = Rng::with_seed(1);
        let mut future = pin!(future);
        loop {
            if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
                return output;
            }
            if !woken.0.load(Ordering::Acquire) {
                self.fire(&mut rng);
            }
            assert!(woken.0.swap(false, Ordering::AcqRel), "the future hangs");
        }
    }

    fn fire(&self, rng: &mut Rng) {
        let mut waiting = self.waiting.borrow_mut();
        let (Wakes::Oldest(count) | Wakes::Random(count)) = self.wakes;
        for _ in 0..count.min(waiting.len()) {
            let len = waiting.len();
            let next = match self.wakes {
                Wakes::Oldest(_) => waiting.pop_front(),
                Wakes::Random(_) => waiting.swap_remove_back(rng.usize(..len)),
            };
            let (id, waker) = next.unwrap();
            self.fired[id].set(true);
            waker.wake();
        }
    }
}

struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.0.swap(true, Ordering::AcqRel);
    }
}

pub struct Wait<'a> {
    reactor: &'a Reactor,
    id: usize,
    registered: bool,
}

impl Future for Wait<'_> {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if !std::mem::replace(&mut self.registered, true) {
            self.reactor.waiting.borrow_mut().push_back((self.id, cx.waker().clone()));
        } else if self.reactor.fired[self.id].take() {
            return Poll::Ready(());
        }
        Poll::Pending
    }
}

pub async fn ready(id: usize) -> Outcome {
    Ok(black_box(id as u64))
}

pub async fn wakes_itself(id: usize) -> Outcome {
    let mut woke = false;
    std::future::poll_fn(|cx| {
        if std::mem::replace(&mut woke, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
    Ok(black_box(id as u64))
}

pub async fn woken(reactor: &Reactor, id: usize, fails: bool) -> Outcome {
    reactor.wait(id).await;
    if fails { Err(503) } else { Ok(black_box(id as u64)) }
}
