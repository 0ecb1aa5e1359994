//! Decoding, in bounded memory.

use crate::error::LoadError;
use crate::fetch::Body;
use image::{ImageDecoder, ImageError, ImageFormat, ImageReader, ImageResult, Limits};
use smol::lock::Semaphore;
use std::io::{Cursor, ErrorKind};

/// A file of a few bytes can claim gigabytes of pixels.
pub const MAX_DECODED_MIB: u64 = 256;

/// Large images take turns, or a high `--limit` would multiply that much memory. Small ones never
/// wait behind them.
static LARGE_DECODES: Semaphore = Semaphore::new(3);
const LARGE_BYTES: u64 = 16 << 20;

/// What is kept of an image. Its pixels are dropped, so that memory doesn't grow with each URL.
pub struct Image {
    pub width: u32,
    pub height: u32,
    pub format: ImageFormat,
}

/// Decodes on another thread: all tasks share this one, and their timeouts run while it is busy.
/// Hands the bytes back.
pub async fn decode(body: Body) -> Result<(Image, Vec<u8>), LoadError> {
    smol::unblock(move || {
        let decoded = decode_blocking(&body.bytes);
        if body.may_be_cut_off && ends_early(&body.bytes, &decoded) {
            return Err(LoadError::CutOff("the image ends early".into()));
        }
        Ok((decoded.map_err(LoadError::Decode)?, body.bytes))
    })
    .await
}

fn decode_blocking(bytes: &[u8]) -> ImageResult<Image> {
    let format = image::guess_format(bytes)?;
    let reader = || {
        let mut limits = Limits::default();
        limits.max_alloc = Some(MAX_DECODED_MIB << 20);
        let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
        reader.limits(limits);
        reader
    };

    let is_large = reader().into_decoder()?.total_bytes() > LARGE_BYTES;
    let _turn = is_large.then(|| LARGE_DECODES.acquire_blocking());
    let pixels = reader().decode()?;
    Ok(Image { width: pixels.width(), height: pixels.height(), format })
}

fn ends_early(bytes: &[u8], decoded: &ImageResult<Image>) -> bool {
    const START_OF_SCAN: &[u8] = b"\xff\xda";
    const END_OF_IMAGE: &[u8] = b"\xff\xd9";
    match decoded {
        Err(ImageError::IoError(error)) => error.kind() == ErrorKind::UnexpectedEof,
        // This decoder fills in what is missing, and says nothing.
        Ok(Image { format: ImageFormat::Jpeg, .. }) => {
            let last = |marker| bytes.windows(2).rposition(|pair| pair == marker);
            last(END_OF_IMAGE) < last(START_OF_SCAN)
        }
        _ => false,
    }
}
