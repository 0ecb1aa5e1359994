//! The limits on the memory that decoding takes, and on threads.

use crate::images::webp::{self, ALPHA, ANIMATED};
use crate::images::{gif_header, image, jpeg_header, png_header};
use crate::loader::{assert_failures, run};
use crate::server::{Reply, Server};
use image::ImageFormat;

const BASELINE: u8 = 0xc0;
const PROGRESSIVE: u8 = 0xc2;

/// Checks that the limit lies between two sizes. The files are only headers, so one that passes the
/// limit is then found to be no image.
#[track_caller]
fn assert_limit_between(fits: u16, too_large: u16, file: impl Fn(u16) -> Vec<u8>) {
    let urls = Server::start().script_each([fits, too_large].map(|size| Reply::body(&file(size))));
    assert_failures(&run(&[], &urls), &urls, &["not an image", "over 256 MiB"]);
}

#[test]
fn a_small_file_with_a_huge_image_is_refused() {
    let mut gif = image(1, 1, ImageFormat::Gif);
    // The width and height of the canvas, which then takes 400 MB.
    gif[6..10].copy_from_slice(&[10_000_u16.to_le_bytes(); 2].concat());
    let server = Server::start();
    let urls = [server.script("/huge", [Reply::body(&gif)])];

    assert_failures(&run(&[], &urls), &urls, &["over 256 MiB"]);
    assert_eq!(server.requests(&urls), [1]);
}

#[test]
fn a_jpeg_with_several_scans_needs_room_for_its_coefficients() {
    assert_limit_between(9000, 9500, |side| jpeg_header(BASELINE, side, &[0x11; 3], 3));
    assert_limit_between(5200, 5500, |side| jpeg_header(BASELINE, side, &[0x11; 3], 1));
    assert_limit_between(5200, 5500, |side| jpeg_header(PROGRESSIVE, side, &[0x11; 3], 3));
    assert_limit_between(4700, 5000, |side| jpeg_header(PROGRESSIVE, side, &[0x11; 4], 4));
    let subsampled = [0x22, 0x11, 0x11];
    assert_limit_between(6400, 6700, |side| jpeg_header(PROGRESSIVE, side, &subsampled, 3));
}

#[test]
fn each_kind_of_webp_needs_room_for_its_buffers() {
    use webp::{alpha, animation, canvas, header, lossless, lossy};

    assert_limit_between(5700, 6200, |side| header(&[lossless(side.into(), false)]));
    assert_limit_between(7200, 7500, |side| header(&[lossless(side.into(), true)]));
    assert_limit_between(7400, 7800, |side| header(&[lossy(side)]));
    assert_limit_between(4700, 5100, |s| header(&[canvas(s.into(), ALPHA), alpha(), lossy(s)]));
    assert_limit_between(4500, 4800, |side| {
        let side = side.into();
        header(&[canvas(side, ALPHA | ANIMATED), animation(side, &lossless(side, true))])
    });
}

#[test]
fn a_frame_counts_though_its_canvas_is_small() {
    use webp::{animation, canvas, header, lossy};

    assert_limit_between(8100, 8300, |side| gif_header(side, side));
    assert_limit_between(8100, 8300, |side| gif_header(1, side));
    assert_limit_between(12_000, 13_500, |side| header(&[canvas(1, 0), lossy(side)]));
    assert_limit_between(12_000, 13_500, |side| {
        header(&[canvas(1, ANIMATED), animation(1, &lossy(side))])
    });
}

#[test]
fn a_png_needs_room_for_its_rows() {
    assert_limit_between(8000, 8300, |side| png_header(side.into(), side.into()));
    assert_limit_between(2, 5, |millions| png_header(u32::from(millions) * 1_000_000, 10));
}

#[cfg(target_os = "linux")]
#[test]
fn a_huge_colour_profile_is_not_unpacked() {
    use crate::images::{png, png_chunk};
    use crate::loader::{Running, loader};
    use std::io::Write;

    let mut profile = flate2::write::ZlibEncoder::new(b"name\0\0".to_vec(), Default::default());
    profile.write_all(&vec![0; 100 << 20]).unwrap();
    let file = [&png()[..33], &png_chunk(b"iCCP", &profile.finish().unwrap()), &png()[33..]];
    let server = Server::start();
    let urls = server.script_each([Reply::body(&file.concat()), Reply::Held]);
    let running = Running::start(&mut loader(&["--limit", "1"], &urls));
    server.wait_for_requests(2);
    let status = std::fs::read_to_string(format!("/proc/{}/status", running.child.id())).unwrap();
    server.release(&urls[1]);

    let peak_kib = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1).unwrap();
    assert!(peak_kib.parse::<u32>().unwrap() < 100 << 10, "{peak_kib} KiB");
    assert_eq!(running.finish().verdicts(), ["ok"; 2]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_high_limit_fits_in_a_gigabyte_of_addresses() {
    use crate::loader::{Running, loader_under};

    let (server, out) = (Server::start(), tempfile::tempdir().unwrap());
    let large = server.script("/large", [Reply::body(&image(1000, 1000, ImageFormat::Png))]);
    // A name is looked up on a thread.
    let mut urls = vec![large.replace("127.0.0.1", "localhost"); 200];
    urls.push(server.script("/held", [Reply::Held]));
    let flags = ["--limit", "32", "--out", out.path().to_str().unwrap()];
    let mut command = loader_under("-v 1000000", &flags, &urls);
    let running = Running::start(command.env("NO_PROXY", "localhost,127.0.0.1"));
    server.wait_for_requests(201);
    let threads = std::fs::read_dir(format!("/proc/{}/task", running.child.id())).unwrap().count();
    server.release(&urls[200]);

    assert_eq!(running.finish().verdicts(), ["ok"; 201]);
    assert!(threads <= 24, "{threads} threads");
}
