//! What the layout of a file tells before it is decoded.
//!
//! The decoders can't be asked. They stop after the first frame or fill in what is missing, and
//! `image::Limits` counts little more than the pixels.

mod gif;
mod jpeg;
mod png;
mod webp;

use image::ImageFormat;

pub struct Survey {
    /// The file ends before its format says that it does.
    pub ends_early: bool,
    /// The most that the decoder needs beside the file and the finished pixels, in bytes.
    pub working_memory: u64,
    /// The part of that which the decoder keeps within `image::Limits`, if it is told to.
    pub allowance: u64,
}

pub fn survey(file: &[u8], format: ImageFormat) -> Survey {
    match format {
        ImageFormat::Gif => gif::survey(file),
        ImageFormat::Jpeg => jpeg::survey(file),
        ImageFormat::Png => png::survey(file),
        ImageFormat::WebP => webp::survey(file),
        _ => Survey { ends_early: false, working_memory: 0, allowance: 0 },
    }
}

/// Whether this may be the start of an image, though too short to tell its format.
pub fn ends_in_signature(file: &[u8]) -> bool {
    let starts: [&[u8]; 5] = [b"\x89PNG\r\n\x1a", b"\xff\xd8", b"GIF87", b"GIF89", b"RIFF"];
    // A WebP has its length between `RIFF` and `WEBP`.
    starts.iter().any(|start| start.starts_with(file))
        || file.starts_with(b"RIFF") && file.len() < 12
}

/// The big-endian number in the `length` bytes from `start`. Missing bytes count as zeros.
fn big_endian(bytes: &[u8], start: usize, length: usize) -> u64 {
    (start..start + length).fold(0, |number, at| number << 8 | byte(bytes, at))
}

fn little_endian(bytes: &[u8], start: usize, length: usize) -> u64 {
    (start..start + length).rfold(0, |number, at| number << 8 | byte(bytes, at))
}

fn byte(bytes: &[u8], at: usize) -> u64 {
    bytes.get(at).copied().map_or(0, u64::from)
}

/// What follows the first `count` bytes, if there are that many.
fn skip(bytes: &[u8], count: u64) -> Option<&[u8]> {
    bytes.get(usize::try_from(count).ok()?..)
}
