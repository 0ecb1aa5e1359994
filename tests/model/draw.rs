//! Draws plans.

use crate::chains;
use crate::plan::*;
use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;
use std::ops::Range;

/// Times are a few of these, so that ties are common.
const STEP: u64 = 10 * MILLISECOND;

#[derive(Clone, Copy, PartialEq)]
pub enum Size {
    Few,
    Hundreds,
}

pub fn any_case(chains: &[Chain], size: Size) -> BoxedStrategy<Case> {
    // Boxed, since two plans in the making overflow the stack of a debug build.
    let plan = any_plan(chains, size).boxed();
    if !chains.iter().all(|chain| chain.is_throttled()) {
        let alone = |plan| Case { callers: vec![plan], hosts: Vec::new(), is_watched: false };
        return plan.prop_map(alone).boxed();
    }
    let limit = if size == Size::Few { 0..4_usize } else { 1..150 };
    let host = (limit, any_rate(0.25)).prop_map(|(limit, rate)| Host { limit, rate });
    let neighbour = weighted(0.6, any_plan(chains, Size::Few).boxed());
    (plan, neighbour, vec(host, HOSTS), any::<bool>())
        .prop_map(|(plan, neighbour, hosts, is_watched)| Case {
            callers: [plan].into_iter().chain(neighbour).collect(),
            hosts,
            is_watched,
        })
        .boxed()
}

fn any_plan(chains: &[Chain], size: Size) -> impl Strategy<Value = Plan> + use<> {
    let forms = |&chain| chains::shapes(chain).iter().map(move |&shape| (chain, shape));
    let form = select(chains.iter().flat_map(forms).collect::<Vec<_>>());
    let tasks = vec(any_task(), if size == Size::Few { 0..13 } else { 150..400 });
    // Ties soon leave the reference behind in a long run, so most of those have none.
    let untying = weighted(if size == Size::Few { 0.4 } else { 0.8 }, any::<u64>().no_shrink());
    let parts = (any_options(size), any_pacing(size), any_treatment(size), tasks);
    let refusals = (select(&[0, 1, 2, 4, 8]), any::<u64>().no_shrink());
    (form, parts, any::<bool>(), untying, refusals).prop_map(
        |((chain, shape), (options, pacing, treatment, tasks), trickles, untying, refusals)| {
            let shape =
                if shape == Shape::Single && tasks.is_empty() { Shape::Settle } else { shape };
            let mut plan = Plan { chain, shape, options, pacing, treatment, tasks };
            if !trickles {
                plan.tasks.iter_mut().for_each(|task| task.gap = 0);
            }
            if let Some(seed) = untying {
                untie(&mut plan, seed);
            }
            chains::strip_what_is_not_called(&mut plan);
            if plan.options.patience.is_some() || chain.is_throttled() {
                refuse(&mut plan, refusals);
            }
            plan
        },
    )
}

/// Has the server refuse so many eighths of the attempts, some with a delay.
fn refuse(plan: &mut Plan, (eighths, seed): (u8, u64)) {
    let mut rng = fastrand::Rng::with_seed(seed);
    for (_, fate) in plan.tasks.iter_mut().flat_map(|task| &mut task.attempts) {
        if rng.u8(..8) < eighths {
            *fate = Fate::Refused((rng.u8(..4) == 0).then(|| rng.u64(..12) * STEP));
        }
    }
}

/// Adds a random part of a step to each attempt and each signal.
fn untie(plan: &mut Plan, seed: u64) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let attempts = plan.tasks.iter_mut().flat_map(|task| &mut task.attempts);
    let signals = [&mut plan.options.stop_at, &mut plan.options.cancel_at].into_iter().flatten();
    for time in attempts.map(|(duration, _)| duration).chain(signals) {
        *time += rng.u64(1..STEP);
    }
}

fn steps(range: Range<u64>) -> impl Strategy<Value = u64> {
    range.prop_map(|steps| steps * STEP)
}

fn any_task() -> impl Strategy<Value = Task> {
    // One draw and not a union of strategies, which is slow in a debug build.
    let fate = (0..44_u64).prop_map(|draw| match draw {
        0..24 => Fate::Succeeds,
        24..34 => Fate::Busy(None),
        34..38 => Fate::Busy(Some((draw - 34) * 2 * STEP)),
        38..40 => Fate::Fatal,
        40..42 => Fate::FactoryPanics,
        _ => Fate::FuturePanics,
    });
    let gap = (0..12_u64).prop_map(|draw| draw.saturating_sub(6) * STEP);
    // Some outlast both their timeout and the consumer's absence.
    let duration = (0..8_u64).prop_map(|draw| if draw == 7 { 20 * STEP } else { draw * STEP });
    (vec((duration, fate), 1..5), gap, 0..3_u8, 0..4_u8, 0..5_u32, 0..12_u8).prop_map(
        |(attempts, gap, priority, key, cost, draw)| Task {
            attempts,
            gap,
            priority,
            key,
            cost,
            is_unreadable: draw == 11,
        },
    )
}

