//! A flaky image server on loopback, so that the example runs without a network.

use crate::args::Args;
use axum::extract::{Path, State};
use axum::{Router, http::StatusCode, routing::get};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use image::{ImageFormat, Rgb, RgbImage};
use smol::lock::Semaphore;
use std::io::{self, Cursor};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

const IMAGES: usize = 36;
const LATENCY: Duration = Duration::from_millis(100);

struct Server {
    capacity: Semaphore,
    rate: Option<DefaultDirectRateLimiter>,
    requests: [AtomicU32; IMAGES],
}

/// Serves until the process ends, and gives the URLs of its images.
pub async fn start(args: &Args) -> io::Result<Vec<String>> {
    let server = Server {
        capacity: Semaphore::new(args.capacity.map_or(usize::MAX, usize::from)),
        rate: args.demo_rate.map(|count| RateLimiter::direct(Quota::per_second(count))),
        requests: [const { AtomicU32::new(0) }; IMAGES],
    };
    let routes = Router::new().route("/images/{id}", get(serve)).with_state(Arc::new(server));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok((0..IMAGES).map(|id| format!("http://{address}/images/{id}")).collect())
}

async fn serve(
    State(server): State<Arc<Server>>,
    Path(id): Path<u8>,
) -> Result<Vec<u8>, StatusCode> {
    let requests = server.requests.get(usize::from(id)).ok_or(StatusCode::NOT_FOUND)?;
    if server.rate.as_ref().is_some_and(|rate| rate.check().is_err()) {
        return Err(StatusCode::TOO_MANY_REQUESTS);
    }
    let earlier_requests = requests.fetch_add(1, Ordering::Relaxed);
    let _permit = server.capacity.try_acquire().ok_or(StatusCode::SERVICE_UNAVAILABLE)?;
    smol::Timer::after(LATENCY).await;

    // Scripted and not random, so that the default retries always suffice.
    match (id, earlier_requests) {
        (1, 0 | 1) => Err(StatusCode::INTERNAL_SERVER_ERROR),
        (7 | 14 | 22, 0) => Err(StatusCode::BAD_GATEWAY),
        _ => draw(id).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR),
    }
}

fn draw(id: u8) -> image::ImageResult<Vec<u8>> {
    let gradient = |x, y| Rgb([(x * 2) as u8, (y * 5) as u8, id * 7]);
    let mut png = Cursor::new(Vec::new());
    RgbImage::from_fn(64 + u32::from(id), 48, gradient).write_to(&mut png, ImageFormat::Png)?;
    Ok(png.into_inner())
}
