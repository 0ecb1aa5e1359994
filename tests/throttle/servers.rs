//! Separate callers, on the servers of the benchmarks.

use crate::support::callers::through_a_throttle;
use crate::support::kinds::KINDS;

#[tokio::test(start_paused = true)]
async fn no_kind_of_server_costs_a_task() {
    for kind in &KINDS {
        for case in (0..2).map(|seed| kind.draw(seed)).filter(|case| case.batches.len() == 1) {
            let score =
                case.score(async |server, tasks| through_a_throttle(&case, server, tasks).await);
            assert_eq!(score.await.lost, 0, "{}: {case:?}", kind.name);
        }
    }
}