fn any_options(size: Size) -> impl Strategy<Value = Options> {
    let (limit, scale) = match size {
        Size::Few => (prop_oneof![9 => 0..6_usize, 1 => Just(usize::MAX)].boxed(), 1_usize),
        // A limit of 1 needs no set, and a group in the set has up to 64 jobs.
        Size::Hundreds => {
            (select(&[1, 3, 20, 63, 64, 65, 100, 128, 129, 200, usize::MAX]).boxed(), 40)
        }
    };
    let retries = prop_oneof![9 => 0..4_u32, 1 => Just(35)];
    let backoff = weighted(0.6, (steps(0..4), steps(0..10)));
    let budget = weighted(0.25, (0..4 * scale as u32, 0..6_u32));
    let timeouts = (weighted(0.35, steps(0..7)), weighted(0.25, steps(0..20)));
    // More often than at any other time, a signal has fired before the first poll.
    let signal = || weighted(0.25, steps(0..29).prop_map(|time| time.saturating_sub(4 * STEP)));
    let signals = (signal(), signal());
    let failures = (weighted(0.25, 0..4 * scale), weighted(0.15, 0..5_usize));
    // From 10 s on, a task has a pause before its last attempt.
    let patience = select(&[0, 3, 10, 40, 300, 1000]).prop_map(|steps| steps * STEP);
    let retries = (retries, weighted(0.8, patience));
    (limit, 0..8 * scale, retries, backoff, budget, timeouts, signals, failures).prop_map(
        |(limit, window, retries, backoff, budget, timeouts, signals, failures)| {
            let (retries, patience) = retries;
            let (stop_after_failures, stop_after_consecutive_failures) = failures;
            let ((timeout, task_timeout), (cancel_at, stop_at)) = (timeouts, signals);
            Options {
                limit,
                window,
                retries,
                backoff,
                budget,
                timeout,
                task_timeout,
                cancel_at,
                stop_at,
                stop_after_failures,
                stop_after_consecutive_failures,
                patience,
            }
        },
    )
}

fn any_rate(chance: f64) -> impl Strategy<Value = Option<Rate>> {
    let spacing = prop_oneof![4 => steps(2..6), 1 => (0..20_u64).prop_map(|ms| ms * MILLISECOND)];
    let rate = (0..9_u32, spacing, weighted(0.5, 0..7_u32));
    weighted(chance, rate.prop_map(|(starts, spacing, burst)| Rate { starts, spacing, burst }))
}

fn any_pacing(size: Size) -> impl Strategy<Value = Pacing> {
    let scale: usize = if size == Size::Few { 1 } else { 30 };
    let rates = ([any_rate(0.45), any_rate(0.15)], any_rate(0.3), any_rate(0.35));
    let per_key = prop_oneof![3 => 0..3 * scale, 1 => Just(usize::MAX)];
    let backlog = prop_oneof![Just(0), 0..6 * scale, Just(usize::MAX)];
    let limiter = || {
        let permits = prop_oneof![Just(usize::MAX), 1..4 * scale];
        let latency = prop_oneof![2 => Just(0), 1 => steps(0..3)];
        (permits, latency).prop_map(|(permits, latency)| Limiter { permits, latency })
    };
    (rates, per_key, backlog, [limiter(), limiter()]).prop_map(
        |((rates, weighted_rate, key_rate), per_key, backlog, limiters)| {
            let (per_key, limiters) = (Some(per_key), limiters.into());
            Pacing { rates, weighted_rate, per_key, key_rate, backlog, limiters }
        },
    )
}

fn any_treatment(size: Size) -> impl Strategy<Value = Treatment> {
    let drop_at_poll = weighted(0.1, if size == Size::Few { 0..20_usize } else { 0..400 });
    let sleeps =
        prop_oneof![6 => Just(Sleeps::Exact), 1 => Just(Sleeps::Late), 1 => Just(Sleeps::Lazy)];
    let absences = prop_oneof![Just(Vec::new()), vec(steps(0..15), 1..4)];
    let (bursts, switches) = (prop::bool::weighted(0.3), any::<[bool; 3]>());
    // Spurious wakes would leave hardly an attempt unwoken while the consumer is away.
    let spurious_wakes = prop_oneof![1 => Just(0), 2 => any::<u64>()];
    (drop_at_poll, spurious_wakes, bursts, sleeps, absences, switches).prop_map(
        |(drop_at_poll, spurious_wakes, bursts, sleeps, absences, switches)| {
            let [has_two_steps, stays_alongside, is_sized] = switches;
            Treatment {
                drop_at_poll,
                spurious_wakes,
                bursts,
                sleeps,
                has_two_steps,
                absences,
                stays_alongside,
                is_sized,
            }
        },
    )
}
