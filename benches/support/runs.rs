//! A row of a table of servers.

use super::case::{Case, Results};
use super::kinds::Kind;
use super::server::{Score, Server};
use std::ops::Range;

/// How one client did on every seed of a kind.
pub struct Runs(pub Vec<(Case, Score)>);

impl Runs {
    pub async fn of(
        kind: &Kind,
        seeds: u64,
        client: impl AsyncFn(&Case, &Server, Range<usize>) -> Results,
    ) -> Self {
        let mut runs = Vec::new();
        for case in (0..seeds).map(|seed| kind.draw(seed)) {
            let score = case.score(async |server, tasks| client(&case, server, tasks).await).await;
            runs.push((case, score));
        }
        Self(runs)
    }

    /// Lost, requests and time.
    pub fn cells(&self) -> [String; 3] {
        let lost: usize = self.0.iter().map(|(_, score)| score.lost).sum();
        let tasks: usize = self.0.iter().map(|(case, _)| case.tasks).sum();
        // Rounded up, so that only no loss at all reads as 0.
        let percent = (lost * 10_000).div_ceil(tasks) as f64 / 100.0;
        [
            if lost == 0 { "0".into() } else { format!("{percent:.2}%") },
            self.median_and_worst(|score| score.requests_a_task),
            self.median_and_worst(|score| score.time_over_ideal),
        ]
    }

    fn median_and_worst(&self, figure: fn(&Score) -> f64) -> String {
        let mut figures: Vec<_> = self.0.iter().map(|(_, score)| figure(score)).collect();
        figures.sort_by(f64::total_cmp);
        format!("{:.2} ({:.2})", figures[figures.len() / 2], figures[figures.len() - 1])
    }
}
