//! Batches and streams beside the combinators that people use today. Prints Markdown tables.
//!
//! `cargo bench --bench batch -- "at random" --limit=256` runs only the rows whose names hold those
//! words, at that limit. The names of the streams' rows begin with "stream".

mod support {
    pub mod loopback;
    pub mod race;
    pub mod reactor;
    pub mod table;
}

use backon::{ConstantBuilder, Retryable};
use futures::stream::{self, Stream, StreamExt};
use futures::{FutureExt, TryFutureExt, future};
use futures_buffered::BufferedStreamExt;
use futures_settle::{IteratorExt, TaskError};
use std::hint::black_box;
use std::pin::pin;
use std::time::Duration;
use support::loopback::Loopback;
use support::race::*;
use support::reactor::*;
use support::table::print_heading;
use tokio::runtime::Runtime;

const TASKS: usize = 100_000;
/// The number of tasks in a batch, and its limit.
const SIZES: [(usize, usize); 4] = [(TASKS, 16), (TASKS, 256), (TASKS, 4096), (3, 16)];
/// Long enough that it never falls due.
const TIMEOUT: Duration = Duration::from_secs(60);
const PEERS: &str =
    "futures ordered | futures unordered | futures-buffered ordered | futures-buffered unordered";

#[derive(Clone, Copy)]
enum Table {
    Batches,
    Streams,
}

/// A kind of task, and the leads that a batch and a stream should have on it.
struct Kind {
    name: &'static str,
    reactor: Reactor,
    batch_target: Option<f64>,
    stream_target: Option<f64>,
}

impl Kind {
    fn new(name: &'static str, wakes: Wakes, batch: Option<f64>, stream: Option<f64>) -> Self {
        let reactor = Reactor::new(TASKS, wakes);
        Self { name, reactor, batch_target: batch, stream_target: stream }
    }
}

fn main() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let _timers = runtime.enter();

    print_heading("Batches", &format!("Tasks | Limit | ours | {PEERS} | Lead | Target"));
    print_rows(Table::Batches);
    print_loopback_rows(&runtime);

    let leads = "Lead ordered | Lead unordered | Target";
    print_heading(
        "Streams",
        &format!("Tasks | Limit | ours ordered | ours unordered | {PEERS} | {leads}"),
    );
    print_rows(Table::Streams);
}

/// Prints a row for each size. A macro, since the type of a chain can't be named.
macro_rules! rows {
    ($table:expr, $kind:expr, $task:expr) => {
        rows!($table, $kind, ours: $task, |batch| batch, peers: $task)
    };
    ($table:expr, $kind:expr, ours: $task:expr, |$batch:ident| $chain:expr, peers: $peer:expr) => {
        for row in SIZES.into_iter().filter_map(|size| Row::if_wanted($table, $kind, size)) {
            let ours = || {
                let $batch = (0..row.count).map($task).settle_bounded(row.limit);
                $chain
            };
            match $table {
                Table::Batches => row.race_batches(ours, $peer),
                Table::Streams => row.race_streams(
                    || ours().into_ordered_stream(row.limit).map(|settled| settled.result),
                    || ours().into_stream().map(|settled| settled.result),
                    $peer,
                ),
            }
        }
    };
}

