//! Runs a scenario on embassy-executor, and reports through QEMU's exit status.

#![no_std]
#![no_main]

mod heap;
mod systick;
#[cfg_attr(feature = "embassy", path = "embassy_timer.rs")]
mod timer;

use cortex_m_semihosting::debug;
use embassy_executor::Spawner;
use panic_semihosting as _; // prints the message and exits with a failure

#[embassy_executor::main]
async fn main(_spawner: Spawner) {
    heap::init();
    systick::start(cortex_m::Peripherals::take().unwrap().SYST);

    // Keeps the timer and the heap in a firmware without a scenario.
    timer::sleep(core::time::Duration::from_millis(1)).await;
    // With `if cfg!(..)` a scenario would stay in the binary, as a state of this future.
    #[cfg(feature = "basic")]
    if let Err(mismatch) = scenario::basic::run(timer::sleep).await {
        panic!("{mismatch}");
    }
    #[cfg(feature = "paced")]
    if let Err(mismatch) = scenario::paced::run(timer::sleep).await {
        panic!("{mismatch}");
    }
    #[cfg(feature = "crowded")]
    if let Err(mismatch) = scenario::crowded::run(timer::sleep).await {
        panic!("{mismatch}");
    }
    debug::exit(debug::EXIT_SUCCESS);
}
