//! What `map_task` and `single` cost beside the code that they replace. Prints Markdown tables.
//!
//! `cargo bench --bench calls -- single` runs only the rows whose names hold that word. Every
//! allocation is counted, which makes it a little slower for all contenders.

mod support {
    pub mod race;
    // Only some kinds of task are used here.
    #[allow(dead_code)]
    pub mod reactor;
    pub mod table;
}

use backon::{ExponentialBuilder, Retryable};
use futures_settle::{Backoff, IteratorExt, RetryPolicy, single};
use std::hint::black_box;
use std::time::Duration;
use support::race::*;
use support::reactor::*;
use support::table::print_heading;
use tokio::time::sleep;

const CALLS: usize = 100_000;
const LIMIT: usize = 256;
const FIRST_DELAY: Duration = Duration::from_millis(100);

fn main() {
    let reactor = &Reactor::new(CALLS, Wakes::Random(64));
    let figures = "allocations, ours | allocations, peer | Lead";

    print_heading("Items", &format!("Tasks | ns, map_task | ns, closure | {figures}"));
    let numbers = Vec::from_iter(0..CALLS);
    let texts = Vec::from_iter(numbers.iter().map(usize::to_string));
    race_items("map_task, ready at once", reactor, &numbers, ready);
    race_items("map_task, woken at random", reactor, &numbers, |id| woken(reactor, id, false));
    race_items("map_task, owned strings", reactor, &texts, |text| ready(black_box(text).len()));

    print_heading("One call", &format!("Call | ns, single | ns, backon | {figures}"));
    race_calls("succeeds at once", reactor, ready);
    race_calls("succeeds after one wake", reactor, wakes_itself);
}

fn race_items<I: Clone, F: Future<Output = Outcome>>(
    name: &str,
    reactor: &Reactor,
    items: &[I],
    work: impl Fn(I) -> F + Copy,
) {
    let check = |results: Vec<Outcome>| assert_eq!(results.iter().flatten().count(), CALLS);
    let ours = || {
        let tasks = items.iter().cloned().map_task(work);
        check(reactor.run(tasks.settle_bounded(LIMIT).retries(3)));
    };
    let closure = || {
        let tasks = items.iter().cloned().map(|item| move || work(item.clone()));
        check(reactor.run(tasks.settle_bounded(LIMIT).retries(3)));
    };
    print_row(name, Box::new(ours), Box::new(closure));
}

fn race_calls<F: Future<Output = Outcome>>(
    name: &str,
    reactor: &Reactor,
    work: impl Fn(usize) -> F + Copy,
) {
    let is_transient = |status: &u32| *status >= 500;
    let backoff = || Backoff::exponential(FIRST_DELAY);
    let policy = &RetryPolicy::new(3).backoff(backoff()).retry_if(is_transient);
    let builder = ExponentialBuilder::new().with_min_delay(FIRST_DELAY).with_max_times(3);

    let call = |id| move || work(black_box(id));
    let chain =
        |id| single(call(id)).retries(3).backoff(backoff()).retry_if(is_transient).timer(sleep);
    let stored = |id| single(call(id)).retry_with(policy).timer(sleep);
    let backon = |id| call(id).retry(builder).sleep(sleep).when(is_transient);

    let peer = || one_by_one(reactor, backon);
    print_row(&format!("single, {name}"), one_by_one(reactor, chain), peer());
    print_row(&format!("single with a policy, {name}"), one_by_one(reactor, stored), peer());
}

fn one_by_one<'a, F: Future<Output = Outcome>>(
    reactor: &'a Reactor,
    call: impl Fn(usize) -> F + 'a,
) -> Contender<'a> {
    Box::new(move || {
        reactor.run(async {
            for id in 0..CALLS {
                assert_eq!(call(id).await, Ok(id as u64));
            }
        });
    })
}

/// Times and allocations are for each call.
fn print_row<'a>(name: &str, ours: Contender<'a>, peer: Contender<'a>) {
    if !is_wanted(name) {
        return;
    }
    let mut contenders = [ours, peer];
    let times = race(CALLS, &mut contenders);
    let [of_ours, of_peer] =
        contenders.map(|run| allocation_counter::measure(run).count_total as f64 / CALLS as f64);
    let lead = times[1] / times[0];
    println!("| {name} | {} | {of_ours:.3} | {of_peer:.3} | {lead:.2}x |", cells(&times));
}