fn print_rows(table: Table) {
    let (in_order, at_random) = (Wakes::Oldest(64), Wakes::Random(64));

    let kind = &Kind::new("ready at once", in_order, Some(3.5), Some(1.0));
    rows!(table, kind, ready);

    let kind = &Kind::new("wake themselves once", in_order, None, None);
    rows!(table, kind, wakes_itself);

    for kind in &[
        Kind::new("woken in order", in_order, Some(1.6), Some(1.0)),
        Kind::new("woken at random", at_random, Some(1.6), Some(1.0)),
        Kind::new("woken one at a time", Wakes::Oldest(1), Some(0.4), Some(0.4)),
    ] {
        let task = |id| woken(&kind.reactor, id, false);
        rows!(table, kind, task);
    }

    let kind = &Kind::new("woken at random, one in five retried", at_random, Some(1.6), Some(1.0));
    let factory = |id: usize| {
        let mut fails = id % 5 == 0;
        move || woken(&kind.reactor, id, std::mem::take(&mut fails))
    };
    // A sleep that is ready at once spares backon the timer, as a zero delay spares us.
    let policy = ConstantBuilder::new().with_delay(Duration::ZERO).with_max_times(1);
    let peer = |id| factory(id).retry(policy).sleep(|_| future::ready(()));
    rows!(table, kind, ours: factory, |batch| batch.retries(1), peers: peer);

    let kind = &Kind::new("woken at random, with a timeout", at_random, Some(1.3), Some(1.0));
    let task = |id| woken(&kind.reactor, id, false);
    let ours = |id| task(id).map_err(TaskError::Failed);
    let peer = |id| tokio::time::timeout(TIMEOUT, task(id)).map(|ended| ended.unwrap_or(Err(408)));
    rows!(
        table,
        kind,
        ours: ours,
        |batch| batch.attempt_timeout(TIMEOUT).timer(tokio::time::sleep),
        peers: peer
    );

    let kind = &Kind::new("1 KiB futures, ready", in_order, None, None);
    let task = |id| large(move || ready(id));
    rows!(table, kind, task);

    let kind = &Kind::new("1 KiB futures, woken", in_order, None, None);
    let task = |id| large(move || woken(&kind.reactor, id, false));
    rows!(table, kind, task);
}

/// What the other rows' nanoseconds are worth beside the cheapest real request.
fn print_loopback_rows(runtime: &Runtime) {
    const NAME: &str = "round trips on loopback";
    const COUNT: usize = 5000;
    for limit in [16, 256].into_iter().filter(|&limit| is_wanted(NAME) && is_limit_wanted(limit)) {
        let sockets = &Loopback::connect(runtime, limit);
        let tasks = || (0..COUNT).map(|id| sockets.round_trip(id));
        let tagged =
            || stream::iter(tasks().enumerate()).map(|(id, it)| it.map(move |it| (id, it)));
        let contenders: &mut [Contender<'_>] = &mut [
            Box::new(|| drop(runtime.block_on(tasks().settle_bounded(limit)))),
            Box::new(|| {
                drop(runtime.block_on(stream::iter(tasks()).buffered(limit).collect::<Vec<_>>()))
            }),
            Box::new(|| {
                drop(runtime.block_on(put_in_order(COUNT, tagged().buffer_unordered(limit))))
            }),
            Box::new(|| {
                drop(
                    runtime.block_on(
                        stream::iter(tasks()).buffered_ordered(limit).collect::<Vec<_>>(),
                    ),
                )
            }),
            Box::new(|| {
                drop(runtime.block_on(put_in_order(COUNT, tagged().buffered_unordered(limit))))
            }),
        ];
        let times = race(COUNT, contenders);
        println!(
            "| {NAME} | {limit} | {} | {:.2}x | |",
            cells(&times),
            lead(times[0], &times[1..])
        );
    }
}

async fn large<F: Future<Output = Outcome>>(task: impl FnOnce() -> F) -> Outcome {
    let buffer = [0_u8; 1024];
    let outcome = task().await;
    black_box(&buffer);
    outcome
}

struct Row<'a> {
    name: String,
    reactor: &'a Reactor,
    count: usize,
    limit: usize,
    target: Option<f64>,
}

impl<'a> Row<'a> {
    fn if_wanted(table: Table, kind: &'a Kind, (count, limit): (usize, usize)) -> Option<Self> {
        let (prefix, target) = match table {
            Table::Batches => ("", kind.batch_target),
            Table::Streams => ("stream, ", kind.stream_target),
        };
        let suffix = if count < TASKS { format!(", {count} tasks") } else { String::new() };
        let name = format!("{prefix}{}{suffix}", kind.name);
        // The other sizes are only reported.
        let target = target.filter(|_| count == TASKS && limit <= 256);
        let row = Self { name, reactor: &kind.reactor, count, limit, target };
        (is_wanted(&row.name) && is_limit_wanted(limit)).then_some(row)
    }

