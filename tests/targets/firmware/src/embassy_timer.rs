//! embassy-time's own `Timer`, on a driver that counts SysTick's interrupts.

use core::cell::{Cell, RefCell};
use core::task::Waker;
use core::time::Duration;
use cortex_m_rt::exception;
use critical_section::Mutex;
use embassy_time::Timer;
use embassy_time_driver::{Driver, time_driver_impl};
use embassy_time_queue_utils::Queue;

struct Ticks {
    now: Mutex<Cell<u64>>,
    queue: Mutex<RefCell<Queue>>,
}

time_driver_impl!(static TICKS: Ticks = Ticks {
    now: Mutex::new(Cell::new(0)),
    queue: Mutex::new(RefCell::new(Queue::new())),
});

impl Driver for Ticks {
    fn now(&self) -> u64 {
        critical_section::with(|section| self.now.borrow(section).get())
    }

    fn schedule_wake(&self, at: u64, waker: &Waker) {
        critical_section::with(|section| {
            self.queue.borrow_ref_mut(section).schedule_wake(at, waker)
        });
    }
}

pub fn sleep(duration: Duration) -> Timer {
    Timer::after(embassy_time::Duration::try_from(duration).unwrap())
}

#[exception]
fn SysTick() {
    critical_section::with(|section| {
        let now = TICKS.now.borrow(section);
        now.set(now.get() + 1);
        TICKS.queue.borrow_ref_mut(section).next_expiration(now.get());
    });
}
