//! A PNG is a row of chunks, of which `IEND` is the last.

use super::{Survey, big_endian, byte, skip};
use std::iter;

/// A colour profile is packed, so its chunk doesn't tell its size. A larger one is passed over.
const PROFILE_BYTES: u64 = 4 << 20;

/// Rows in the window that the decoder unpacks into, with room for that to grow.
const BUFFERED_ROWS: u64 = 12;

pub fn survey(file: &[u8]) -> Survey {
    // Other chunks are read into a buffer that doubles, and text is then kept as UTF-8.
    let metadata: u64 = chunks(file)
        .filter(|chunk| !matches!(kind(chunk), b"IDAT" | b"fdAT"))
        .map(|chunk| 128 + 4 * length(chunk).min(chunk.len() as u64))
        .sum();
    let (width, bit_depth) = (big_endian(file, 16, 4), byte(file, 24));
    let row = width * if bit_depth == 16 { 8 } else { 4 };
    let allowance = PROFILE_BYTES + metadata + row;

    Survey {
        ends_early: !chunks(file).any(|chunk| kind(chunk) == b"IEND" && next(chunk).is_some()),
        working_memory: allowance + BUFFERED_ROWS * row,
        allowance,
    }
}

/// The rest of the file from the start of each chunk.
fn chunks(file: &[u8]) -> impl Iterator<Item = &[u8]> {
    iter::successors(skip(file, 8), |chunk| next(chunk).filter(|_| kind(chunk) != b"IEND"))
}

fn next(chunk: &[u8]) -> Option<&[u8]> {
    skip(chunk, 12 + length(chunk))
}

fn length(chunk: &[u8]) -> u64 {
    big_endian(chunk, 0, 4)
}

fn kind(chunk: &[u8]) -> &[u8] {
    chunk.get(4..8).unwrap_or_default()
}
