//! `--input`: a file of URLs, as a plain list or as a table.

mod cell;
mod plain;
mod table;

use crate::console::Console;
use crate::link::Link;
use anyhow::{Context, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub use table::{MAX_ROWS, MAX_TABLE_MIB};

pub const MAX_LINE_BYTES: usize = 16_384;

/// The whole list is read before anything is sent, so an endless one must not fill the memory.
pub const MAX_URLS: usize = 1_000_000;

pub fn read(path: &Path, column: Option<&str>, console: &Console) -> anyhow::Result<Vec<Link>> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let is_table = extension == "csv" || extension == "tsv" || column.is_some();
    let links = open_text(path).and_then(|text| {
        if is_table { table::links(text, column, console) } else { plain::links(text, console) }
    });
    links.with_context(|| format!("cannot read --input {}", path.display()))
}

fn open_text(path: &Path) -> anyhow::Result<impl Read> {
    let file: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut text = DecodeReaderBytesBuilder::new().strip_bom(true).build(file);
    let mut start = Vec::new();
    text.by_ref().take(8192).read_to_end(&mut start)?;
    ensure_text(&start)?;
    Ok(io::Cursor::new(start).chain(text))
}

fn ensure_text(start: &[u8]) -> anyhow::Result<()> {
    const REMEDY: &str = "save the list as CSV or plain text, in UTF-8";
    // A stray one fails only its line.
    let is_binary = start.iter().filter(|&&byte| byte == 0).count() > 1;
    match infer::get(start).map(|kind| kind.extension()) {
        Some("xlsx" | "xls" | "ods" | "zip" | "doc" | "msi") if is_binary => {
            bail!("it is not text, but a spreadsheet, a document or an archive: {REMEDY}")
        }
        // Other signatures are so short that a text may start with one by chance.
        Some(kind) if is_binary || matches!(kind, "pdf" | "rtf" | "html" | "xml") => {
            bail!("it is not plain text, but {}: {REMEDY}", kind.to_uppercase())
        }
        _ => ensure!(!is_binary, "it is not text, or has an unknown encoding: {REMEDY}"),
    }
    Ok(())
}

/// Adds a link, which fails with `flaw` if there is one.
fn push(links: &mut Vec<Link>, text: String, flaw: Option<&str>) -> anyhow::Result<()> {
    ensure!(links.len() < MAX_URLS, "it has over {MAX_URLS} URLs");
    // The URL parser would drop or escape these characters, and so ask for something else.
    let flaw = if text.contains([char::REPLACEMENT_CHARACTER, '\0']) {
        Some("unknown encoding, so save the list as UTF-8")
    } else if text.contains(['\r', '\n']) {
        Some("the cell has several lines")
    } else {
        text.contains('\t').then_some(plain::SEVERAL_COLUMNS).or(flaw)
    };
    let link = Link::new(links.len(), text);
    links.push(Link { url: flaw.map_or(link.url, |flaw| Err(flaw.to_owned())), ..link });
    Ok(())
}
