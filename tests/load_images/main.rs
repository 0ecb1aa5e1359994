//! Runs the `load_images` example against servers on loopback.

mod loader;
mod server;

mod command_line;
mod demo;
mod loading;
mod overload;
mod saving;
mod stopping;
