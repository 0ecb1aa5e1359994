//! Draws plans across all options, and runs each on a virtual clock. A referee checks every event
//! of the run, and where the rules leave no choice, a reference model must give the same run.
//!
//! `PROPTEST_CASES` sets the number of plans in each test, and `PROPTEST_RNG_SEED` picks others.
#![cfg(feature = "std")]

mod chains;
mod clock;
mod commons;
mod compare;
mod draw;
mod executor;
mod plan;
mod referee;
mod reference;
mod trace;
mod user;
mod wakes;
mod world;

use draw::Size;
use plan::{Case, Chain};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use referee::Sight;
use std::cell::RefCell;
use std::collections::BTreeSet;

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
const WAITING_OUT: [Chain; 2] = [Chain::WaitsOut, Chain::EverythingWaitsOut];
const THROTTLED: [Chain; 3] = [Chain::Through, Chain::ThroughWaitsOut, Chain::ThroughBy];

/// Each way to hold jobs, and a consumer that is slow with several groups of them.
const AT_SCALE: [Sight; 3] =
    [Sight::LimitOfOne, Sight::SeveralGroups, Sight::SeveralGroupsAwaitConsumer];
const SLOW_CONSUMER: [Sight; 2] = [Sight::TimeoutAfresh, Sight::TimesOutUnwoken];

#[test]
fn a_few_tasks() {
    let findings = run_plans(&UNPACED, Size::Few, 4000);
    findings.assert_compared(0.3);
    findings.assert_saw(&[Sight::LimitOfOne]);
    findings.assert_saw(&SLOW_CONSUMER);
}

#[test]
fn hundreds_of_tasks() {
    let findings = run_plans(&UNPACED, Size::Hundreds, 200);
    findings.assert_compared(0.2);
    findings.assert_saw(&AT_SCALE);
    findings.assert_saw(&SLOW_CONSUMER);
}

#[test]
fn a_few_paced_tasks() {
    let findings = run_plans(&PACED, Size::Few, 5000);
    findings.assert_saw(&[Sight::LimitOfOne]);
    findings.assert_saw(&SLOW_CONSUMER);
}

#[test]
fn hundreds_of_paced_tasks() {
    run_plans(&PACED, Size::Hundreds, 100).assert_saw(&[Sight::LimitOfOne, Sight::SeveralGroups]);
}

#[test]
fn a_few_refused_tasks() {
    run_plans(&WAITING_OUT, Size::Few, 1000).assert_saw(&[
        Sight::LimitOfOne,
        Sight::RefusedTaskFreesItsPlace,
        Sight::NewTaskPassesRefusedOne,
        Sight::SettlesWithRefusal,
    ]);
}

#[test]
fn hundreds_of_refused_tasks() {
    run_plans(&WAITING_OUT, Size::Hundreds, 60).assert_saw(&[Sight::SeveralGroups]);
}

#[test]
fn a_few_throttled_tasks() {
    run_plans(&THROTTLED, Size::Few, 1500).assert_saw(&[
        Sight::LimitOfOne,
        Sight::SettlesWithRefusal,
        Sight::Unavailable,
        Sight::TimesOutInLine,
    ]);
}

#[test]
fn hundreds_of_throttled_tasks() {
    run_plans(&THROTTLED, Size::Hundreds, 20);
}

#[derive(Default)]
struct Findings {
    /// The share of the plans that the reference could follow to their end.
    compared: f64,
    sights: BTreeSet<Sight>,
}

impl Findings {
    #[track_caller]
    fn assert_compared(&self, least: f64) {
        let compared = self.compared;
        assert!(compared >= least, "only {compared} of the plans were compared to their end");
    }

    /// Only of the default plans, since a few others may well miss a rare sight.
    #[track_caller]
    fn assert_saw(&self, expected: &[Sight]) {
        if ["PROPTEST_CASES", "PROPTEST_RNG_SEED"].iter().any(|it| std::env::var_os(it).is_some()) {
            return;
        }
        let missing = Vec::from_iter(expected.iter().filter(|it| !self.sights.contains(it)));
        assert!(missing.is_empty(), "no plan led to {missing:?}");
    }
}

fn run_plans(chains: &[Chain], size: Size, cases: u32) -> Findings {
    let mut config = Config { failure_persistence: None, ..Config::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = cases;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    let (share, findings) = (1.0 / f64::from(config.cases), RefCell::<Findings>::default());
    let outcome = TestRunner::new(config).run(&draw::any_case(chains, size), |case| {
        check(&case, share, &mut findings.borrow_mut());
        Ok(())
    });
    if let Err(failure) = outcome {
        panic!("{failure}");
    }
    findings.into_inner()
}

fn check(case: &Case, share: f64, findings: &mut Findings) {
    let (trace, plan) = (executor::run(case), &case.callers[0]);
    findings.sights.extend(referee::check(case, &trace));
    if reference::covers(plan) && compare::up_to_ties(&trace, reference::run(plan)) {
        findings.compared += share;
    }
}
