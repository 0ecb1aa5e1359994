//! A CSV or TSV file, of which one column holds the URLs.

use super::cell::{SEPARATORS, ends_in_image, is_url, trim, unwrap};
use super::{MAX_LINE_BYTES, plain, push};
use crate::console::Console;
use crate::link::Link;
use anyhow::{Context, bail, ensure};
use csv::{ReaderBuilder, StringRecord as Row};
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io::Read;

pub const MAX_TABLE_MIB: usize = 256;
/// As many as a spreadsheet has.
pub const MAX_ROWS: usize = 1 << 20;

pub fn links(
    table: impl Read,
    column: Option<&str>,
    console: &Console,
) -> anyhow::Result<Vec<Link>> {
    let mut bytes = Vec::new();
    table.take((MAX_TABLE_MIB << 20) as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MAX_TABLE_MIB << 20, "it is over {MAX_TABLE_MIB} MiB");
    let text = String::from_utf8_lossy(&bytes);
    let (separator, text) = separator_and_rest(&text)?;
    let rows: Vec<_> = rows(text, separator).take(MAX_ROWS + 1).collect();
    ensure!(rows.len() <= MAX_ROWS, "it has over {MAX_ROWS} rows");
    // An export that found nothing has only its header.
    let is_header = |row: &Row| row.iter().any(is_url_heading) && !row.iter().any(is_url);
    if rows.iter().all(is_header) {
        return Ok(Vec::new());
    }

    let column = column.map_or_else(|| only_url_column(&rows), |name| named_column(&rows, name))?;
    ensure_quotes_close(&rows, separator, column)?;
    let (above, rows) = rows.split_at(first_data_row(&rows, column));
    // A title has one cell, and doesn't tell how many a row should have.
    let header = above.last().filter(|row| row.len() > 1 || is_url_heading(&row[0]));
    let narrowest = rows.iter().filter(|row| is_url(cell(row, column))).map(Row::len).min();
    let width = header.map(Row::len).or(narrowest).unwrap_or(usize::MAX);

    let (mut links, mut doubtful) = (Vec::new(), None);
    // Tables that were joined have the header again.
    for row in rows.iter().filter(|&row| Some(row) != above.last()) {
        let url = unwrap(cell(row, column));
        ensure!(url.len() <= MAX_LINE_BYTES, "a URL is over {MAX_LINE_BYTES} bytes long");
        if url.is_empty() {
            continue;
        }
        let rest: Vec<_> = row.iter().skip(column + 1).collect();
        let may_go_on = separator != '\t' && may_go_on(&url, &rest);
        let is_cut = may_go_on && (row.len() > width || header.is_none() && goes_on(&url, &rest));
        if may_go_on && !is_cut && header.is_none() {
            doubtful.get_or_insert_with(|| url.clone());
        }
        let flaw = "it may go on in the next cell, so put the URL in quotes and add a header";
        push(&mut links, url, is_cut.then_some(flaw))?;
    }
    if let Some(url) = doubtful {
        console.note(&format!(
            "warning: ending each URL at {separator:?}, such as {url}: if it goes on, put it in \
             quotes and add a header"
        ));
    }
    Ok(links)
}

/// All but the empty ones and the comments.
fn rows(text: &str, separator: char) -> impl Iterator<Item = Row> {
    let mut reader = ReaderBuilder::new();
    reader.delimiter(separator as u8).has_headers(false).flexible(true);
    let rows = reader.from_reader(text.as_bytes()).into_records();
    rows.map(|row| row.expect("text in memory, with rows of any length, always parses"))
        .filter(|row| row.iter().any(|cell| !trim(cell).is_empty()))
        .filter(|row| !is_comment(row))
}

/// A `#` alone is the name of a column, and `#1` before a URL is a row's number.
fn is_comment(row: &Row) -> bool {
    cell(row, 0).starts_with('#') && cell(row, 0) != "#" && !row.iter().any(is_url)
}

fn cell(row: &Row, column: usize) -> &str {
    trim(row.get(column).unwrap_or_default())
}

/// A first line such as `sep=;` decides. Otherwise it is the one that splits most rows alike.
fn separator_and_rest(text: &str) -> anyhow::Result<(char, &str)> {
    let (first_line, rest) = text.split_once(['\r', '\n']).unwrap_or_default();
    let first_line = first_line.trim_start_matches('"').to_ascii_lowercase();
    if let Some(&[separator @ 0..128, ..]) = first_line.strip_prefix("sep=").map(str::as_bytes) {
        return Ok((separator.into(), rest));
    }
    if has_one_column(text) {
        return Ok(('\t', text));
    }
    let mut trials = SEPARATORS.map(|separator| {
        let rows: Vec<_> = rows(text, separator).take(1000).collect();
        let urls: Vec<_> = rows.iter().flatten().filter(|cell| is_url(cell)).map(unwrap).collect();
        let first = rows.iter().find(|row| row.iter().any(is_url)).or(rows.last());
        let width = first.map_or(0, Row::len);
        let alike = rows.iter().filter(|row| width > 1 && row.len() == width).count();
        ((!urls.is_empty() && alike > 0, alike), separator, urls)
    });
    trials.sort_by_key(|(fit, ..)| Reverse(*fit));

    let [(fit @ (has_urls, _), best, urls), (next_fit, next, next_urls), _] = trials;
    let is_clear = best == '\t' || urls == next_urls || urls.iter().all(|url| ends_in_image(url));
    ensure!(
        !has_urls || fit > next_fit || is_clear,
        "both {best:?} and {next:?} could be between its columns: add a first line such as sep={best}"
    );
    // A comma that splits no URL's row must be in quotes, which makes it harmless.
    Ok((if fit.1 == 0 { ',' } else { best }, text))
}

