//! A debug build gives every temporary its own room on the stack, so copies of a job add up.

use crate::support::*;
use futures::executor::block_on;
use futures_settle::Scheduler;

const SIZE: usize = 64 * 1024;

/// Waits once. Unlike an `async` block, it needs no stack to be polled.
struct Large([u8; SIZE]);

impl Future for Large {
    type Output = Result<u8, ()>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        if self.0[0] == 0 {
            self.0[0] = 1;
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        Poll::Ready(Ok(self.0[SIZE - 1]))
    }
}

fn large() -> Large {
    let mut large = Large([0; SIZE]);
    large.0[SIZE - 1] = 7;
    large
}

/// A factory that is as large as its future.
fn large_factory() -> impl FnOnce() -> Large {
    let large = large();
    move || large
}

/// Threads get 2 MiB by default. What `kib` leaves of that is the margin for the caller's frames.
fn on_a_stack_of(kib: usize, test: fn(Scheduler)) {
    let thread = std::thread::Builder::new().stack_size(kib * 1024);
    thread.spawn(move || test(Scheduler::new(1))).unwrap().join().unwrap();
}

macro_rules! tests_with {
    ($kind:ident, $task:expr) => {
        mod $kind {
            use super::*;

            #[test]
            fn runs_with_every_option() {
                on_a_stack_of(1024, |scheduler| {
                    let (job, _) = scheduler.run($task).priority(1).weight(2).cancellable();
                    assert_eq!(block_on(job), Ok(Ok(7)));
                });
            }

            #[test]
            fn runs_through_try_run() {
                on_a_stack_of(1280, |scheduler| {
                    let job = scheduler.try_run($task, 1).unwrap();
                    let (job, _) = job.priority(1).weight(2).cancellable();
                    assert_eq!(block_on(job), Ok(Ok(7)));
                });
            }

            #[test]
            fn runs_through_try_run_in_a_batch() {
                on_a_stack_of(1920, |scheduler| {
                    let admit = || scheduler.try_run($task, 3).unwrap();
                    let job = |_| admit().priority(1).weight(2).cancellable().0;
                    assert_eq!(block_on((0..3).map(job).settle_bounded(2)), vec![Ok(Ok(7)); 3]);
                });
            }

            #[test]
            fn runs_in_a_batch() {
                on_a_stack_of(1792, |scheduler| {
                    let job = |_| scheduler.run($task).priority(1).weight(2).cancellable().0;
                    assert_eq!(block_on((0..3).map(job).settle_bounded(2)), vec![Ok(Ok(7)); 3]);
                });
            }
        }
    };
}

tests_with!(a_future, large());
tests_with!(a_small_factory, large);
tests_with!(a_large_factory, large_factory());

#[test]
fn a_job_has_room_for_its_task_or_its_future_and_not_both() {
    let scheduler = Scheduler::new(1);
    let sizes = [
        size_of_val(&scheduler.run(large())),
        size_of_val(&scheduler.run(large)),
        size_of_val(&scheduler.run(large_factory())),
    ];
    assert!(sizes.iter().all(|&size| size <= SIZE + 64), "{sizes:?}");
}
