//! What a cell of a table, or a line of a list, looks like.

use image::ImageFormat;

pub const QUOTES: [&str; 2] = ["\"", "'"];

/// From the least to the most likely to be part of a URL.
pub const SEPARATORS: [char; 3] = ['\t', ';', ','];

/// Takes off the spaces and quotes around a URL.
pub fn unwrap(cell: &str) -> String {
    let cell = trim(cell);
    for quote in QUOTES {
        if let Some(inside) = cell.strip_prefix(quote).and_then(|rest| rest.strip_suffix(quote)) {
            // Between quotes, a quote is written twice.
            return trim(inside).replace(&quote.repeat(2), quote);
        }
    }
    cell.to_owned()
}

/// Lists that were joined have a byte order mark in the middle.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

pub fn is_url(cell: &str) -> bool {
    let scheme = trim(cell).trim_start_matches(['"', '\'']).split_once("://").unwrap_or_default().0;
    scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https")
}

/// A URL that ends like `cat.png` is whole, whatever follows it.
pub fn ends_in_image(text: &str) -> bool {
    trim(text).rsplit_once('.').and_then(|(_, end)| ImageFormat::from_extension(end)).is_some()
}
