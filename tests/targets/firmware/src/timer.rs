//! A `sleep` on SysTick. Tasks are woken from the interrupt, as a real driver would wake them.

extern crate alloc;

use alloc::vec::Vec;
use core::cell::RefCell;
use core::future::poll_fn;
use core::task::{Poll, Waker};
use core::time::Duration;
use cortex_m_rt::exception;
use critical_section::Mutex;

struct Clock {
    now: u32,
    alarms: Vec<(u32, Waker)>,
}

fn with_clock<T>(action: impl FnOnce(&mut Clock) -> T) -> T {
    static CLOCK: Mutex<RefCell<Clock>> =
        Mutex::new(RefCell::new(Clock { now: 0, alarms: Vec::new() }));
    critical_section::with(|section| action(&mut CLOCK.borrow_ref_mut(section)))
}

pub fn sleep(duration: Duration) -> impl Future<Output = ()> {
    let deadline = with_clock(|clock| clock.now) + duration.as_micros().div_ceil(1000) as u32;
    poll_fn(move |cx| {
        with_clock(|clock| {
            if clock.now >= deadline {
                return Poll::Ready(());
            }
            clock.alarms.push((deadline, cx.waker().clone()));
            Poll::Pending
        })
    })
}

#[exception]
fn SysTick() {
    with_clock(|Clock { now, alarms }| {
        *now += 1;
        for (_, waker) in alarms.extract_if(.., |(deadline, _)| *deadline <= *now) {
            waker.wake();
        }
    });
}
