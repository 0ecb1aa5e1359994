//! A CSV or TSV file, of which one column holds the URLs.
//!
//! The header says what separates the cells, and how many a row may have.

use super::link::{Link, trim, unquote};
use super::plain::has_cell_after_url;
use super::rows::{Row, rows};
use super::{MAX_LINE_BYTES, MAX_TABLE_MIB, NOT_TEXT, push};
use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeSet;
use std::io::Read;

/// The separator of a table with one column. Text that has it was refused.
const NO_SEPARATOR: u8 = 0;

pub fn links(table: impl Read, choice: Option<&str>) -> Result<Vec<Link>> {
    let (text, stated) = read_text(table)?;
    let separator = stated.map_or_else(|| separator(&text, choice), Ok)?;
    let rows = rows(&text, separator)?;
    let header = header(&rows, choice);
    let (above, below) = rows.split_at(header.map_or(0, |header| header + 1));
    // An export that found nothing has only its header, and so nothing like a file's name.
    if below.is_empty() && !text.contains('.') {
        return Ok(Vec::new());
    }
    let column = column(above.last(), below, choice)?;
    let top = &rows[header.unwrap_or(0)];
    let width = top.cells.len();

    // Without a header, nothing shows whether a comma ends a URL or is a part of it.
    let is_sure = header.is_some() || choice.is_some() || stated.is_some() || separator == b'\t';
    ensure!(
        is_sure || column + 1 >= width,
        "it has no header, so a URL may go on in the next cell: add a header, or give --column"
    );
    if let Some(row) = rows.iter().find(|row| row.has_stray_quote(separator.into(), column)) {
        bail!("line {} has a quote that is not closed, or not doubled: {:.80}", row.line, row.text);
    }

    // A heading such as `chair.png` may be a row of data, so it is reported, unless it was named.
    let is_data = |row: &Row| row.cell(column).contains('.') && !row.cell(column).contains(' ');
    let start = above.iter().position(is_data).filter(|_| !top.has_name(choice));
    let mut links = Vec::new();
    for row @ Row { line, cells, text } in &rows[start.unwrap_or(above.len())..] {
        ensure!(
            cells.len() <= width && !(width == 1 && has_cell_after_url(text)),
            "line {line} has more cells than the header's {width}: put quotes around a cell that \
             has a separator, or give --column a name if a title is above the header: {text:.80}"
        );
        let url = unquote(row.cell(column));
        ensure!(url.len() <= MAX_LINE_BYTES, "line {line} has a URL over {MAX_LINE_BYTES} bytes");
        let link = match url.as_str() {
            "" => Link::missing(links.len(), *line),
            _ => Link::new(links.len(), url),
        };
        push(&mut links, link)?;
    }
    Ok(links)
}

/// Also gives the separator that a first line such as `sep=;` states. That line is left empty.
fn read_text(table: impl Read) -> Result<(String, Option<u8>)> {
    let mut bytes = Vec::new();
    table.take((MAX_TABLE_MIB << 20) as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MAX_TABLE_MIB << 20, "it is over {MAX_TABLE_MIB} MiB");
    ensure!(!bytes.contains(&0), NOT_TEXT);
    let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n").replace('\r', "\n");
    let first_line = text.lines().next().unwrap_or_default();
    Ok(match first_line.trim_start_matches('"').to_ascii_lowercase().as_bytes() {
        &[b's', b'e', b'p', b'=', separator @ ..128, ..] => {
            (text[first_line.len()..].to_owned(), Some(separator))
        }
        _ => (text, None),
    })
}

/// The one that splits both the header and a row with a URL.
fn separator(text: &str, choice: Option<&str>) -> Result<u8> {
    let mut fitting = Vec::new();
    for separator in [b'\t', b';', b','].into_iter().filter(|&s| text.as_bytes().contains(&s)) {
        let rows = rows(text, separator)?;
        let is_split = |row: &Row| row.cells.len() > 1;
        let header = header(&rows, choice).map(|header| &rows[header]);
        let is_named = header.is_some_and(|header| header.has_name(choice));
        let splits_a_url_row = rows.iter().any(|row| row.has_url() && is_split(row));
        if header.is_none_or(is_split) && (is_named || splits_a_url_row) {
            fitting.push((separator, is_named));
        }
    }
    match fitting[..] {
        [] => Ok(NO_SEPARATOR),
        // A tab is never part of a URL.
        [(only, _)] | [(only @ b'\t', _), ..] => Ok(only),
        [(named, true), (_, false)] | [(_, false), (named, true)] => Ok(named),
        _ => bail!("both ';' and ',' split it: give --column a name, or add a first line sep=;"),
    }
}

/// The row that has the chosen name, or else the first that is no title and comes before any URL.
/// Where that is in doubt it is the higher row, so that the lower is reported and not dropped.
fn header(rows: &[Row], choice: Option<&str>) -> Option<usize> {
    let name = choice.filter(|choice| choice.parse::<usize>().is_err());
    let is_named = |&at: &usize| rows[at].has_name(name) && !rows[at].has_url();
    let above_urls = 0..rows.iter().position(Row::has_url).unwrap_or(rows.len());
    // A title has one cell, though a spreadsheet adds empty ones.
    let rank = |&at: &usize| {
        let cells = &rows[at].cells;
        (cells.iter().skip(1).all(|cell| trim(cell).is_empty()), cells.len() == 1)
    };
    (0..rows.len()).filter(is_named).min_by_key(rank).or_else(|| above_urls.min_by_key(rank))
}

fn column(header: Option<&Row>, rows: &[Row], choice: Option<&str>) -> Result<usize> {
    let Some(name) = choice else {
        let columns: BTreeSet<_> = rows.iter().flat_map(Row::url_columns).collect();
        let numbers: Vec<_> = columns.iter().take(10).map(|column| column + 1).collect();
        return match numbers[..] {
            [] => bail!("no column holds URLs that start with http:// or https://: give --column"),
            [number] => Ok(number - 1),
            _ => bail!("several columns hold URLs, {numbers:?}: choose one with --column"),
        };
    };
    let numbered = name.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
    let numbered = numbered.filter(|&column| rows.iter().any(|row| column < row.cells.len()));
    let named = Vec::from_iter(header.iter().flat_map(|header| header.columns_named(name)));
    ensure!(named.len() < 2, "several columns are named {name}: give --column a number");
    named.first().copied().or(numbered).with_context(|| format!("it has no --column {name}"))
}
