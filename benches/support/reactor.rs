//! The batch benchmark's executor, and its kinds of task.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::hint::black_box;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};

pub type Outcome = Result<u64, u32>;

/// Stands in for a reactor: it holds the wakers of waiting tasks, oldest first.
#[derive(Default)]
pub struct Reactor {
    waiting: RefCell<VecDeque<Waker>>,
    registered: Cell<u64>,
    fired: Cell<u64>,
}

impl Reactor {
    /// Completes once the reactor has woken it, and not on a spurious poll.
    pub fn wait(&self) -> Wait<'_> {
        Wait { reactor: self, turn: None }
    }

    /// Polls `future` whenever it is woken, and wakes 64 waiting tasks whenever it is not.
    pub fn run<F: Future>(&self, future: F) -> F::Output {
        let woken = Arc::new(Flag(AtomicBool::new(false)));
        let waker = Waker::from(woken.clone());
        let mut future = pin!(future);
        loop {
            if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
                return output;
            }
            if !woken.0.load(Ordering::Acquire) {
                self.fire();
            }
            assert!(woken.0.swap(false, Ordering::AcqRel), "the future hangs");
        }
    }

    fn fire(&self) {
        let mut waiting = self.waiting.borrow_mut();
        let count = waiting.len().min(64);
        self.fired.set(self.fired.get() + count as u64);
        waiting.drain(..count).for_each(Waker::wake);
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
    turn: Option<u64>,
}

impl Future for Wait<'_> {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let reactor = self.reactor;
        match self.turn {
            Some(turn) if turn < reactor.fired.get() => return Poll::Ready(()),
            Some(_) => {}
            None => {
                self.turn = Some(reactor.registered.replace(reactor.registered.get() + 1));
                reactor.waiting.borrow_mut().push_back(cx.waker().clone());
            }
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
    reactor.wait().await;
    if fails { Err(503) } else { Ok(black_box(id as u64)) }
}
