//! Files to serve. Some claim dimensions for which they have no pixels.

use flate2::Crc;
use image::codecs::gif::GifEncoder;
use image::{Frame, ImageFormat, RgbImage, Rgba, RgbaImage};
use std::io::Cursor;

pub fn image(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    RgbImage::new(width, height).write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

pub fn png() -> Vec<u8> {
    image(64, 48, ImageFormat::Png)
}

/// Most of it is the data of its scan.
pub fn noisy_jpeg() -> Vec<u8> {
    let (mut random, mut jpeg) = (fastrand::Rng::with_seed(1), Cursor::new(Vec::new()));
    let noise = RgbImage::from_fn(64, 48, |_, _| [random.u8(..); 3].into());
    noise.write_to(&mut jpeg, ImageFormat::Jpeg).unwrap();
    jpeg.into_inner()
}

pub fn animated_gif() -> Vec<u8> {
    let frame = |red| Frame::new(RgbaImage::from_pixel(8, 8, Rgba([red, 0, 0, 255])));
    let mut gif = Vec::new();
    GifEncoder::new(&mut gif).encode_frames([0, 99, 255].map(frame)).unwrap();
    gif
}

/// The thumbnail brings an end marker of its own, as in a camera's files.
pub fn jpeg_with_thumbnail() -> Vec<u8> {
    let thumbnail = jpeg_segment(0xe1, &image(1, 1, ImageFormat::Jpeg));
    let jpeg = image(64, 48, ImageFormat::Jpeg);
    [&jpeg[..2], &thumbnail, &jpeg[2..]].concat()
}

/// `sampling` has a byte for each component, and `scanned` of those are in the first scan.
pub fn jpeg_header(frame_marker: u8, side: u16, sampling: &[u8], scanned: u8) -> Vec<u8> {
    let side = side.to_be_bytes();
    let mut frame = [&[8][..], &side, &side, &[sampling.len() as u8]].concat();
    frame.extend((1..).zip(sampling).flat_map(|(id, &factors)| [id, factors, 0]));
    let mut scan = vec![scanned];
    scan.extend((1..=scanned).flat_map(|id| [id, 0]));
    scan.extend([0, if frame_marker == 0xc2 { 0 } else { 63 }, 0]);
    let table = jpeg_segment(0xdb, &[&[0][..], &[1; 64]].concat());
    let (frame, scan) = (jpeg_segment(frame_marker, &frame), jpeg_segment(0xda, &scan));
    [vec![0xff, 0xd8], table, frame, scan].concat()
}

fn jpeg_segment(marker: u8, content: &[u8]) -> Vec<u8> {
    [&[0xff, marker], &(content.len() as u16 + 2).to_be_bytes(), content].concat()
}

/// Eight bits for each of red, green, blue and alpha.
pub fn png_header(width: u32, height: u32) -> Vec<u8> {
    let header = [&width.to_be_bytes()[..], &height.to_be_bytes(), &[8, 6, 0, 0, 0]].concat();
    [&png()[..8], &png_chunk(b"IHDR", &header), &png_chunk(b"IDAT", &[])].concat()
}

pub fn png_chunk(kind: &[u8], content: &[u8]) -> Vec<u8> {
    let mut crc = Crc::new();
    crc.update(&[kind, content].concat());
    [&(content.len() as u32).to_be_bytes(), kind, content, &crc.sum().to_be_bytes()].concat()
}

pub fn gif_header(canvas_side: u16, frame_side: u16) -> Vec<u8> {
    let [canvas, frame] = [canvas_side, frame_side].map(|side| side.to_le_bytes().repeat(2));
    let palette = [0x80, 0, 0, 0, 0, 0, 9, 9, 9];
    [&b"GIF89a"[..], &canvas, &palette, b",\0\0\0\0", &frame, &[0, 2, 1]].concat()
}

pub mod webp {
    pub const ALPHA: u8 = 0x10;
    pub const ANIMATED: u8 = 0x02;

    /// It claims a byte more than it has.
    pub fn header(chunks: &[Vec<u8>]) -> Vec<u8> {
        let content = chunks.concat();
        [b"RIFF", &(content.len() as u32 + 5).to_le_bytes()[..], b"WEBP", &content].concat()
    }

    pub fn canvas(side: u32, flags: u8) -> Vec<u8> {
        chunk(b"VP8X", &[&[flags, 0, 0, 0][..], &square(side)].concat())
    }

    pub fn lossless(side: u32, has_alpha: bool) -> Vec<u8> {
        let bits = (side - 1) | (side - 1) << 14 | u32::from(has_alpha) << 28;
        chunk(b"VP8L", &[&[0x2f][..], &bits.to_le_bytes(), &[0]].concat())
    }

    pub fn lossy(side: u16) -> Vec<u8> {
        chunk(b"VP8 ", &[&[0, 0, 0, 0x9d, 0x01, 0x2a][..], &side.to_le_bytes().repeat(2)].concat())
    }

    pub fn alpha() -> Vec<u8> {
        chunk(b"ALPH", &[1, 0])
    }

    pub fn animation(side: u32, frame: &[u8]) -> Vec<u8> {
        let frame = [&[0; 6][..], &square(side), &[0; 4], frame].concat();
        [chunk(b"ANIM", &[0; 6]), chunk(b"ANMF", &frame)].concat()
    }

    fn square(side: u32) -> Vec<u8> {
        (side - 1).to_le_bytes()[..3].repeat(2)
    }

    fn chunk(kind: &[u8], content: &[u8]) -> Vec<u8> {
        [kind, &(content.len() as u32).to_le_bytes(), content].concat()
    }
}
