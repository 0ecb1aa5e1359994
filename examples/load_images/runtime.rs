//! The threads, whose number doesn't grow with `--limit`.

use std::num::NonZeroUsize;
use std::time::Duration;

/// Images are decoded on a pool of their own, which bounds the memory that this takes.
pub const DECODERS: NonZeroUsize = NonZeroUsize::new(3).unwrap();

/// For looking up hosts and writing files.
const IO_THREADS: usize = 16;

pub fn block_on<T>(main: impl Future<Output = T>) -> T {
    // glibc would reserve 64 MiB of addresses for each thread, and so use up a `ulimit -v`.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: no other thread has started yet.
    let _ = unsafe { libc::mallopt(libc::M_ARENA_MAX, 2) };
    blocking::set_max_blocking_threads(DECODERS);
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.max_blocking_threads(IO_THREADS).enable_all().build();
    let runtime = runtime.expect("a process can open a few files at its start");

    let output = runtime.block_on(main);
    // The writes of cancelled attempts remove their files as they end. A lookup may hang, though.
    runtime.shutdown_timeout(Duration::from_secs(5));
    output
}
