//! Where sleeps come from.

use core::time::Duration;

pub trait Timer<Sleep> {
    /// Called before the first task, if the chain uses the timer.
    fn prepare() {}

    fn sleep(&mut self, duration: Duration) -> Sleep;
}

pub struct SleepFn<F>(pub(crate) F);

impl<F: FnMut(Duration) -> S, S> Timer<S> for SleepFn<F> {
    fn sleep(&mut self, duration: Duration) -> S {
        self.0(duration)
    }
}

pub struct DefaultTimer;

#[cfg(all(feature = "async-io", not(target_family = "wasm")))]
pub(crate) type DefaultSleep = async_io::Timer;

#[cfg(all(feature = "async-io", not(target_family = "wasm")))]
impl Timer<DefaultSleep> for DefaultTimer {
    /// The reactor needs file descriptors, and starts on first use. By the first backoff, the tasks
    /// may have used them all up.
    fn prepare() {
        use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
        use futures::FutureExt;

        static STARTED: AtomicBool = AtomicBool::new(false);
        if !STARTED.load(Relaxed) {
            async_io::Timer::after(Duration::from_secs(3600)).now_or_never();
            STARTED.store(true, Relaxed);
        }
    }

    fn sleep(&mut self, duration: Duration) -> DefaultSleep {
        async_io::Timer::after(duration)
    }
}

#[cfg(not(all(feature = "async-io", not(target_family = "wasm"))))]
pub(crate) type DefaultSleep = core::future::Pending<()>;

#[cfg(not(all(feature = "async-io", not(target_family = "wasm"))))]
impl Timer<DefaultSleep> for DefaultTimer {
    fn sleep(&mut self, _: Duration) -> DefaultSleep {
        unreachable!("without `HasTimer`, the batch can't be polled")
    }
}
