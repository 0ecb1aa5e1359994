//! The rows of a table, as one separator splits them.

use super::MAX_ROWS;
use super::link::{is_url, trim, unquote};
use anyhow::{Result, ensure};
use csv::{ReaderBuilder, StringRecord};

pub struct Row<'a> {
    /// The line on which it starts, from 1.
    pub line: u64,
    pub cells: StringRecord,
    /// As the file has it.
    pub text: &'a str,
}

/// All but the empty ones. The lines of `text` must end in LF.
pub fn rows(text: &str, separator: u8) -> Result<Vec<Row<'_>>> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    let mut reader = builder.from_reader(text.as_bytes());
    let (mut rows, mut cells, mut start) = (Vec::new(), StringRecord::new(), csv::Position::new());
    while reader.read_record(&mut cells)? {
        let read = &text[start.byte() as usize..reader.position().byte() as usize];
        let line = start.line() + read.bytes().take_while(|&byte| byte == b'\n').count() as u64;
        if cells.iter().any(|cell| !trim(cell).is_empty()) {
            rows.push(Row { line, cells: cells.clone(), text: read.trim_matches('\n') });
        }
        ensure!(rows.len() <= MAX_ROWS, "it has over {MAX_ROWS} rows");
        start = reader.position().clone();
    }
    Ok(rows)
}

impl Row<'_> {
    pub fn cell(&self, column: usize) -> &str {
        trim(self.cells.get(column).unwrap_or_default())
    }

    pub fn url_columns(&self) -> impl Iterator<Item = usize> {
        (0..self.cells.len()).filter(|&column| is_url(self.cell(column)))
    }

    pub fn has_url(&self) -> bool {
        self.url_columns().next().is_some()
    }

    pub fn columns_named(&self, name: &str) -> impl Iterator<Item = usize> {
        let name = trim(name).to_lowercase();
        (0..self.cells.len()).filter(move |&at| unquote(self.cell(at)).to_lowercase() == name)
    }

    pub fn has_name(&self, name: Option<&str>) -> bool {
        name.is_some_and(|name| self.columns_named(name).next().is_some())
    }

    /// `csv` has no strict mode, so a stray quote makes one cell of all up to the next quote.
    pub fn has_stray_quote(&self, separator: char, column: usize) -> bool {
        // Each cell must be in the file either as it is, or in quotes with its own quotes doubled.
        let rest = self.cells.iter().try_fold(self.text, |rest, cell| {
            let quoted =
                rest.starts_with('"').then(|| format!("\"{}\"", cell.replace('"', "\"\"")));
            let rest = rest.strip_prefix(quoted.as_deref().unwrap_or(cell))?;
            Some(rest.strip_prefix(separator).unwrap_or(rest))
        });
        // Two stray quotes can pass for a pair, but then several lines look like rows.
        let is_row = |line: &&str| {
            line.contains(separator) && line.split(separator).nth(column).is_some_and(is_url)
        };
        rest.is_none() || self.text.lines().filter(is_row).count() > 1
    }
}
