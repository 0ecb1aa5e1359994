//! A list with a URL on each line, in which a comma or a semicolon is part of the URL.

use super::link::{Link, is_url, trim, unquote};
use super::{MAX_LINE_BYTES, NOT_TEXT, push};
use anyhow::{Result, ensure};
use image::ImageFormat;
use std::io::{BufReader, Read};

pub fn links(list: impl Read) -> Result<Vec<Link>> {
    let (mut links, mut line, mut number, mut previous) = (Vec::new(), Vec::new(), 1, 0);
    // `BufRead::lines` has no limit on a line's length, and doesn't end one at a lone CR.
    for byte in BufReader::new(list.chain(&b"\n"[..])).bytes() {
        let byte = byte?;
        match (previous, byte) {
            (b'\r', b'\n') => {}
            (_, b'\r' | b'\n') => {
                add(&mut links, &String::from_utf8_lossy(&line), number)?;
                line.clear();
                number += 1;
            }
            _ => line.push(byte),
        }
        ensure!(byte != 0, NOT_TEXT);
        ensure!(line.len() <= MAX_LINE_BYTES, "line {number} is over {MAX_LINE_BYTES} bytes long");
        previous = byte;
    }
    Ok(links)
}

fn add(links: &mut Vec<Link>, line: &str, number: u64) -> Result<()> {
    let text = unquote(line);
    if text.is_empty() || text.starts_with('#') {
        return Ok(());
    }
    let is_at_top = || links.iter().take(100).all(|link| link.url.is_err());
    let is_header = !is_url(&text) && text.contains([',', ';', '\t']) && is_at_top();
    ensure!(
        !is_header && !has_cell_after_url(line),
        "line {number} seems to have several columns: give --column, or put the URL in quotes"
    );
    push(links, Link::new(links.len(), text))
}

/// As in `cat.png,Tom` and `"cat","Tom"`, but not in `w_1,h_2/cat.png` or `cat.png;session=1`.
pub fn has_cell_after_url(line: &str) -> bool {
    let Some((url, rest)) = trim(line).split_once([',', ';', '\t']) else { return false };
    let ends_as_file = !url.starts_with(['"', '\'']) && ImageFormat::from_path(url).is_ok();
    is_url(url) && (unquote(url) != trim(url) || ends_as_file && !rest.contains(['=', ':']))
}
