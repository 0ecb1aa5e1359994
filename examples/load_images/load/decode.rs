//! Decoding, which fails unless the image is whole.
//!
//! Each format's decoder is called directly. Through `image` they would stop after the first frame,
//! or fill in what is missing.

use crate::error::LoadError;
use anyhow::{Context, Result, bail, ensure};
use image::ImageFormat;
use std::io::Cursor;
use zune_jpeg::zune_core::{bytestream::ZCursor, options::DecoderOptions};

/// For the file, its pixels and the decoder's buffers together. A file of a few bytes can claim
/// gigabytes.
pub const MAX_DECODED_MIB: u64 = 256;

/// In a JPEG's scan, a byte of ones is followed by a zero.
const ONES_AND_END: &[u8] = b"\xff\0\xff\0\xff\0\xff\0\xff\0\xff\0\xff\0\xff\0\xff\xd9";

/// What is kept of an image. Its pixels are dropped, so that memory doesn't grow with each URL.
#[derive(Clone, Copy)]
pub struct Image {
    pub width: u32,
    pub height: u32,
    pub format: ImageFormat,
}

pub fn decode(file: &[u8]) -> Result<Image> {
    ensure!(!file.is_empty(), "the reply is empty");
    let format = image::guess_format(file).context("the reply is in no known format")?;
    let (width, height) = match format {
        ImageFormat::Png => png(file)?,
        ImageFormat::Jpeg => jpeg(file)?,
        ImageFormat::Gif => gif(file)?,
        ImageFormat::WebP => webp(file)?,
        _ => bail!(
            "the reply is {}, and only PNG, JPEG, GIF and WebP are read",
            format.to_mime_type()
        ),
    };
    Ok(Image { width, height, format })
}

fn png(file: &[u8]) -> Result<(u32, u32)> {
    let mut decoder = png::Decoder::new(Cursor::new(file));
    // A colour profile is compressed, and may unpack to any size.
    decoder.set_ignore_iccp_chunk(true);
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info()?;
    let (width, height) = reader.info().size();
    let row = reader.output_line_size(width).context(LoadError::ImageTooLarge)? as u64;
    // The decoder unpacks into a window of about twelve rows.
    ensure_room(file, row.saturating_mul(u64::from(height) + 12))?;
    while reader.next_row()?.is_some() {}
    reader.finish()?;
    Ok((width, height))
}

fn jpeg(file: &[u8]) -> Result<(u32, u32)> {
    let options = DecoderOptions::default().set_strict_mode(true);
    let options = options.set_max_width(usize::MAX).set_max_height(usize::MAX);
    // Even in strict mode, a progressive scan that meets the end marker early is filled with zeros.
    // So put ones before the marker. They are no valid code, and a whole scan never reads them.
    let padded = file.strip_suffix(b"\xff\xd9").map(|start| [start, ONES_AND_END].concat());
    let input = ZCursor::new(padded.as_deref().unwrap_or(file));
    let mut decoder = zune_jpeg::JpegDecoder::new_with_options(input, options);
    decoder.decode_headers()?;
    let mut bytes = decoder.output_buffer_size().context(LoadError::ImageTooLarge)? as u64;
    if decoder.buffers_all_coefficients() == Some(true) {
        let planes = decoder.raw_output().layout().context(LoadError::ImageTooLarge)?;
        bytes += planes.iter().map(|plane| 2 * plane.byte_size as u64).sum::<u64>();
    }
    ensure_room(file, bytes + file.len() as u64)?;
    decoder.decode()?;
    let (width, height) = decoder.dimensions().context("it has no dimensions")?;
    Ok((width as u32, height as u32))
}

fn gif(file: &[u8]) -> Result<(u32, u32)> {
    let mut decoder = gif::DecodeOptions::new().read_info(file)?;
    let (width, height) = (decoder.width(), decoder.height());
    let frame = decoder.next_frame_info()?.context("it has no frame")?;
    // Four bytes for each pixel of the canvas, or of a frame that reaches beyond it.
    ensure_room(file, 4 * u64::from(width.max(frame.width)) * u64::from(height.max(frame.height)))?;
    decoder.read_into_buffer(&mut vec![0; decoder.buffer_size()])?;
    while decoder.next_frame_info()?.is_some() {}
    Ok((width.into(), height.into()))
}

fn webp(file: &[u8]) -> Result<(u32, u32)> {
    let mut decoder = image_webp::WebPDecoder::new(Cursor::new(file))?;
    let (width, height) = decoder.dimensions();
    // The decoder's own limit on memory covers neither its output nor its buffers.
    let still_bytes = match (decoder.is_lossy(), decoder.has_alpha()) {
        (true, false) => 3,
        (true, true) => 10,
        (false, false) => 8,
        (false, true) => 5,
    };
    let pixel_bytes = still_bytes + if decoder.is_animated() { 8 } else { 0 };
    // A lossy frame states a size of its own, which is compared with the canvas only once decoded.
    let frames = file.windows(18).filter(|at| at[..4] == *b"VP8 " && at[11..14] == [0x9d, 1, 0x2a]);
    let side = |at: &[u8]| u64::from(u16::from_le_bytes([at[0], at[1]]) & 0x3fff);
    let planes = frames.map(|at| side(&at[14..]) * side(&at[16..]) * 7 / 4).max().unwrap_or(0);
    ensure_room(file, pixel_bytes * u64::from(width) * u64::from(height) + planes)?;
    // The decoder reads no further than the first frame, so check the length that the file states.
    let stated = u32::from_le_bytes(file[4..8].try_into()?);
    ensure!(file.len() - 8 >= stated as usize, "unexpected end of file");
    decoder.read_image(&mut vec![0; decoder.output_buffer_size().unwrap_or_default()])?;
    Ok((width, height))
}

fn ensure_room(file: &[u8], bytes: u64) -> Result<()> {
    let needed = bytes.saturating_add(file.len() as u64);
    ensure!(needed <= MAX_DECODED_MIB << 20, LoadError::ImageTooLarge);
    Ok(())
}
