//! A list with a URL on each line, in which a comma or a semicolon may be part of the URL.

use super::cell::{QUOTES, SEPARATORS, ends_in_image, is_url, trim, unwrap};
use super::{MAX_LINE_BYTES, push};
use crate::console::Console;
use crate::link::Link;
use anyhow::ensure;
use std::io::{BufReader, Read};

pub const SEVERAL_COLUMNS: &str = "the line has several columns";

/// Of any table that may be given as a plain list. A tab is never part of a URL.
const SUSPECTS: [char; 4] = [',', ';', '|', ' '];

pub fn links(list: impl Read, console: &Console) -> anyhow::Result<Vec<Link>> {
    let (mut links, mut first_lines) = (Vec::new(), Vec::new());
    for_each_line(list, |line| {
        let (line, text) = (trim(line), unwrap(line));
        if text.is_empty() || text.starts_with('#') {
            return Ok(());
        }
        if first_lines.len() < 1000 {
            first_lines.push(line.to_owned());
        }
        let is_row = SUSPECTS.iter().any(|&separator| has_columns(line, separator));
        push(&mut links, text, (is_row && line.contains("://")).then_some(SEVERAL_COLUMNS))
    })?;

    for separator in SEPARATORS {
        ensure!(
            !is_table(&first_lines, separator),
            "it seems to have several columns, with {separator:?} between them: name it .csv or \
             give --column, or else put each URL in quotes"
        );
    }
    let urls = || first_lines.iter().filter(|line| line.contains("://"));
    let doubtful: Vec<_> = urls().filter(|l| l.contains(SUSPECTS) && unwrap(l) == **l).collect();
    if 2 * doubtful.len() > urls().count() {
        console.note(&format!(
            "warning: taking each line as one URL, such as {}: if it has columns, give --column",
            doubtful[0]
        ));
    }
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

/// Most lines must have the separator, and something must show that it is no part of their URLs.
pub fn is_table(lines: &[String], separator: char) -> bool {
    let urls: Vec<_> = lines.iter().filter(|line| line.contains("://")).collect();
    let is_split = |line: &str| {
        has_columns(line, separator) || line.contains(separator) && unwrap(line) == line
    };
    let has_second_cell = |line: &str| {
        line.split_once(separator).is_some_and(|(url, rest)| {
            // A query often has a list, such as `auto=compress,format`.
            let is_beyond_url = rest.contains(' ') || !url.contains('?');
            // So does a path, such as `tile/3,4`.
            let is_numbers = url.ends_with(|c: char| c.is_ascii_digit())
                && rest.split(separator).all(|number| number.parse::<f64>().is_ok());
            is_beyond_url && !is_numbers && !rest.contains(['/', '=']) && !ends_in_image(rest)
        })
    };
    let most =
        |test: &dyn Fn(&str) -> bool| 2 * urls.iter().filter(|l| test(l)).count() > urls.len();
    let has_header = lines.iter().take_while(|line| !line.contains("://")).any(|l| is_split(l));

    most(&is_split)
        && (has_header
            || urls.iter().any(|line| has_columns(line, separator))
            || urls.len() > 1 && most(&has_second_cell))
}

/// Whether this line alone shows that the separator ends a cell.
fn has_columns(line: &str, separator: char) -> bool {
    if let Some(quote) = QUOTES.into_iter().find(|quote| line.starts_with(quote)) {
        let unescaped = line[1..].replace(&quote.repeat(2), "");
        return unescaped.contains(&format!("{quote}{separator}"));
    }
    let query = line.find('?').unwrap_or(line.len());
    line.match_indices(separator).any(|(at, _)| {
        let (before, after) = (&line[..at], trim(&line[at + 1..]));
        let next_cell = after.split(separator).next().unwrap_or_default();
        // With `=` it is a parameter, as in `cat.png;session=1`.
        let ends_url = ends_in_image(before) && !next_cell.contains('=');
        separator == '\t' || after.starts_with('"') || at < query && (ends_url || is_url(after))
    })
}
