//! `ThrottleMiddleware` over real sockets on loopback.

mod bodies;
mod client;
mod giving_up;
mod resending;
mod retry_after;
mod server;
