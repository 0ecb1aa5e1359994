//! Runs the `load_images` example against servers on loopback.

mod images;
mod loader;
mod server;

mod causes;
mod command_line;
mod connections;
mod cut_off;
mod demo;
mod hosts;
mod input;
mod loading;
mod memory;
mod overload;
mod packed;
mod patience;
mod reporting;
mod resuming;
mod saving;
mod stopping;
mod tables;
