//! Decoding, in bounded memory.

use crate::error::LoadError;
use crate::fetch::Body;
use crate::formats::{self, Survey};
use image::{
    DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, ImageResult, Limits,
};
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
#[derive(Clone, Copy)]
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
    let format = readable_format(file).ok_or_else(|| what_else(body))?;
    let survey = formats::survey(file, format);
    let decoder = || decoder(file, format, &survey);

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

/// For a file that was decoded before: reads only its header, and checks that its end is there.
pub fn measure(file: &[u8]) -> Option<Image> {
    let format = readable_format(file)?;
    let survey = Some(formats::survey(file, format)).filter(|survey| !survey.ends_early)?;
    let (width, height) = decoder(file, format, &survey).ok()?.dimensions();
    Some(Image { width, height, format })
}

fn readable_format(file: &[u8]) -> Option<ImageFormat> {
    image::guess_format(file).ok().filter(ImageFormat::reading_enabled)
}

fn decoder<'a>(
    file: &'a [u8],
    format: ImageFormat,
    survey: &Survey,
) -> ImageResult<impl ImageDecoder + use<'a>> {
    let mut limits = Limits::default();
    limits.max_alloc = Some(survey.allowance);
    let mut reader = ImageReader::with_format(Cursor::new(file), format);
    reader.limits(limits);
    reader.into_decoder()
}

/// Names what came in place of an image. The bytes are believed before the `Content-Type`.
fn what_else(Body { bytes, content_type, encoding, .. }: &Body) -> LoadError {
    if let Some(encoding) = encoding.as_ref().filter(|name| !name.eq_ignore_ascii_case("identity"))
    {
        return LoadError::Unpack(format!("unknown Content-Encoding {encoding:.80}"));
    }
    let stated = content_type.as_ref().and_then(|stated| stated.split(';').next());
    // To `infer` an SVG is XML, or HTML if it starts with a comment.
    let is_svg = bytes.windows(4).take(1024).any(|tag| tag == b"<svg");
    let kind = match (infer::get(bytes).map(|kind| kind.mime_type()), stated) {
        (Some("text/xml"), _) | (_, Some("image/svg+xml")) if is_svg => Some("image/svg+xml"),
        (found, stated) => found.or(stated),
    };
    let kind = kind.unwrap_or_default().to_ascii_lowercase();
    let what = match kind.as_str() {
        _ if bytes.is_empty() => "empty",
        "text/html" | "application/xhtml+xml" => "an HTML page",
        "" | "image/png" | "image/jpeg" | "image/gif" | "image/webp" => "in no known format",
        _ => &format!("{kind:.80}, and only PNG, JPEG, GIF and WebP are read"),
    };
    LoadError::NoImage(format!("the reply is {what}"))
}

fn within_limit(bytes: u64) -> Result<u64, LoadError> {
    if bytes <= MAX_DECODED_MIB << 20 { Ok(bytes) } else { Err(LoadError::ImageTooLarge) }
}

/// If HTTP vouches for the body, the server's own copy is short, and a retry would get the same.
fn early_end(body: &Body) -> LoadError {
    if body.may_be_cut_off {
        LoadError::CutOff("the image ends early".into())
    } else {
        ImageError::IoError(ErrorKind::UnexpectedEof.into()).into()
    }
}
