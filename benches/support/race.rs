//! The stopwatch.

use std::time::Instant;

/// One way to do a job.
pub type Contender<'a> = Box<dyn FnMut() + 'a>;

/// Nanoseconds a unit for each contender: the best of 25 runs, since a shared machine only ever adds
/// time. They take turns, so that drift hits all alike.
pub fn race(units: usize, contenders: &mut [Contender<'_>]) -> Vec<f64> {
    best_of(25, units, contenders)
}

pub fn best_of(runs: usize, units: usize, contenders: &mut [Contender<'_>]) -> Vec<f64> {
    let mut best = vec![f64::INFINITY; contenders.len()];
    for _ in 0..runs {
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

pub fn cells(times: &[f64]) -> String {
    times.iter().map(|time| format!("{time:.1}")).collect::<Vec<_>>().join(" | ")
}
