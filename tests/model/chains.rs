//! Builds the chain that a plan asks for. Macros stand for groups of calls, since the type of a
//! chain can't be named.

use crate::plan::{Chain, Error, Fate, Pacing, Plan, Shape};
use crate::trace::Event;
use crate::user::{self, Output};
use crate::world::{Consumer, Item, World};
use futures::StreamExt;
use futures::future::{FutureExt, LocalBoxFuture};
use futures_settle::RetryPolicy;
use futures_settle::{Backoff, IteratorExt, Progress, Rate, Retrying, TaskStreamExt, single};
use std::time::Duration;

const DEFAULT_BACKLOG_WITH_KEYS: usize = 10_000;

/// The shapes in which `build` has each chain.
pub fn shapes(chain: Chain) -> &'static [Shape] {
    use Shape::*;
    match chain {
        Chain::Plain => &[Join, Settle, TryAll, Priority, Stream, OrderedStream],
        Chain::Control => &[Settle, TryAll, Single, Priority, Stream, OrderedStream],
        Chain::Retries | Chain::Backlog => &[Settle, TryAll, Stream, OrderedStream],
        Chain::Items | Chain::Everything | Chain::EverythingWaitsOut | Chain::ThroughBy => {
            &[Settle, Priority, Stream, OrderedStream]
        }
        Chain::WaitsOut => &[Settle, Single],
        Chain::Through => &[TryAll],
        Chain::ThroughWaitsOut => &[Settle, Single, Stream, OrderedStream],
        Chain::Rates => &[Join, Stream, OrderedStream],
        Chain::EverythingAdaptive => &[Stream, OrderedStream],
        _ => &[Settle, Stream, OrderedStream],
    }
}

/// Leaves in the plan only what `build` will act on.
pub fn strip_what_is_not_called(plan: &mut Plan) {
    use Chain::*;
    let (chain, shape, is_stream) = (plan.chain, plan.shape, plan.is_stream());
    let waits_out = matches!(chain, EverythingWaitsOut | WaitsOut | ThroughWaitsOut | ThroughBy);
    let has_control =
        waits_out || chain.has_all() || matches!(chain, Control | Adaptive | Items | Backlog);
    let has = |alone: &[Chain]| has_control || alone.contains(&chain);
    let options = &mut plan.options;
    if !has(&[Retries, Permit, Keys]) {
        (options.retries, options.backoff, options.budget) = (0, None, None);
    }
    if !has(&[Timeouts]) {
        (options.timeout, options.task_timeout) = (None, None);
    }
    if !has(&[Timeouts, Through]) {
        for (_, fate) in plan.tasks.iter_mut().flat_map(|task| &mut task.attempts) {
            if matches!(fate, Fate::FactoryPanics | Fate::FuturePanics) {
                *fate = Fate::Succeeds;
            }
        }
    }
    if !has(&[Stops, Permit]) || matches!(shape, Shape::TryAll | Shape::Single | Shape::Priority) {
        (options.stop_at, options.stop_after_failures) = (None, None);
        options.stop_after_consecutive_failures = None;
    }
    if !waits_out {
        options.patience = None;
    }
    if shape == Shape::Single {
        options.limit = 1;
        plan.tasks.truncate(1);
    }
    let reads = matches!(chain, Everything | EverythingWaitsOut | ThroughBy)
        || chain == Items && shape != Shape::Priority;
    plan.tasks.iter_mut().for_each(|task| task.is_unreadable &= reads);
    if !has_control {
        options.cancel_at = None;
    }
    if matches!(chain, Plain | Retries | Items | Rates | Keys)
        || matches!(shape, Shape::Priority | Shape::Single)
    {
        plan.tasks.iter_mut().for_each(|task| task.gap = 0);
    }
    if !is_stream {
        plan.treatment.absences.clear();
    }
    let Pacing { rates, per_key, key_rate, backlog, .. } = plan.pacing;
    let none = Pacing::default();
    plan.pacing = match chain {
        Everything | EverythingAdaptive | EverythingWaitsOut => return,
        ThroughBy => {
            Pacing { per_key, backlog, limiters: plan.pacing.limiters[..1].into(), ..none }
        }
        Rates => Pacing { rates, ..none },
        Permit => Pacing { limiters: plan.pacing.limiters[..1].into(), ..none },
        Keys => Pacing { per_key, key_rate, backlog: DEFAULT_BACKLOG_WITH_KEYS, ..none },
        Backlog => Pacing { rates, backlog, ..none },
        _ => none,
    };
}

