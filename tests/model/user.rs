//! Awaits a batch or consumes a stream, and logs what comes out.

use crate::clock::Kind;
use crate::plan::{Error, Outcome};
use crate::trace::{Event, Given};
use crate::world::{Consumer, Item, World};
use futures_settle::{Partial, Settled};

/// A result, with or without its item.
pub trait Split {
    fn split(self) -> (Option<usize>, Outcome);
}

impl Split for Outcome {
    fn split(self) -> (Option<usize>, Outcome) {
        (None, self)
    }
}

impl Split for Result<(Item, usize), (Item, Error)> {
    fn split(self) -> (Option<usize>, Outcome) {
        match self {
            Ok((item, value)) => (Some(item.task), Ok(value)),
            Err((item, error)) => (Some(item.task), Err(error)),
        }
    }
}

impl Split for Result<(Item, usize), (Option<Item>, Error)> {
    fn split(self) -> (Option<usize>, Outcome) {
        match self {
            Ok((item, value)) => (Some(item.task), Ok(value)),
            Err((item, error)) => {
                assert_eq!(item.is_none(), matches!(error, Error::Unreadable { .. }), "{error:?}");
                (item.map(|item| item.task), Err(error))
            }
        }
    }
}

/// What awaiting a batch gives.
pub trait Output {
    fn log(self, world: &World<'_>);
}

impl<R: Split> Output for Vec<R> {
    fn log(self, world: &World<'_>) {
        log_all(world, self, None, false);
    }
}

impl<T, E> Output for Partial<T, E>
where
    Result<T, E>: Split,
{
    fn log(self, world: &World<'_>) {
        let cut_short = &self.cut_short;
        assert!(cut_short.is_sorted_by(|a, b| a < b), "{cut_short:?}");
        assert!(cut_short.iter().all(|&task| task < self.results.len()), "{cut_short:?}");
        log_all(world, self.results, Some(cut_short), self.stopped);
    }
}

impl Output for Result<Vec<usize>, Error> {
    fn log(self, world: &World<'_>) {
        match self {
            Ok(values) => Vec::from_iter(values.into_iter().map(Outcome::Ok)).log(world),
            Err(error) => world.log(Event::Failed(error)),
        }
    }
}

impl Output for Outcome {
    fn log(self, world: &World<'_>) {
        self.map(|value| vec![value]).log(world);
    }
}

fn log_all(world: &World<'_>, results: Vec<impl Split>, cut: Option<&[usize]>, stopped: bool) {
    for (task, (item, result)) in results.into_iter().map(Split::split).enumerate() {
        let cut_short = cut.map(|tasks| tasks.contains(&task));
        world.log(Event::Given(Given { task, result, item, attempts: None, cut_short }));
    }
    world.log(Event::Finished { stopped });
}

pub fn log_yielded<T, E>(world: &World<'_>, settled: Settled<T, E>)
where
    Result<T, E>: Split,
{
    let (attempts, cut_short) = (Some(settled.attempts), Some(settled.cut_short));
    let (task, (item, result)) = (settled.index, settled.result.split());
    world.log(Event::Given(Given { task, result, item, attempts, cut_short }));
}

/// What the consumer of a stream does between two results.
pub async fn be_busy(world: &World<'_>, span: u64, consumer: Consumer) {
    let left_at = world.clock.now();
    world.consumer.set(consumer);
    world.clock.after(span, Kind::Arrival).await;
    world.consumer.set(Consumer::Awaits);
    if matches!(consumer, Consumer::Away) && span > 0 {
        world.log(Event::ConsumerIsBack { left_at, woken: world.woken() });
    }
}
