//! A WebP states its length, and is a row of chunks. Each frame of an animation holds more of them.

use super::{Survey, byte, little_endian, skip};
use std::iter;

const HAS_ALPHA: u64 = 0x10;
const IS_ANIMATED: u64 = 0x02;

pub fn survey(file: &[u8]) -> Survey {
    let first = skip(file, 12).unwrap_or_default();
    let (pixels, flags) = match kind(first) {
        b"VP8X" => {
            let [width, height] = [12, 15].map(|at| little_endian(first, at, 3) + 1);
            (width * height, byte(first, 8))
        }
        b"VP8L" => {
            let bits = little_endian(first, 9, 4);
            let [width, height] = [bits, bits >> 14].map(|side| (side & 0x3fff) + 1);
            (width * height, bits >> 24 & HAS_ALPHA)
        }
        _ => (0, 0),
    };
    let most = |wanted: &[u8], bytes: &dyn Fn(&[u8]) -> u64| {
        chunks(first).filter(|chunk| kind(chunk) == wanted).map(bytes).max().unwrap_or(0)
    };

    // Without alpha, it is decoded with alpha and then copied. Its transforms add a byte a pixel.
    let lossless = most(b"VP8L", &|_| pixels * if flags & HAS_ALPHA == 0 { 5 } else { 1 });
    let lossy = most(b"VP8 ", &planes);
    // A lossless image of its own, and the channel that is taken from it.
    let alpha = most(b"ALPH", &|_| pixels * 6);
    // The first frame, and a canvas to draw it on.
    let animation = if flags & IS_ANIMATED == 0 { 0 } else { pixels * 8 };

    Survey {
        ends_early: skip(file, 8 + little_endian(file, 4, 4)).is_none(),
        working_memory: lossless + lossy + alpha + animation + file.len() as u64,
        allowance: 0,
    }
}

/// By the chunk's own dimensions, which are compared with the canvas only after decoding.
fn planes(chunk: &[u8]) -> u64 {
    /// For 16 by 16 pixels: brightness, two colours at half the resolution, and how they are coded.
    const MACROBLOCK_BYTES: u64 = 256 + 2 * 64 + 64;
    let [across, down] = [14, 16].map(|at| (little_endian(chunk, at, 2) & 0x3fff).div_ceil(16));
    across * down * MACROBLOCK_BYTES
}

/// The rest of the file from the start of each chunk, those within frames included.
fn chunks(first: &[u8]) -> impl Iterator<Item = &[u8]> {
    iter::successors(Some(first), |chunk| match kind(chunk) {
        b"ANMF" => skip(chunk, 24),
        _ => skip(chunk, 8 + little_endian(chunk, 4, 4).next_multiple_of(2)),
    })
}

fn kind(chunk: &[u8]) -> &[u8] {
    chunk.get(..4).unwrap_or_default()
}