    fn race_batches<E, B, F>(&self, ours: impl Fn() -> B, peer: impl Fn(usize) -> F + Copy)
    where
        B: Future<Output = Vec<Result<u64, E>>>,
        F: Future<Output = Outcome>,
    {
        let Self { count, limit, .. } = *self;
        let tasks = || stream::iter((0..count).map(peer));
        let tagged = || stream::iter((0..count).map(|id| peer(id).map(move |ended| (id, ended))));
        let times = self.race(&mut [
            self.awaited(ours),
            self.awaited(|| tasks().buffered(limit).collect()),
            self.awaited(|| put_in_order(count, tagged().buffer_unordered(limit))),
            self.awaited(|| tasks().buffered_ordered(limit).collect()),
            self.awaited(|| put_in_order(count, tagged().buffered_unordered(limit))),
        ]);
        self.print(&times, &[lead(times[0], &times[1..])]);
    }

    fn race_streams<E, O, U, F>(
        &self,
        ordered: impl Fn() -> O,
        unordered: impl Fn() -> U,
        peer: impl Fn(usize) -> F + Copy,
    ) where
        O: Stream<Item = Result<u64, E>>,
        U: Stream<Item = Result<u64, E>>,
        F: Future<Output = Outcome>,
    {
        let Self { count, limit, .. } = *self;
        let tasks = || stream::iter((0..count).map(peer));
        let times = self.race(&mut [
            self.drained(ordered),
            self.drained(unordered),
            self.drained(|| tasks().buffered(limit)),
            self.drained(|| tasks().buffer_unordered(limit)),
            self.drained(|| tasks().buffered_ordered(limit)),
            self.drained(|| tasks().buffered_unordered(limit)),
        ]);
        let leads = [lead(times[0], &[times[2], times[4]]), lead(times[1], &[times[3], times[5]])];
        self.print(&times, &leads);
    }

    /// Small batches are repeated, so that every row does about as many tasks.
    fn repeats(&self) -> usize {
        TASKS / self.count
    }

    fn race(&self, contenders: &mut [Contender<'_>]) -> Vec<f64> {
        race(self.repeats() * self.count, contenders)
    }

    /// Checks one batch for the right results, off the clock.
    fn awaited<E, B>(&'a self, batch: impl Fn() -> B + 'a) -> Contender<'a>
    where
        B: Future<Output = Vec<Result<u64, E>>>,
    {
        let values = self.reactor.run(batch()).into_iter().map(Result::ok);
        assert!(values.eq((0..self.count as u64).map(Some)));
        Box::new(move || {
            self.reactor.run(async {
                for _ in 0..self.repeats() {
                    black_box(batch().await);
                }
            });
        })
    }

    fn drained<E, S>(&'a self, stream: impl Fn() -> S + 'a) -> Contender<'a>
    where
        S: Stream<Item = Result<u64, E>>,
    {
        let add = |sum, ended: Result<u64, E>| future::ready(sum + ended.ok().unwrap());
        let expected: u64 = (0..self.count as u64).sum();
        Box::new(move || {
            self.reactor.run(async {
                for _ in 0..self.repeats() {
                    assert_eq!(stream().fold(0, add).await, expected);
                }
            });
        })
    }

    fn print(&self, times: &[f64], leads: &[f64]) {
        let target = match self.target {
            Some(target) if leads.iter().any(|&lead| lead < target) => format!("{target}x, missed"),
            Some(target) => format!("{target}x"),
            None => String::new(),
        };
        let leads: Vec<_> = leads.iter().map(|lead| format!("{lead:.2}x")).collect();
        let Self { name, limit, .. } = self;
        println!("| {name} | {limit} | {} | {} | {target} |", cells(times), leads.join(" | "));
    }
}

/// Whether the command line has no `--limit=`, or one with this limit.
fn is_limit_wanted(limit: usize) -> bool {
    let parse = |arg: String| Some(arg.strip_prefix("--limit=")?.parse().expect("a bad --limit"));
    let wanted: Vec<usize> = std::env::args().filter_map(parse).collect();
    wanted.is_empty() || wanted.contains(&limit)
}

/// Placing by index is faster than the usual sort.
async fn put_in_order(count: usize, tagged: impl Stream<Item = (usize, Outcome)>) -> Vec<Outcome> {
    let mut places = vec![None; count];
    let mut tagged = pin!(tagged);
    while let Some((index, outcome)) = tagged.next().await {
        places[index] = Some(outcome);
    }
    places.into_iter().map(Option::unwrap).collect()
}

/// How many times faster `ours` is than the fastest of `peers`.
fn lead(ours: f64, peers: &[f64]) -> f64 {
    peers.iter().copied().fold(f64::INFINITY, f64::min) / ours
}
