//! Runs the scenario on embassy-executor, and reports through QEMU's exit status.

#![no_std]
#![no_main]

mod heap;
mod timer;

use cortex_m_semihosting::debug;
use embassy_executor::Spawner;
use panic_semihosting as _; // prints the message and exits with a failure

#[embassy_executor::main]
async fn main(_spawner: Spawner) {
    heap::init();
    timer::start(cortex_m::Peripherals::take().unwrap().SYST);

    // The baseline sleeps so that it keeps the timer and the heap. With `if cfg!(..)` the batch
    // would stay in the binary, as a state of this future.
    #[cfg(feature = "baseline")]
    timer::sleep(core::time::Duration::from_millis(1)).await;
    #[cfg(not(feature = "baseline"))]
    if let Err(mismatch) = scenario::run(timer::sleep).await {
        panic!("{mismatch}");
    }
    debug::exit(debug::EXIT_SUCCESS);
}
