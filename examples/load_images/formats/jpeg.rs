//! A JPEG is a row of segments that each start with a marker. Coded pixels follow each scan's.

use super::{Survey, big_endian, byte, skip};
use std::iter;

const END_OF_IMAGE: u8 = 0xd9;
const START_OF_SCAN: u8 = 0xda;
const PROGRESSIVE_FRAME: u8 = 0xc2;

/// For 8 by 8 coefficients: 16 bits for each and a mask, or else 32 bits for each.
const PROGRESSIVE_BLOCK_BYTES: u64 = 64 * 2 + 8;
const SEQUENTIAL_BLOCK_BYTES: u64 = 64 * 4;

/// For each column of the image: the rows that are being scaled up and converted.
const COLUMN_BYTES: u64 = 1024;

struct Segment<'a> {
    marker: u8,
    /// The rest of the file, from the segment's length on.
    rest: &'a [u8],
}

pub fn survey(file: &[u8]) -> Survey {
    let scan = segments(file).find(|segment| segment.marker == START_OF_SCAN);
    let scan = scan.map_or(&[][..], |scan| scan.rest);
    let buffers = segments(file).filter(is_frame).map(|frame| buffers(&frame, scan)).max();
    // The decoder copies the file, and then the metadata in it.
    let copies = file.len() + 2 * (file.len() - scan.len());

    Survey {
        ends_early: !segments(file).any(|segment| segment.marker == END_OF_IMAGE),
        working_memory: buffers.unwrap_or(0) + copies as u64,
        allowance: 0,
    }
}

fn buffers(frame: &Segment, first_scan: &[u8]) -> u64 {
    let [height, width] = [3, 5].map(|at| big_endian(frame.rest, at, 2));
    let components = byte(frame.rest, 7);
    // With several scans, all coefficients are kept until the last.
    let block_bytes = match frame.marker {
        PROGRESSIVE_FRAME => PROGRESSIVE_BLOCK_BYTES,
        _ if byte(first_scan, 2) != components => SEQUENTIAL_BLOCK_BYTES,
        _ => 0,
    };

    // The image is cut into units, in which each component has so many blocks across and down.
    let sampling = (0..components as usize).map(|index| byte(frame.rest, 9 + 3 * index));
    let (across, down) = (sampling.clone().map(|s| s >> 4), sampling.map(|s| s & 15));
    let blocks_in_unit: u64 = across.clone().zip(down.clone()).map(|(x, y)| x * y).sum();
    let units =
        width.div_ceil(8 * across.fold(1, u64::max)) * height.div_ceil(8 * down.fold(1, u64::max));
    width * COLUMN_BYTES + units * blocks_in_unit * block_bytes
}

fn is_frame(segment: &Segment) -> bool {
    matches!(segment.marker, 0xc0..=0xc3 | 0xc5..=0xc7 | 0xc9..=0xcb | 0xcd..=0xcf)
}

/// Steps over each segment's content, where a thumbnail has markers of its own.
fn segments(file: &[u8]) -> impl Iterator<Item = Segment<'_>> {
    iter::successors(next_segment(file), |segment| match segment.marker {
        END_OF_IMAGE => None,
        _ => next_segment(skip(segment.rest, big_endian(segment.rest, 0, 2))?),
    })
}

fn next_segment(bytes: &[u8]) -> Option<Segment<'_>> {
    // The other values are escapes, padding, and markers that have no content.
    let at = bytes.windows(2).position(|pair| matches!(pair, [0xff, 0x02..=0xcf | 0xd9..=0xfe]))?;
    Some(Segment { marker: bytes[at + 1], rest: &bytes[at + 2..] })
}
