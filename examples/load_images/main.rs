//! Loads images, a few at a time, and retries the failures that may pass.
//!
//! ```text
//! cargo run --example load_images                # from a flaky server of its own
//! cargo run --example load_images -- --limit 32 --capacity 4 --adaptive
//! cargo run --example load_images -- --limit 36 --demo-rate 8 --patience 10
//! cargo run --example load_images -- --out images URL...
//! cargo run --example load_images -- --out images --input urls.txt --per-host 2 --rate 5
//! cargo run --example load_images -- --help
//! ```

mod args;
mod client;
mod console;
mod decode;
mod demo_server;
mod error;
mod fetch;
mod formats;
mod link;
mod list;
mod report;
mod save;
mod signals;
mod watcher;

use args::Args;
use client::Client;
use console::Console;
use decode::{Image, decode};
use error::LoadError;
use fetch::fetch;
use futures_settle::{Backoff, IteratorExt};
use link::Link;
use save::Folder;
use std::process::ExitCode;
use std::time::Duration;
use watcher::Watcher;

const FIRST_DELAY: Duration = Duration::from_secs(1);
const MAX_DELAY: Duration = Duration::from_secs(30);

fn main() -> ExitCode {
    let args = Args::from_command_line();
    // reqwest needs tokio's reactor, which `Compat` lends to any executor.
    smol::block_on(async_compat::Compat::new(run(args))).unwrap_or_else(report::fatal)
}

async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (links, client) = links_and_client(&args).await?;
    // Not sooner, so that Ctrl-C ends a wait for standard input. Not later, as files are made next.
    let signals = signals::catch()?;
    let folder = args.out.as_deref().map(Folder::create).transpose()?;
    let console = Console::new(links.len());
    let (stop, cancel) = signals::listen(signals, console.clone());
    let waits_out = args.patience.is_some();
    let watcher = Watcher::new(console, &links, waits_out);

    let batch = links
        .iter()
        .map_task(|link| load(&client, folder.as_ref(), link))
        .settle_bounded(args.limit.get())
        .limit_per_key(args.limit_per_host(), |link| link.key())
        .rate_limit_per_key(args.rate)
        .backlog(args.backlog())
        .attempt_timeout(args.timeout)
        .catch_panics() // a decoder that trips over one file must not end the run
        .retries(args.retries)
        .backoff(Backoff::exponential(FIRST_DELAY).max_delay(MAX_DELAY))
        .retry_if(LoadError::is_transient)
        .retry_after(|error| error.retry_after(waits_out))
        .wait_out(LoadError::is_busy, args.patience)
        .on_retry(|retry| watcher.retrying(retry))
        .on_progress(|progress| watcher.settled(progress))
        .stop_after_failures(if args.fail_fast { 1 } else { usize::MAX })
        .stop_on(stop)
        .cancel_on(cancel);
    let loaded =
        if args.adaptive { batch.adaptive(LoadError::is_overload).await } else { batch.await };

    if let Some(folder) = folder {
        folder.wait_for_writes().await;
    }
    report::print(&links, &loaded.results, &watcher.finish())
}

async fn links_and_client(args: &Args) -> anyhow::Result<(Vec<Link>, Client)> {
    Ok(if let Some(path) = &args.input {
        (list::read(path)?, Client::new()?)
    } else if args.urls.is_empty() {
        let urls = demo_server::start(args.capacity, args.demo_rate).await?;
        (Link::numbered(&urls), Client::for_loopback()?)
    } else {
        (Link::numbered(&args.urls), Client::new()?)
    })
}

/// One attempt at one URL.
async fn load(client: &Client, folder: Option<&Folder>, link: &Link) -> Result<Image, LoadError> {
    let (image, bytes) = decode(fetch(client, link.url()?).await?).await?;
    if let Some(folder) = folder {
        folder.save(link, image.format, bytes).await.map_err(LoadError::Save)?;
    }
    Ok(image)
}
