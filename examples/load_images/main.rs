//! Loads images, a few at a time, and retries the failures that may pass.
//!
//! ```text
//! cargo run --example load_images                # from a flaky server of its own
//! cargo run --example load_images -- --limit 36 --demo-rate 8 --patience 10
//! cargo run --example load_images -- --out images --input products.csv --column photo --resume
//! cargo run --example load_images -- --help
//! ```
//!
//! The batch is below, `load/mod.rs` has its task, and `error.rs` says what is worth a retry.

mod args;
mod console;
mod demo_server;
mod error;
mod list;
mod load;
mod report;
mod runtime;
mod signals;

use crate::load::{Client, Folder, Loader};
use crate::{args::Args, console::Console, error::LoadError, list::Link, signals::Ending};
use anyhow::Context;
use futures::{StreamExt, stream};
use futures_settle::{Backoff, TaskStreamExt};
use smol::future::or;
use std::{io, process::ExitCode};

/// Reports each link in order, and says whether all were loaded.
async fn load_all(links: &[Link], loader: &Loader<'_>) -> io::Result<bool> {
    let Loader { args, console, ending, .. } = loader;
    let batch = stream::iter(links)
        .map(async |link| (link, loader.saved_earlier(link).await))
        .buffered(runtime::DECODERS.get())
        .map_task(|(link, saved)| loader.load(link, saved))
        .settle_bounded(args.limit.get())
        // What is saved already, or has no host, needs no request and shares no limits.
        .limit_per_key(args.limit_per_host(), |(link, saved)| {
            link.host().filter(|_| saved.is_none()).ok_or(link.index)
        })
        .rate_limit_per_key(args.rate_per_host())
        .backlog(usize::MAX) // A URL that waits for its host or for a retry holds up no other host.
        .attempt_timeout(args.timeout)
        .catch_panics() // A decoder that trips over one file must not end the run.
        .retries(args.retries)
        .backoff(Backoff::exponential(error::FIRST_DELAY).max_delay(error::MAX_DELAY))
        .retry_if(LoadError::is_transient)
        .retry_after(|error| error.delay(args.patience))
        .on_retry(|retry| console.retrying(&links[retry.index], retry))
        .on_progress(|progress| {
            if args.fail_fast && progress.failed > 0 {
                ending.stop.cancel();
            } else if !ending.stop.is_cancelled() {
                console.advance(progress);
            }
        })
        .stop_on(ending.stop.cancelled())
        .cancel_on(ending.cancel.cancelled());

    // With no bound on the window, a slow URL holds up only the lines after its own.
    let mut results = if args.adaptive && args.patience.is_none() {
        batch.adaptive(LoadError::is_overload).into_ordered_stream(usize::MAX).into_boxed_local()
    } else {
        let batch = batch.wait_out(LoadError::is_busy, args.patience);
        batch.into_ordered_stream(usize::MAX).into_boxed_local()
    };
    let mut all_loaded = true;
    for link in links {
        // After a stop, the stream ends before the links do, and some links had no attempt.
        let tried = results.next().await.filter(|settled| settled.attempts > 0);
        let result = tried.map(|settled| settled.result);
        all_loaded &= matches!(result, Some(Ok(_)));
        results.alongside(or(report::print(link, result, console), ending.stalled())).await?;
    }
    Ok(all_loaded)
}

async fn run(args: &Args, console: &Console, ending: &Ending) -> anyhow::Result<ExitCode> {
    let links = match &args.input {
        Some(path) => list::read(path, args.column.as_deref())?,
        None if args.is_demo() => Link::numbered(&demo_server::start(args).await?),
        None => Link::numbered(&args.urls),
    };
    // Not sooner, so that Ctrl-C ends a wait for standard input. Not later, as files are made next.
    ending.on_signals(console.clone())?;
    let loader = Loader {
        client: Client::new(&links, args)?,
        folder: args.out.as_deref().map(|path| Folder::open(path, args.resume)).transpose()?,
        args,
        console,
        ending,
        busy_hosts: Default::default(),
    };
    console.bar.set_length(links.len() as u64);
    let all_loaded = load_all(&links, &loader).await.context("cannot write the report")?;
    Ok(if all_loaded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn main() -> ExitCode {
    let args = Args::from_command_line();
    runtime::block_on(async {
        let (console, ending) = (Console::new(), Ending::default());
        let code = run(&args, &console, &ending).await.unwrap_or_else(|error| {
            console.note(&format!("error: {error:#}"));
            ExitCode::from(2)
        });
        or(console.close(), ending.stalled()).await.ok();
        code
    })
}
