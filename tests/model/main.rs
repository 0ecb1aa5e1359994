//! Draws plans across all options, and runs each on a virtual clock. A referee checks every event
//! of the run, and where the rules leave no choice, a reference model must give the same run.
//!
//! `PROPTEST_CASES` sets the number of plans in each test, and `PROPTEST_RNG_SEED` picks others.
#![cfg(feature = "std")]

mod chains;
mod clock;
mod compare;
mod draw;
mod executor;
mod plan;
mod referee;
mod reference;
mod trace;
mod user;
mod world;

use draw::Size;
use plan::{Chain, Plan};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use std::cell::Cell;

const UNPACED: [Chain; 7] = [
    Chain::Plain,
    Chain::Retries,
    Chain::Timeouts,
    Chain::Stops,
    Chain::Control,
    Chain::Adaptive,
    Chain::Items,
];
const PACED: [Chain; 6] = [
    Chain::Rates,
    Chain::Permit,
    Chain::Keys,
    Chain::Backlog,
    Chain::Everything,
    Chain::EverythingAdaptive,
];

#[test]
fn a_few_tasks() {
    let compared = run_plans(&UNPACED, Size::Few, 4000);
    assert!(compared >= 0.3, "only {compared} of the plans were compared to their end");
}

#[test]
fn hundreds_of_tasks() {
    let compared = run_plans(&UNPACED, Size::Hundreds, 200);
    assert!(compared >= 0.2, "only {compared} of the plans were compared to their end");
}

#[test]
fn a_few_paced_tasks() {
    run_plans(&PACED, Size::Few, 5000);
}

#[test]
fn hundreds_of_paced_tasks() {
    run_plans(&PACED, Size::Hundreds, 100);
}

/// Gives the share of the plans that the reference could follow to their end.
fn run_plans(chains: &[Chain], size: Size, cases: u32) -> f64 {
    let mut config = Config { failure_persistence: None, ..Config::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = cases;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    let (cases, compared) = (config.cases, Cell::new(0));
    let outcome = TestRunner::new(config).run(&draw::any_plan(chains, size), |plan| {
        compared.set(compared.get() + u32::from(check(&plan)));
        Ok(())
    });
    if let Err(failure) = outcome {
        panic!("{failure}");
    }
    f64::from(compared.get()) / f64::from(cases)
}

fn check(plan: &Plan) -> bool {
    let trace = executor::run(plan);
    referee::check(plan, &trace);
    reference::covers(plan) && compare::up_to_ties(&trace, reference::run(plan))
}
