//! The benchmark's servers, drawn at random. `BUSY_SEEDS` sets how many of each kind.

use crate::case::Case;
use crate::kinds::{KINDS, Kind};
use crate::lab::*;
use crate::server::{Profile, RateLimit};

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("BUSY_SEEDS").map_or(5, |count| count.parse().unwrap())
}

fn is_shared(kind: &Kind) -> bool {
    kind.draw(0).batches.len() > 1
}

/// A few seeds in a hundred miss a bound, and the benchmark counts those.
#[tokio::test(start_paused = true)]
async fn every_batch_ends_with_nothing_lost_and_most_within_the_bounds() {
    for kind in &KINDS {
        let mut misses = Vec::new();
        for case in seeds().map(|seed| kind.draw(seed)) {
            let score =
                run(case.score(async |server, tasks| case.wait_out(server, tasks).await)).await;
            assert_eq!(score.lost, 0, "{}: {case:?}", kind.name);
            if kind.bounds.is_some_and(|bounds| !bounds.are_met(&case, &score)) {
                misses.push((score, case));
            }
        }
        assert!(2 * misses.len() < seeds().count(), "{}: {misses:?}", kind.name);
    }
}

/// Asserts that nothing is lost. Gives the lesser batch's share of the answers while both ran.
async fn lesser_share(case: &Case) -> f64 {
    let answers = RefCell::new([Vec::new(), Vec::new()]);
    let score = case.score(async |server, tasks| {
        let batch = usize::from(tasks.start > 0);
        let call = async |_| {
            server.request(false).await?;
            answers.borrow_mut()[batch].push(server.now());
            Ok(())
        };
        case.wait_out_with(tasks, call).await
    });
    assert_eq!(run(score).await.lost, 0, "{case:?}");
    let answers = answers.into_inner();
    let first_end = answers[0].last().unwrap().min(*answers[1].last().unwrap());
    let together = case.batches[1].as_millis() as f64..=first_end;
    let counts = answers.map(|times| times.iter().filter(|at| together.contains(at)).count());
    counts[0].min(counts[1]) as f64 / (counts[0] + counts[1]) as f64
}

/// With less than this share of the answers, a batch starves.
const LEAST_SHARE: f64 = 0.05;

#[tokio::test(start_paused = true)]
async fn neither_of_two_batches_on_one_server_starves() {
    for kind in KINDS.iter().filter(|kind| is_shared(kind)) {
        for case in seeds().map(|seed| kind.draw(seed)) {
            let share = lesser_share(&case).await;
            assert!(share >= LEAST_SHARE || is_hard_to_share(&case), "{share:.3} in {case:?}");
        }
    }
}

/// On some seeds of these, one batch gets little until the other has ended.
fn is_hard_to_share(case: &Case) -> bool {
    let has_no_burst = matches!(case.profile.rate, RateLimit::Bucket { burst: 1, .. });
    let is_brief = case.profile.mean_latency() < 10.0 && case.ideal_millis() < 4000.0;
    has_no_burst || case.profile.capacity[0].1 == 1 || is_brief
}

/// With a constant latency, the first batch refills each place the moment that it is free.
#[tokio::test(start_paused = true)]
async fn a_latecomer_gets_its_turn_at_a_small_capacity() {
    for capacity in 1..=4 {
        let profile = Profile { service: 15..=15, ..Profile::fixed(capacity) };
        let batches = vec![ms(0), ms(1500)];
        let case = Case { seed: 0, profile, tasks: 2000, limit: 11, batches, always_refused: None };
        let share = lesser_share(&case).await;
        assert!(share >= 2.0 * LEAST_SHARE, "{share:.3} in {case:?}");
    }
}

/// The first batch alone would keep these busy for longer than the second one's patience.
#[tokio::test(start_paused = true)]
async fn a_latecomer_gets_in_where_there_is_no_room_to_spare() {
    let no_burst = RateLimit::Bucket { per_second: vec![(0, 1.0)], burst: 1 };
    let one_at_once = Profile { service: 800..=1200, ..Profile::fixed(1) };
    for profile in [one_at_once, Profile { rate: no_burst, ..Profile::fixed(100) }] {
        let batches = vec![ms(0), ms(20_500)];
        let case = Case { seed: 0, profile, tasks: 1000, limit: 8, batches, always_refused: None };
        let share = lesser_share(&case).await;
        assert!(share >= LEAST_SHARE, "{share:.3} in {case:?}");
    }
}
