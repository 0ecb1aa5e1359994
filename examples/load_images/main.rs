//! Loads images, a few at a time, and retries the failures that may pass.
//!
//! ```text
//! cargo run --example load_images                # from a flaky server of its own
//! cargo run --example load_images -- --limit 32 --capacity 4 --adaptive
//! cargo run --example load_images -- --out images URL...
//! cargo run --example load_images -- --help
//! ```

mod args;
mod ctrl_c;
mod decode;
mod demo_server;
mod error;
mod fetch;
mod report;
mod save;

use args::Args;
use decode::{Image, decode};
use error::LoadError;
use fetch::fetch;
use futures_settle::{Backoff, IteratorExt};
use report::Console;
use reqwest::Client;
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
    let folder = args.out.map(Folder::create).transpose()?;
    let (urls, client) = if args.urls.is_empty() {
        (demo_server::start(args.capacity).await?, fetch::loopback_client()?)
    } else {
        (args.urls, fetch::client()?)
    };
    let (client, folder) = (&client, folder.as_ref());
    let console = Console::new(urls.len());
    let (first_ctrl_c, second_ctrl_c) = ctrl_c::listen(console.clone())?;

    let batch = urls
        .iter()
        .enumerate()
        .map(|(index, url)| move || load(client, folder, index, url))
        .settle_bounded(args.limit.get())
        .attempt_timeout(args.timeout)
        .catch_panics() // a decoder that trips over one file must not end the run
        .retries(args.retries)
        .backoff(Backoff::exponential(FIRST_DELAY).max_delay(MAX_DELAY))
        .retry_if(LoadError::is_transient)
        .retry_after(LoadError::retry_after)
        .on_retry(|retry| console.retrying(&urls[retry.index], retry))
        .on_progress(|progress| console.advance(progress))
        .stop_after_failures(if args.fail_fast { 1 } else { usize::MAX })
        .stop_on(first_ctrl_c)
        .cancel_on(second_ctrl_c);
    let loaded =
        if args.adaptive { batch.adaptive(LoadError::is_overload).await } else { batch.await };

    if let Some(folder) = folder {
        folder.wait_for_writes().await;
    }
    console.report(&urls, &loaded.results)
}

/// One attempt at one URL.
async fn load(
    client: &Client,
    folder: Option<&Folder>,
    index: usize,
    url: &str,
) -> Result<Image, LoadError> {
    let (image, bytes) = decode(fetch(client, url).await?).await?;
    if let Some(folder) = folder {
        folder.save(index, url, image.format, bytes).await.map_err(LoadError::Save)?;
    }
    Ok(image)
}
