//! The interrupt that drives the timer.

use cortex_m::peripheral::{SYST, syst::SystClkSource};

/// A millisecond at the micro:bit's 16 MHz, and near enough on the LM3S6965.
const CYCLES_PER_TICK: u32 = 16_000;

pub fn start(mut systick: SYST) {
    systick.set_clock_source(SystClkSource::Core);
    systick.set_reload(CYCLES_PER_TICK - 1);
    systick.clear_current();
    systick.enable_interrupt();
    systick.enable_counter();
}
