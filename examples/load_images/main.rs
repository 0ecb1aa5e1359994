//! Loads images, a few at a time, and retries the failures that may pass.
//!
//! ```text
//! cargo run --example load_images                # from a flaky server of its own
//! cargo run --example load_images -- --limit 32 --capacity 4 --adaptive
//! cargo run --example load_images -- --out images URL...
//! cargo run --example load_images -- --out images --input urls.txt
//! cargo run --example load_images -- --help
//! ```

mod args;
mod client;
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

use args::Args;
use client::Client;
use decode::{Image, decode};
use error::LoadError;
use fetch::fetch;
use futures_settle::{Backoff, IteratorExt};
use link::Link;
use report::Console;
use save::Folder;
use std::process::ExitCode;
use std::time::Duration;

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
    let folder = args.out.map(Folder::create).transpose()?;
    let (client, folder) = (&client, folder.as_ref());
    let console = Console::new(links.len());
    let (stop, cancel) = signals::listen(signals, console.clone());

    let batch = links
        .iter()
        .map(|link| move || load(client, folder, link))
        .settle_bounded(args.limit.get())
        .attempt_timeout(args.timeout)
        .catch_panics() // a decoder that trips over one file must not end the run
        .retries(args.retries)
        .backoff(Backoff::exponential(FIRST_DELAY).max_delay(MAX_DELAY))
        .retry_if(LoadError::is_transient)
        .retry_after(LoadError::retry_after)
        .on_retry(|retry| console.retrying(&links[retry.index], retry))
        .on_progress(|progress| console.advance(progress))
        .stop_after_failures(if args.fail_fast { 1 } else { usize::MAX })
        .stop_on(stop)
        .cancel_on(cancel);
    let loaded =
        if args.adaptive { batch.adaptive(LoadError::is_overload).await } else { batch.await };

    if let Some(folder) = folder {
        folder.wait_for_writes().await;
    }
    console.report(&links, &loaded.results)
}

async fn links_and_client(args: &Args) -> anyhow::Result<(Vec<Link>, Client)> {
    Ok(if let Some(path) = &args.input {
        (list::read(path)?, Client::new()?)
    } else if args.urls.is_empty() {
        let urls = demo_server::start(args.capacity, args.demo_rate).await?;
        (Link::numbered(urls), Client::for_loopback()?)
    } else {
        (Link::numbered(args.urls.clone()), Client::new()?)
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