/// A spreadsheet that separates by semicolons or tabs leaves the commas of such a table unquoted.
fn has_one_column(text: &str) -> bool {
    let lines = text.split(['\r', '\n']).map(trim).filter(|line| !line.is_empty());
    let lines: Vec<_> = lines.take(1000).map(str::to_owned).collect();
    let header = lines.iter().take_while(|line| !line.contains("://")).last();
    header.is_some_and(|header| is_url_heading(header) && !header.contains(SEPARATORS))
        && !SEPARATORS.iter().any(|&separator| plain::is_table(&lines, separator))
}

fn only_url_column(rows: &[Row]) -> anyhow::Result<usize> {
    let cells = rows.iter().flat_map(|row| row.iter().enumerate());
    let columns: BTreeSet<_> = cells.filter(|(_, cell)| is_url(cell)).map(|(at, _)| at).collect();
    let numbers: Vec<_> = columns.iter().take(10).map(|column| column + 1).collect();
    match numbers[..] {
        [] => bail!("no column holds URLs that start with http:// or https://: give --column"),
        [number] => Ok(number - 1),
        _ => bail!("several columns hold URLs, {numbers:?}: choose one with --column"),
    }
}

fn named_column(rows: &[Row], name: &str) -> anyhow::Result<usize> {
    let is_named = |cell: &str| unwrap(cell).to_lowercase() == trim(name).to_lowercase();
    let above = rows.iter().take_while(|row| !row.iter().any(is_url));
    let Some(header) = above.filter(|row| row.iter().any(is_named)).last() else {
        let is_filled = |&column: &usize| rows.iter().any(|row| !cell(row, column).is_empty());
        let column = name.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        return column.filter(is_filled).with_context(|| format!("it has no --column {name}"));
    };
    let columns: Vec<_> = (0..header.len()).filter(|&at| is_named(&header[at])).collect();
    ensure!(columns.len() == 1, "several columns are named {name}: give --column a number");
    Ok(columns[0])
}

/// A quote that is never closed makes one cell of the rows after it.
fn ensure_quotes_close(rows: &[Row], separator: char, column: usize) -> anyhow::Result<()> {
    let is_row = |line: &str| {
        line.contains(separator) && line.split(separator).nth(column).is_some_and(is_url)
    };
    for cell in rows.iter().flatten() {
        let mut lines = cell.split(['\r', '\n']);
        let first = lines.next().unwrap_or_default();
        ensure!(!lines.any(is_row), "a quote is not closed: \"{first:.80}");
    }
    Ok(())
}

/// Titles and the header come before it. A mistyped URL must not pass for one of those.
fn first_data_row(rows: &[Row], column: usize) -> usize {
    let is_address = |cell: &str| {
        is_url(cell) || !cell.contains(' ') && cell.contains('.') && cell.contains('/')
    };
    let first = rows.iter().position(|row| is_address(cell(row, column))).unwrap_or(1);
    let header = rows[..first].iter().rposition(|row| is_url_heading(cell(row, column)));
    header.map_or(first, |header| header + 1)
}

/// Such as `Photo URL` or `image_link`.
fn is_url_heading(cell: &str) -> bool {
    let cell = trim(cell).to_lowercase();
    (cell.ends_with("url") || cell.ends_with("link")) && !cell.contains('/')
}

/// Whether the `rest` of its row could belong to a URL that lacked its quotes.
fn may_go_on(url: &str, rest: &[&str]) -> bool {
    let is_parameter = |cell: &str| cell.contains('=') && !cell.contains(' ') && !is_url(cell);
    let is_whole = ends_in_image(url) && !url.contains('?');
    rest.iter().any(|cell| !cell.is_empty()) && (!is_whole || is_parameter(rest[0]))
}

/// As in `w_1,h_2/cat`, `cat.png;session=1` and `?size=1,2`.
fn goes_on(url: &str, rest: &[&str]) -> bool {
    let is_path = |cell: &str| cell.contains('/') && cell.contains(char::is_alphabetic);
    let mut pieces = rest.iter().take_while(|cell| !cell.contains(' ') && !is_url(cell));
    pieces.any(|piece| piece.contains('=') || is_path(piece))
        || url.contains('?') && rest[0].starts_with(|c: char| c.is_ascii_digit())
}
