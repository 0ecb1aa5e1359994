//! Draws plans across all options, runs each on a virtual clock, and checks it against the
//! invariants and a reference model. `PROPTEST_CASES` sets the number of plans.
#![cfg(feature = "std")]

mod clock;
mod plan;
mod reference;
mod subject;

use plan::Plan;
use proptest::test_runner::{Config, RngSeed, TestRunner};

#[test]
fn every_plan_keeps_the_invariants_and_matches_the_reference() {
    let mut config = Config { failure_persistence: None, ..Config::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = 3000;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    let outcome = TestRunner::new(config).run(&plan::any_plan(), |plan| {
        check(&plan);
        Ok(())
    });
    outcome.unwrap();
}

fn check(plan: &Plan) {
    let actual = subject::run(plan);
    if !plan.has_fixed_order() {
        return;
    }
    let expected = reference::run(plan);
    match actual.ending {
        Some(_) => assert_eq!(actual, expected),
        None => {
            assert!(expected.starts.starts_with(&actual.starts), "{actual:?}\n{expected:?}");
            assert!(expected.settled.starts_with(&actual.settled), "{actual:?}\n{expected:?}");
        }
    }
}

/// What a batch did. Times are in milliseconds.
#[derive(Debug, Default, PartialEq)]
struct Record {
    /// The time and the task of each attempt.
    starts: Vec<(u64, usize)>,
    /// The time, the task and its number of attempts.
    settled: Vec<(u64, usize, u32)>,
    /// `None` if the batch was dropped first.
    ending: Option<Ending>,
}

#[derive(Debug, PartialEq)]
struct Ending {
    time: u64,
    /// In the order in which they were given. A failed `try_all_bounded` has only its error.
    results: Vec<plan::Outcome>,
    /// Always false for `try_all_bounded`, which doesn't say.
    stopped: bool,
}
