//! A small Node: QuickJS on a `safe-uv` loop.
#![forbid(unsafe_code)]

pub mod fs;
mod host;
pub mod net;
mod start;
pub mod timers;

pub use start::main;
