//! `--input`: a file of URLs, as a plain list or as a table.
//!
//! Below the header, every row that isn't empty becomes a link, and so gets a line in the report.
//! Otherwise the whole file is refused, with the row and the cause.

mod link;
mod plain;
mod rows;
mod table;

pub use link::Link;

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

// The whole list is read before anything is sent, so an endless one must not fill the memory.
pub const MAX_LINE_BYTES: usize = 16_384;
pub const MAX_URLS: usize = 1_000_000;
pub const MAX_TABLE_MIB: usize = 256;
/// As many as a spreadsheet has.
pub const MAX_ROWS: usize = 1 << 20;

const NOT_TEXT: &str = "it has a NUL byte, so it is not text: save it as text or CSV, in UTF-8";

pub fn read(path: &Path, column: Option<&str>) -> Result<Vec<Link>> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let is_table = extension == "csv" || extension == "tsv" || column.is_some();
    let links = open_text(path)
        .and_then(|text| if is_table { table::links(text, column) } else { plain::links(text) });
    links.with_context(|| format!("cannot read --input {}", path.display()))
}

fn open_text(path: &Path) -> Result<impl Read> {
    let file: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    Ok(DecodeReaderBytesBuilder::new().strip_bom(true).build(file))
}

fn push(links: &mut Vec<Link>, link: Link) -> Result<()> {
    ensure!(links.len() < MAX_URLS, "it has over {MAX_URLS} URLs");
    links.push(link);
    Ok(())
}
