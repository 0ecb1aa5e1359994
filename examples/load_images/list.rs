//! `--input`: a list with a URL on each line.

use crate::link::Link;
use anyhow::{Context, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

pub const MAX_LINE_BYTES: usize = 16_384;

/// The whole list is read before anything is sent, so an endless one must not fill the memory.
pub const MAX_URLS: usize = 1_000_000;

pub fn read(path: &Path) -> anyhow::Result<Vec<Link>> {
    let links = if path == Path::new("-") {
        links_in(io::stdin())
    } else {
        File::open(path).map_err(Into::into).and_then(links_in)
    };
    links.with_context(|| format!("cannot read --input {}", path.display()))
}

fn links_in(list: impl Read) -> anyhow::Result<Vec<Link>> {
    let mut links = Vec::new();
    for_each_line(DecodeReaderBytesBuilder::new().strip_bom(true).build(list), |line| {
        let text = unwrap(line);
        if !text.is_empty() && !text.starts_with('#') {
            ensure!(links.len() < MAX_URLS, "it has over {MAX_URLS} URLs");
            links.push(link(links.len(), text));
        }
        Ok(())
    })?;
    Ok(links)
}

/// `BufRead::lines` has no limit on a line's length, and doesn't end one at a lone CR.
fn for_each_line(
    text: impl Read,
    mut take: impl FnMut(&str) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let (mut line, mut number, mut previous) = (Vec::new(), 1_u64, 0);
    for byte in BufReader::new(text).bytes() {
        let byte = byte?;
        match (previous, byte) {
            (b'\r', b'\n') => {}
            (_, b'\r' | b'\n') => {
                take(&String::from_utf8_lossy(&line))?;
                line.clear();
                number += 1;
            }
            _ => line.push(byte),
        }
        ensure!(line.len() <= MAX_LINE_BYTES, "line {number} is over {MAX_LINE_BYTES} bytes long");
        previous = byte;
    }
    take(&String::from_utf8_lossy(&line))
}

/// Takes off the spaces and quotes around a URL.
fn unwrap(line: &str) -> String {
    let line = trim(line);
    for quote in ["\"", "'"] {
        if let Some(inside) = line.strip_prefix(quote).and_then(|rest| rest.strip_suffix(quote)) {
            // Between quotes, a quote is written twice.
            return trim(inside).replace(&quote.repeat(2), quote);
        }
    }
    line.to_owned()
}

/// Lists that were joined have a byte order mark in the middle.
fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

/// The URL parser would drop or escape these characters, and so ask for something else.
fn link(index: usize, text: String) -> Link {
    let cause = if text.contains([char::REPLACEMENT_CHARACTER, '\0']) {
        "unknown encoding, so save the list as UTF-8"
    } else if text.contains('\t') {
        "the line has several columns"
    } else {
        return Link::new(index, text);
    };
    Link { index, text, url: Err(cause.to_owned()) }
}
