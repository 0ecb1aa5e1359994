//! Loads images, a few at a time, and retries the failures that may pass.
//!
//! ```text
//! cargo run --example load_images                # from a flaky server of its own
//! cargo run --example load_images -- --limit 32 --capacity 4 --adaptive
//! cargo run --example load_images -- --limit 36 --demo-rate 8 --patience 10
//! cargo run --example load_images -- --out images URL...
//! cargo run --example load_images -- --out images --input urls.txt --per-host 2 --rate 5
//! cargo run --example load_images -- --out images --input products.csv --column photo --resume
//! cargo run --example load_images -- --help
//! ```
//!
//! Start at `run` below, which has the batch. Then read:
//!
//! - `load.rs`, the task: one attempt at one URL;
//! - `error.rs`, which says what is worth a retry;
//! - `hosts.rs`, a `Throttle` for each host, which only `--patience` uses.
//!
//! The rest is plumbing that any loader needs, and shows nothing more of futures-settle:
//!
//! - input: `args.rs`, `list/`, `link.rs`, `signals.rs`;
//! - HTTP: `client.rs`, `fetch.rs`, `demo_server.rs`;
//! - images: `decode.rs`, `formats/`, `save.rs`, and `resume.rs`, which states what is stored;
//! - output: `report.rs`, `console.rs`, `spool.rs`.

mod args;
mod client;
mod console;
mod decode;
mod demo_server;
mod error;
mod fetch;
mod formats;
mod hosts;
mod link;
mod list;
mod load;
mod report;
mod resume;
mod save;
mod signals;
mod spool;

use args::Args;
use client::Client;
use console::Console;
use error::{LoadError, MAX_RETRY_AFTER};
use futures::future::OptionFuture;
use futures::{StreamExt, stream};
use futures_settle::{Backoff, Retrying, TaskStreamExt};
use hosts::Hosts;
use link::Link;
use load::Loader;
use report::Report;
use save::Folder;
use signals::Ending;
use std::pin::pin;
use std::process::ExitCode;
use std::time::Duration;

const FIRST_DELAY: Duration = Duration::from_secs(1);
const MAX_DELAY: Duration = Duration::from_secs(30);

fn main() -> ExitCode {
    let args = Args::from_command_line();
    let (console, ending) = (Console::new(), Ending::default());
    // reqwest needs tokio's reactor, which `Compat` lends to any executor.
    smol::block_on(async_compat::Compat::new(async {
        let code = run(&args, &console, &ending).await.unwrap_or_else(|error| {
            console.note(&format!("error: {error:#}"));
            ExitCode::from(2)
        });
        console.close(&ending.cancel).await;
        code
    }))
}

async fn run(args: &Args, console: &Console, ending: &Ending) -> anyhow::Result<ExitCode> {
    let is_demo = args.input.is_none() && args.urls.is_empty();
    let links = match &args.input {
        Some(path) => list::read(path, args.column.as_deref(), console)?,
        None if is_demo => {
            Link::numbered(&demo_server::start(args.capacity, args.demo_rate).await?)
        }
        None => Link::numbered(&args.urls),
    };
    let client = Client::new(&links, args.limit_per_host(), is_demo)?;
    // Not sooner, so that Ctrl-C ends a wait for standard input. Not later, as files are made next.
    ending.on_signals(console.clone())?;
    let folder = args.out.as_deref().map(|path| Folder::create(path, args.resume)).transpose()?;
    let folder = folder.as_ref();
    console.show_bar(links.len());
    let hosts = args.patience.map(|_| Hosts::new(args, console, &ending.stop));
    let hosts = hosts.as_ref();
    let loader = &Loader { client, folder, hosts, console, stop: &ending.stop };
    let (limit, limit_per_host) = args.batch_limits();
    let mut never_started = 0;

    let batch = stream::iter(&links)
        .then(async |link| (link, async { folder?.saved_earlier(link).await }.await))
        .map_task(|(link, saved)| async move {
            if let Some(image) = saved { Ok(image) } else { loader.load(link).await }
        })
        .settle_bounded(limit)
        // A URL that waits for a busy host then leaves its slot to the next.
        .with_permit(|| OptionFuture::from(hosts.map(Hosts::room)))
        // What is saved already, or has no host, needs no request and shares no limits.
        .limit_per_key(limit_per_host, |(link, saved)| {
            link.host().filter(|_| saved.is_none()).ok_or(link.index)
        })
        .rate_limit_per_key(args.rate_per_host())
        .backlog(args.backlog())
        // `Hosts` times each request itself, and has waited out the refusals that it hands on.
        .attempt_timeout(hosts.is_none().then_some(args.timeout))
        .catch_panics() // a decoder that trips over one file must not end the run
        .retries(args.retries)
        .backoff(Backoff::exponential(FIRST_DELAY).max_delay(MAX_DELAY))
        .retry_if(|error| error.is_transient() && !(hosts.is_some() && error.is_busy()))
        .retry_after(|error| Some(error.retry_after()?.min(MAX_RETRY_AFTER)))
        .on_retry(|&Retrying { index, attempt, error, delay, .. }| {
            let url = &links[index].text;
            console.note(&format!("retry {url} in {delay:.0?}, after attempt {attempt}: {error}"));
        })
        .on_progress(|progress| {
            match progress.attempts {
                0 => never_started += 1,
                _ => console.advance(progress.failed - never_started),
            }
            if let Some(hosts) = hosts {
                hosts.leave(&links[progress.index]);
            }
            if args.fail_fast && progress.failed > 0 {
                ending.stop.cancel();
            }
        })
        .stop_on(ending.stop.cancelled())
        .cancel_on(ending.cancel.cancelled());
    // With no bound on the window, a slow URL holds up only the lines after its own.
    let mut results = pin!(if args.adaptive && hosts.is_none() {
        batch.adaptive(LoadError::is_overload).into_ordered_stream(usize::MAX).left_stream()
    } else {
        batch.into_ordered_stream(usize::MAX).right_stream()
    });

    let mut report = Report::new(console, ending);
    for link in &links {
        // After a stop, the stream ends before the links do.
        let result = results.next().await.map(|settled| settled.result);
        report.add(link, result);
    }
    if let Some(folder) = folder {
        folder.wait_for_writes().await;
    }
    report.finish().await
}