/// The batch and its user, who logs what comes out.
pub fn build<'a>(world: &'a World<'a>) -> LocalBoxFuture<'a, ()> {
    let Plan { chain, shape, options, pacing, treatment, tasks } = world.plan;
    let (limit, span, rate) = (options.limit, Duration::from_nanos, Rate::from);
    let backoff = options.backoff;
    let backoff =
        backoff.map(|(first, cap)| Backoff::exponential(span(first)).max_delay(span(cap)));
    let (burst, quarters) = options.budget.unwrap_or((u32::MAX, 0));
    let per_success = f64::from(quarters) / 4.0;
    let retry_after = |error: &Error| error.retry_after().map(Duration::from_nanos);
    let is_overload = |error: &Error| matches!(error, Error::Busy { .. });
    let attempt = move |item: Item| world.attempt(item);
    let factory = move |item: Item| move || world.attempt(item.clone());
    let deferred = move |item: Item| move || world.attempt(item);
    let read = move |item: Item| world.read(item);
    let priority = move |task: usize| tasks[task].priority;
    let key = move |item: &Item| tasks[item.task].key;
    let timer = move |duration| world.sleep(duration);
    let settled = move |progress: Progress| {
        world.log(Event::Settled { task: progress.index, attempts: progress.attempts });
    };
    let retrying = move |retry: &Retrying<'_, Error>| {
        let Retrying { index: task, attempt, refused, .. } = *retry;
        world.log(Event::Retrying { task, attempt, delay: retry.delay.as_nanos() as u64, refused });
    };

    /// Applies each of the named macros in turn.
    macro_rules! with {
        ($batch:expr $(,)?) => { $batch };
        ($batch:expr, $group:ident $(, $rest:ident)*) => { with!($group!($batch) $(, $rest)*) };
    }
    macro_rules! progress {
        ($batch:expr) => {
            $batch.on_progress(settled)
        };
    }
    macro_rules! timer {
        ($batch:expr) => {
            $batch.timer(timer)
        };
    }
    macro_rules! retries {
        ($batch:expr) => {
            $batch
                .retries(options.retries)
                .backoff(backoff)
                .retry_if(Error::is_transient)
                .retry_after(retry_after)
                .retry_budget(burst, per_success)
                .on_retry(retrying)
        };
    }
    macro_rules! timeouts {
        ($batch:expr) => {
            $batch
                .attempt_timeout(options.timeout.map(span))
                .task_timeout(options.task_timeout.map(span))
                .catch_panics()
        };
    }
    macro_rules! stops {
        ($batch:expr) => {
            $batch
                .stop_on(world.signal(options.stop_at, Event::StopSeen))
                .stop_after_failures(options.stop_after_failures.unwrap_or(usize::MAX))
                .stop_after_consecutive_failures(
                    options.stop_after_consecutive_failures.unwrap_or(usize::MAX),
                )
        };
    }
    macro_rules! cancel {
        ($batch:expr) => {
            $batch.cancel_on(world.signal(options.cancel_at, Event::CancelSeen))
        };
    }
    macro_rules! control {
        ($batch:expr) => {
            with!($batch, retries, timeouts, cancel, progress, timer)
        };
    }
    macro_rules! items {
        ($batch:expr) => {{
            let policy = RetryPolicy::new(options.retries)
                .backoff(backoff)
                .retry_if(Error::is_transient)
                .retry_after(retry_after)
                .retry_budget(burst, per_success);
            let batch = $batch.retry_with(&policy).on_retry(retrying).with_items();
            with!(batch, timeouts, cancel, progress, timer)
        }};
    }
    macro_rules! rates {
        ($batch:expr) => {
            $batch.rate_limit(pacing.rates[0].map(rate)).rate_limit(pacing.rates[1].map(rate))
        };
    }
    macro_rules! keys {
        ($batch:expr) => {
            $batch
                .limit_per_key(pacing.per_key.unwrap(), key)
                .rate_limit_per_key(pacing.key_rate.map(rate))
        };
    }
    macro_rules! backlog {
        ($batch:expr) => {
            $batch.backlog(pacing.backlog)
        };
    }
    macro_rules! everything {
        ($batch:expr) => {
            with!($batch, backlog, keys, items, rates)
                .rate_limit_by(pacing.weighted_rate.map(rate), move |item| tasks[item.task].cost)
                .with_permit(move || world.permit(0))
                .with_permit(move || world.permit(1))
        };
    }
    macro_rules! wait_out {
        ($batch:expr) => {
            $batch.wait_out(Error::is_refusal, options.patience.map(span))
        };
    }
    macro_rules! through {
        ($batch:expr) => {
            $batch.through(world.throttle())
        };
    }
    macro_rules! through_by {
        ($batch:expr) => {
            with!($batch, backlog, items, wait_out)
                .through_by(move |item| world.throttle_of(item.task))
                .limit_per_key(pacing.per_key.unwrap(), key)
                .with_permit(move || world.permit(0))
        };
    }
    macro_rules! awaited {
        ($batch:expr) => {
            $batch.map(move |output| output.log(world)).boxed_local()
        };
    }
    macro_rules! streamed {
        ($batch:expr) => {{
            let batch = $batch;
            let mut results = match shape {
                Shape::OrderedStream => batch.into_ordered_stream(options.window),
                _ => batch.into_stream(),
            };
            Box::pin(async move {
                let mut absences = treatment.absences.iter().cycle();
                while let Some(settled) = results.next().await {
                    user::log_yielded(world, settled);
                    let Some(&absence) = absences.next() else { continue };
                    if treatment.stays_alongside {
                        results.alongside(user::be_busy(world, absence, Consumer::Alongside)).await;
                    } else {
                        user::be_busy(world, absence, Consumer::Away).await;
                    }
                }
                world.log(Event::Finished { stopped: results.stopped() });
            })
        }};
    }
    macro_rules! awaited_or_streamed {
        ($batch:expr) => {{
            let batch = $batch;
            if world.plan.is_stream() { streamed!(batch) } else { awaited!(batch) }
        }};
    }

    let futures = || world.iterator().map(attempt);
    let factories = || world.iterator().map(factory);
    let arriving = || world.stream().map(factory);
    let readings = || world.iterator().map(read).try_map_task(attempt);
    let arriving_readings = || world.stream().map(read).try_map_task(attempt);
    let one = || single(factory(world.item(0)));
    match (chain, shape) {
        (Chain::Plain, Shape::Join) => awaited!(futures().join_bounded(limit)),
        (Chain::Plain, Shape::TryAll) => awaited!(factories().try_all_bounded(limit)),
        (Chain::Plain, Shape::Priority) => {
            awaited!(factories().settle_bounded(limit).priority_by(priority))
        }
        (Chain::Plain, _) => awaited_or_streamed!(futures().settle_bounded(limit)),
        (Chain::Retries, Shape::TryAll) => {
            with!(factories().try_all_bounded(limit), retries, progress, timer, awaited)
        }
        (Chain::Retries, _) => {
            with!(factories().settle_bounded(limit), retries, progress, timer, awaited_or_streamed)
        }
        (Chain::Timeouts, _) => {
            let batch = world.stream().map(deferred).settle_bounded(limit);
            with!(batch, timer, timeouts, progress, awaited_or_streamed)
        }
        (Chain::Stops, _) => {
            with!(arriving().settle_bounded(limit), stops, progress, awaited_or_streamed)
        }
        (Chain::Control, Shape::TryAll) => {
            with!(arriving().try_all_bounded(limit), control, awaited)
        }
        (Chain::Control, Shape::Single) => with!(one(), control, awaited),
        (Chain::Control, Shape::Priority) => {
            with!(factories().settle_bounded(limit).priority_by(priority), control, awaited)
        }
        (Chain::Control, _) => {
            with!(arriving().settle_bounded(limit), stops, control, awaited_or_streamed)
        }
        (Chain::Adaptive, _) => {
            let batch = arriving().settle_bounded(limit).adaptive(is_overload);
            with!(batch, control, stops, awaited_or_streamed)
        }
        (Chain::Items, Shape::Priority) => {
            let batch = world.iterator().map_task(attempt).settle_bounded(limit);
            with!(batch.priority_by(priority), items, awaited)
        }
        (Chain::Items, _) => {
            with!(readings().settle_bounded(limit), items, stops, awaited_or_streamed)
        }
        (Chain::Rates, Shape::Join) => {
            with!(factories().join_bounded(limit), rates, progress, timer, awaited)
        }
        (Chain::Rates, _) => {
            with!(factories().settle_bounded(limit), rates, progress, timer, streamed)
        }
        (Chain::Permit, _) => {
            let batch = arriving().settle_bounded(limit).with_permit(move || world.permit(0));
            with!(batch, retries, stops, progress, timer, awaited_or_streamed)
        }
        (Chain::Keys, _) => {
            let batch = world.iterator().map_task(attempt).settle_bounded(limit);
            with!(batch, retries, keys, progress, timer, awaited_or_streamed)
        }
        (Chain::Backlog, Shape::TryAll) => {
            with!(arriving().try_all_bounded(limit), control, rates, backlog, awaited)
        }
        (Chain::Backlog, _) => {
            let batch = arriving().settle_bounded(limit);
            with!(batch, stops, backlog, rates, control, awaited_or_streamed)
        }
        (Chain::Everything | Chain::EverythingWaitsOut, Shape::Priority) => {
            let batch = readings().settle_bounded(limit).priority_by(priority);
            with!(batch, everything, wait_out, awaited)
        }
        (Chain::Everything | Chain::EverythingWaitsOut, _) => {
            let batch = arriving_readings().settle_bounded(limit);
            with!(batch, everything, stops, wait_out, awaited_or_streamed)
        }
        (Chain::EverythingAdaptive, _) => {
            let batch = world.stream().map_task(attempt).settle_bounded(limit);
            with!(batch.adaptive(is_overload), stops, everything, streamed)
        }
        (Chain::WaitsOut, Shape::Single) => with!(one(), control, wait_out, awaited),
        (Chain::WaitsOut, _) => {
            with!(arriving().settle_bounded(limit), control, wait_out, stops, awaited)
        }
        (Chain::Through, _) => {
            with!(world.stream().map(deferred).try_all_bounded(limit), through, progress, awaited)
        }
        (Chain::ThroughWaitsOut, Shape::Single) => {
            with!(one(), through, control, wait_out, awaited)
        }
        (Chain::ThroughWaitsOut, _) => {
            let batch = arriving().settle_bounded(limit);
            with!(batch, control, wait_out, stops, through, awaited_or_streamed)
        }
        (Chain::ThroughBy, Shape::Priority) => {
            with!(readings().settle_bounded(limit).priority_by(priority), through_by, awaited)
        }
        (Chain::ThroughBy, _) => {
            with!(arriving_readings().settle_bounded(limit), stops, through_by, awaited_or_streamed)
        }
    }
}
