//! The allocator.

use core::mem::MaybeUninit;
use embedded_alloc::LlffHeap;

const SIZE: usize =
    if cfg!(any(feature = "paced", feature = "crowded")) { 10 * 1024 } else { 4 * 1024 };

#[global_allocator]
static HEAP: LlffHeap = LlffHeap::empty();

pub fn init() {
    let memory = cortex_m::singleton!(: MaybeUninit<[u8; SIZE]> = MaybeUninit::uninit()).unwrap();
    // SAFETY: `singleton!` hands out this static memory only once.
    unsafe { HEAP.init(memory.as_mut_ptr() as usize, SIZE) }
}
