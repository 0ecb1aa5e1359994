//! The command line.

use crate::error::{FIRST_DELAY, MAX_DELAY, MAX_RETRY_AFTER};
use crate::list::{MAX_LINE_BYTES, MAX_ROWS, MAX_TABLE_MIB, MAX_URLS};
use crate::load::{MAX_BODY_MIB, MAX_DECODED_MIB};
use crate::{console::printable, signals::MAX_STALL};
use clap::Parser;
use futures_settle::Rate;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Loads PNG, JPEG, GIF and WebP images, and prints one line for each URL, in order
#[derive(Parser)]
#[command(name = "load_images", after_help = details(), allow_negative_numbers = true)]
pub struct Args {
    /// Read the URLs from this file, or from standard input if it is -. A .csv or .tsv file is a
    /// table, and any other has a URL on each line
    #[arg(long, value_name = "FILE", conflicts_with = "urls")]
    pub input: Option<PathBuf>,

    /// Read --input as a table, and take this column: its name in the header, or its number from 1
    #[arg(long, value_name = "COLUMN", requires = "input", conflicts_with = "urls")]
    pub column: Option<String>,

    /// How many images to load at a time
    #[arg(long, value_name = "N", default_value = "3")]
    pub limit: NonZeroUsize,

    /// How many images to load at a time from each host
    #[arg(long, value_name = "N")]
    pub per_host: Option<NonZeroUsize>,

    /// How many requests a second to send to each host, such as 10 or 0.5
    #[arg(long, value_name = "N", value_parser = parse_rate, allow_hyphen_values = true)]
    pub rate: Option<f64>,

    /// Wait out a 429, a 503 or a refused connection, until the host has answered nothing for this
    /// long
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, allow_hyphen_values = true)]
    pub patience: Option<Duration>,

    /// How often to retry a connection error, a cut-off body, a timeout, a 408, a 429 or a 5xx that
    /// may pass
    #[arg(long, value_name = "N", default_value_t = 2)]
    pub retries: u32,

    /// Save the images in this folder, which is made if need be
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,

    /// Skip the URLs that an earlier run with --resume saved in --out
    #[arg(long, requires = "out")]
    pub resume: bool,

    /// How long one attempt may take to download, decode and save
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = parse_seconds)]
    #[arg(allow_hyphen_values = true)]
    pub timeout: Duration,

    /// Start nothing more once a URL has failed for good
    #[arg(long)]
    pub fail_fast: bool,

    /// Make --limit a ceiling, and load fewer at a time after a 429 or a 503
    #[arg(long)]
    pub adaptive: bool,

    /// Make the built-in server answer 503 beyond this many requests at once
    #[arg(long, value_name = "N", conflicts_with_all = ["urls", "input"])]
    pub capacity: Option<NonZeroUsize>,

    /// Make the built-in server answer 429 beyond this many requests a second
    #[arg(long, value_name = "N", conflicts_with_all = ["urls", "input"])]
    pub demo_rate: Option<NonZeroU32>,

    /// What to load. With none and no --input, a flaky built-in server supplies the images
    #[arg(value_name = "URL")]
    pub urls: Vec<String>,
}

impl Args {
    pub fn from_command_line() -> Self {
        Self::try_parse().unwrap_or_else(|error| {
            // clap quotes a bad argument as it is, so have it complain about an escaped copy.
            let escaped = std::env::args_os().map(|arg| printable(&arg.to_string_lossy()));
            Self::try_parse_from(escaped).err().unwrap_or(error).exit()
        })
    }

    pub fn is_demo(&self) -> bool {
        self.input.is_none() && self.urls.is_empty()
    }

    pub fn rate_per_host(&self) -> Option<Rate> {
        // A `Rate` counts whole requests, so 2.5 a second is 3 in 1.2 seconds.
        let requests = self.rate?.ceil();
        Some(Rate::new(requests as u32, Duration::from_secs_f64(requests / self.rate?)))
    }

    /// Never unlimited: this is what keeps a failing host from being asked faster.
    pub fn limit_per_host(&self) -> usize {
        self.per_host.unwrap_or(self.limit).get()
    }
}

fn parse_seconds(text: &str) -> Result<Duration, String> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero() && *time <= DAY)
        .ok_or_else(|| format!("expected seconds, above 0 and at most {}", DAY.as_secs()))
}

fn parse_rate(text: &str) -> Result<f64, &'static str> {
    let per_second = text.parse().ok().filter(|number: &f64| (0.00001..=1e6).contains(number));
    per_second.ok_or("expected requests a second, from 0.00001 to 1000000")
}

fn details() -> String {
    format!(
        "The wait before a retry starts at {FIRST_DELAY:?} and doubles, up to {MAX_DELAY:?}.\n\
         A longer Retry-After is honoured, up to {MAX_RETRY_AFTER:?}.\n\
         With --patience, each host is asked at the pace that it bears, in place of --adaptive. \
         What is waited out uses up no retries. A Retry-After is honoured in full, and if it is \
         beyond the patience, the host's URLs fail at once.\n\
         A host is the name and port in a URL. A redirect counts as part of the same request.\n\
         A list is UTF-8 or UTF-16, with up to {MAX_URLS} URLs and {MAX_LINE_BYTES} bytes on a \
         line. Blank lines and lines that start with # are skipped.\n\
         A table has up to {MAX_ROWS} rows and {MAX_TABLE_MIB} MiB, with commas, semicolons or \
         tabs, or what a first line such as sep=| names. Titles and the header are skipped, and \
         every other row that isn't empty gets a line in the report.\n\
         With --resume an image is saved as STEM-HASH.EXTENSION, where HASH is the first 32 hex \
         digits of the SHA-256 of its URL. Nothing else is stored. A second such run in the same \
         folder is refused.\n\
         A folder that is full or can't be written stops the run.\n\
         A body over {MAX_BODY_MIB} MiB, once unpacked, is refused, as is an image that takes over \
         {MAX_DECODED_MIB} MiB to decode.\n\
         Ctrl-C lets the running attempts finish, and a second Ctrl-C, SIGTERM or SIGHUP \
         cancels them. The report is then given up if nothing reads it for {MAX_STALL:?}.\n\
         The exit code is 0 if every URL loaded, 1 if any failed or was skipped, and 2 if the run \
         could not start or report."
    )
}
