//! A GIF is a row of frames and extensions, and then a trailer.

use super::{Survey, byte, little_endian, skip};
use std::iter;

const EXTENSION: u8 = b'!';
const FRAME: u8 = b',';

pub fn survey(file: &[u8]) -> Survey {
    let frame = blocks(file).find(|block| block.first() == Some(&FRAME)).unwrap_or_default();
    let [left, top, width, height] = [1, 3, 5, 7].map(|at| little_endian(frame, at, 2));
    let [canvas_width, canvas_height] = [6, 8].map(|at| little_endian(file, at, 2));
    // Only the first frame is decoded: in place if it fills whole rows of the canvas.
    let is_in_place = left == 0 && width == canvas_width && top + height <= canvas_height;
    let allowance = if is_in_place { 0 } else { 4 * width * height };
    let palette_indexes = width * height;
    // Some are kept, in buffers that double.
    let extensions = 2 * (file.len() - frame.len()) as u64;

    Survey {
        // Anything else ends the image, and is the trailer or for the decoder to judge.
        ends_early: blocks(file).all(|block| matches!(block, [] | [EXTENSION | FRAME, ..])),
        working_memory: allowance + palette_indexes + extensions,
        allowance,
    }
}

/// The rest of the file from the start of each block.
fn blocks(file: &[u8]) -> impl Iterator<Item = &[u8]> {
    let first = skip(file, 13 + palette_length(byte(file, 10)));
    iter::successors(first, |block| match *block.first()? {
        EXTENSION => skip_data(skip(block, 2)?),
        FRAME => skip_data(skip(block, 11 + palette_length(byte(block, 9)))?),
        _ => None,
    })
}

fn palette_length(flags: u64) -> u64 {
    if flags & 0x80 == 0 { 0 } else { 6 << (flags & 7) }
}

/// Data comes in pieces that start with their length, up to an empty one.
fn skip_data(mut data: &[u8]) -> Option<&[u8]> {
    loop {
        let (&length, rest) = data.split_first()?;
        if length == 0 {
            return Some(rest);
        }
        data = skip(rest, length.into())?;
    }
}
