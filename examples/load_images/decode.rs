//! Decoding, in bounded memory.

use crate::error::LoadError;
use crate::fetch::Body;
use crate::formats;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};
use smol::lock::Semaphore;
use std::io::{Cursor, ErrorKind};

/// For the file, its pixels and the decoder's buffers together. A file of a few bytes can claim
/// gigabytes.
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
    smol::unblock(move || Ok((decode_blocking(&body)?, body.bytes))).await
}

fn decode_blocking(body: &Body) -> Result<Image, LoadError> {
    let file = body.bytes.as_slice();
    if body.may_be_cut_off && formats::ends_in_signature(file) {
        return Err(early_end(body));
    }
    let format = image::guess_format(file)?;
    let survey = formats::survey(file, format);
    let decoder = || {
        let mut limits = Limits::default();
        limits.max_alloc = Some(survey.allowance);
        let mut reader = ImageReader::with_format(Cursor::new(file), format);
        reader.limits(limits);
        reader.into_decoder()
    };

    // Reading the header takes memory too, so the first check comes before it.
    let beside_pixels = within_limit(file.len() as u64 + survey.working_memory)?;
    let pixels = match decoder() {
        Err(_) if survey.ends_early => return Err(early_end(body)),
        header => header?.total_bytes(),
    };
    let needed = within_limit(beside_pixels.saturating_add(pixels))?;
    if survey.ends_early {
        return Err(early_end(body));
    }

    let _turn = (needed > LARGE_BYTES).then(|| LARGE_DECODES.acquire_blocking());
    let image = DynamicImage::from_decoder(decoder()?)?;
    Ok(Image { width: image.width(), height: image.height(), format })
}

fn within_limit(bytes: u64) -> Result<u64, LoadError> {
    if bytes <= MAX_DECODED_MIB << 20 { Ok(bytes) } else { Err(LoadError::ImageTooLarge) }
}

/// If HTTP vouches for the body, the server's own copy is short, and a retry would get the same.
fn early_end(body: &Body) -> LoadError {
    if body.may_be_cut_off {
        LoadError::CutOff("the image ends early".into())
    } else {
        LoadError::Decode(ImageError::IoError(ErrorKind::UnexpectedEof.into()))
    }
}
