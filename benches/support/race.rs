//! What the speed benchmarks share: the workloads, the executor and the stopwatch.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::hint::black_box;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Instant;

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

/// One way to do a job.
pub type Contender<'a> = Box<dyn FnMut() + 'a>;

/// Nanoseconds a unit for each contender: the best of 25 runs, since a shared machine only ever adds
/// time. They take turns, so that drift hits all alike.
pub fn race(units: usize, contenders: &mut [Contender<'_>]) -> Vec<f64> {
    let mut best = vec![f64::INFINITY; contenders.len()];
    for _ in 0..25 {
        for (run, best) in contenders.iter_mut().zip(&mut best) {
            let began = Instant::now();
            run();
            *best = best.min(began.elapsed().as_nanos() as f64 / units as f64);
        }
    }
    best
}

/// Whether the command line, as in `cargo bench --bench batch -- ready`, asks for this row.
pub fn is_wanted(row: &str) -> bool {
    std::env::args()
        .skip(1)
        .find(|arg| !arg.starts_with('-'))
        .is_none_or(|filter| row.contains(&filter))
}

pub fn print_heading(title: &str, columns: &str) {
    println!("\n## {title}\n\n| {columns} |\n|{}", " --- |".repeat(columns.split('|').count()));
}

pub fn cells(times: &[f64]) -> String {
    times.iter().map(|time| format!("{time:.1}")).collect::<Vec<_>>().join(" | ")
}

/// How many times faster `ours` is than the fastest of `peers`.
pub fn lead(ours: f64, peers: &[f64]) -> f64 {
    peers.iter().copied().fold(f64::INFINITY, f64::min) / ours
}
